// Package judge says what a step came to, and which rules it broke. All of it
// is a pure function of the step's record: it reaches no cluster and no clock.
package judge

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// A Tier says how many of the rules apply. Each includes those before it.
type Tier int

const (
	// Outcomes finds what became of each object, and holds the subject only to what it reports.
	Outcomes Tier = iota
	// Invariants adds the step's expectations, and what holds in every scenario.
	Invariants
	// Laws adds what any sound subject does in a step that nobody wrote an expectation for.
	Laws
)

// A Verdict holds only if nothing in it is Unanswered.
type Verdict struct {
	Objects    []*Object
	Failures   []Failure
	Graded     *reports.Wait
	Mismatches []reports.Mismatch
	// Breach is the first law that was broken, in a step with no mismatch.
	Breach *Breach
	// OutputLeaks says that the subject's output holds a Secret's value, so that none of it may be shown.
	OutputLeaks bool
	// Repeat asks for the apply to be done again.
	Repeat bool
	// Unanswered are dry runs to add to the record, before asking again.
	Unanswered []record.DryRun
	// NotModelled is set if the step rests on what is not modelled. It then neither passes nor fails.
	NotModelled error
	// Err is a fault of the harness.
	Err error
}

// Add leaves out a mismatch that the verdict has already.
func (v *Verdict) Add(mismatches ...reports.Mismatch) {
	for _, mismatch := range mismatches {
		if !slices.Contains(v.Mismatches, mismatch) {
			v.Mismatches = append(v.Mismatches, mismatch)
		}
	}
}

// An Object is a record's, with what the judge makes of it.
type Object struct {
	*record.Object
	// Strategy is the step's, or the one that the object's annotations choose.
	Strategy scenario.Strategy
	// IsBookkeeping says that the subject declares the object as its own record, and no step has given it a manifest.
	IsBookkeeping bool
	// Unstored is what the manifest asks for, and the subject did not leave in the cluster.
	Unstored []content.Difference
	// Change is what the subject's writes made of the object, or would have. Outcome also takes in failure.
	Change, Outcome scenario.Outcome
	// OrElse is an outcome that the record fits just as well, or empty.
	OrElse scenario.Outcome
	// Obstacle is why the object could not be stored, if the step failed and it was not.
	Obstacle *Failure
	// Next is its history after this step.
	Next record.History

	found *unstructured.Unstructured
	// account is made when a rule first needs it.
	account *account
}

// A step is a record on its way to a verdict.
type step struct {
	*record.Step
	Verdict
	// objects hides the record's.
	objects []*Object
	expect  scenario.Expect
	// rule is the one being checked.
	rule     string
	waiting  map[object.ID]bool
	byRecord map[*record.Object]*Object
}

// Step judges a record.
func Step(made *record.Step, tier Tier) Verdict {
	s := &step{Step: made, waiting: map[object.ID]bool{}}
	if made.Expect != nil {
		s.expect = *made.Expect
	}
	for _, each := range made.Objects {
		o := &Object{Object: each, found: each.Found()}
		o.Strategy, o.IsBookkeeping = s.strategyOf(o.manifest()), o.manifest() == nil && made.Subject.Bookkeeping != nil && made.Subject.Bookkeeping(o.Ref())
		s.objects = append(s.objects, o)
	}
	if s.Verdict.Objects = s.objects; made.Call != nil && made.Call.Misconduct != "" {
		s.rule = checkSubject
		s.report(reports.Mismatch{Expected: "an answer", Actual: made.Call.Misconduct})
		s.check(rule{name: CheckSecrets, check: (*step).keepsSecrets})
	} else {
		s.assess()
		for _, each := range rules {
			if each.tier <= tier && each.applies(s) {
				s.check(each)
			}
		}
		s.Repeat = tier >= Invariants && s.callsForRepeat()
	}
	if tier >= Invariants {
		s.abstainIfNotModelled()
	}
	for _, each := range s.objects {
		each.Next = s.historyOf(each)
	}
	return s.Verdict
}

func (s *step) check(r rule) {
	if s.rule = r.name; s.enforces(scenario.Invariant(r.name)) && (r.tier < Laws || len(s.Mismatches) == 0 && s.Breach == nil) {
		r.check(s)
	}
}

func (s *step) enforces(invariant scenario.Invariant) bool {
	_, waived := s.Scenario.Waive[invariant]
	return !waived
}

// report notes a check that did not hold: the current rule at the step's line, unless it names its own.
func (s *step) report(mismatch reports.Mismatch) {
	mismatch.Check, mismatch.Line = cmp.Or(mismatch.Check, s.rule), cmp.Or(mismatch.Line, s.Line())
	s.Mismatches = append(s.Mismatches, mismatch)
}

func (s *step) reportDifference(o *Object, found content.Difference) {
	s.report(reports.Mismatch{Object: o.ID.String(), Path: found.Path.String(), Expected: found.Expected, Actual: found.Actual})
}

// ask finds the answer to a dry run. Without one it notes the question, and goes on as if refused; what it would ask next about that object may be moot.
func (s *step) ask(o *Object, verb record.DryRunVerb, body map[string]any) record.Answer {
	question := record.DryRun{Object: o.ID, Verb: verb, Body: content.Render(body)}
	answer, known := s.DryRuns[question]
	if known {
		return answer
	}
	if !s.waiting[o.ID] {
		s.waiting[o.ID], s.Unanswered = true, append(s.Unanswered, question)
	}
	return record.Answer{Refusal: &metav1.Status{}}
}

func (s *step) applies() bool { return s.Apply != nil && s.Call != nil }
func (s *step) failed() bool  { return s.Call != nil && s.Call.Err != nil }
func (s *step) dryRun() bool  { return s.Apply != nil && s.Apply.DryRun }

// stores says whether the subject claims that the cluster now holds the manifests.
func (s *step) stores() bool { return s.applies() && !s.failed() && !s.dryRun() }

func (s *step) faultInjected() bool { return slices.ContainsFunc(s.Faults, record.Fault.Injected) }

func (s *step) named(name string) *Object {
	if s.byRecord == nil {
		s.byRecord = make(map[*record.Object]*Object, len(s.objects))
		for _, each := range s.objects {
			s.byRecord[each.Object] = each
		}
	}
	return s.byRecord[s.Named[name]]
}
