package judge

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// A Breach is a broken law, as an ordinary expectation that "applysim run" can check.
// A law speaks only where no sound subject could do otherwise: in doubt, it is silent.
type Breach struct {
	// Law names it, and Says states it.
	Law, Says string
	// Expect is what the step should have met, and Needs the features that the subject was held to.
	Expect scenario.Expect
	Needs  []scenario.Feature
}

func (s *step) breach(says string, expect scenario.Expect, needs ...scenario.Feature) {
	s.Breach = cmp.Or(s.Breach, &Breach{s.rule, says, expect, slices.Compact(needs)})
}

// nameOf is the shortest that means the object in this scenario.
func (s *step) nameOf(o *Object) string {
	ref := o.Ref()
	if kind, err := s.Scenario.Kind(ref.Kind); err != nil || kind.Group != ref.Group {
		ref.Kind += "." + cmp.Or(ref.Group, "core")
	}
	return ref.String()
}

// maxRetries is as many failed requests in a row as a subject that claims to retry must survive.
const maxRetries = 2

// disturbance says whether faults excuse the subject, and what it has claimed if they do not.
func (s *step) disturbance() (excused bool, needs []scenario.Feature) {
	injected := 0
	for _, entry := range s.Call.Requests {
		if entry.Fault == "" {
			continue
		}
		transient := !entry.Injected || entry.Code == 0 || entry.Code == http.StatusOK || entry.Code == http.StatusTooManyRequests ||
			entry.Code >= http.StatusInternalServerError || entry.Code == http.StatusConflict && journal.IsWrite(entry.Action)
		if injected++; !transient || injected > maxRetries || !s.Subject.Has(scenario.FeatureRetry) {
			return true, nil
		}
		needs = []scenario.Feature{scenario.FeatureRetry}
	}
	return false, needs
}

// hasOthers says whether an editor has fields in the object as it is now.
func (s *step) hasOthers(o *Object) bool {
	live := cmp.Or(o.After, o.found)
	return live != nil && slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != "status" && slices.Contains(s.editorsOf(o), entry.Manager)
	})
}

// pinned finds what a Service's dry run does not show to be taken or out of range.
var pinned = regexp.MustCompile(`"(nodePort|healthCheckNodePort|clusterIPs?)":\[?"?\d`)

func (s *step) converges() {
	excused, needs := s.disturbance()
	// Admission may forbid a change that it would allow in a new object, such as a claim's growth.
	if !s.failed() || len(s.Apply.Manifests()) == 0 || excused || slices.ContainsFunc(s.Failures, s.isUnavoidable) || slices.ContainsFunc(s.objects, s.obstructs) ||
		slices.ContainsFunc(s.Call.Requests, func(entry journal.Entry) bool { return entry.Code == http.StatusForbidden }) {
		return
	}
	expect := scenario.Expect{Objects: map[string]scenario.ExpectedObject{}}
	for _, o := range s.objects {
		if o.Manifest == nil {
			continue
		}
		if o.Strategy == "" || o.ID.Kind == "Service" && o.Outcome == scenario.Failed && pinned.MatchString(content.Render(o.Manifest.Object["spec"])) {
			return
		}
		if refusal := s.ask(o, record.Create, content.Of(o.Manifest)).Refusal; refusal != nil && refusal.Reason != metav1.StatusReasonAlreadyExists {
			if !s.Subject.Has(scenario.FeatureOrdering) || s.dryRun() || !s.provides(o, *refusal) || o.Unserved && o.Manifest.GetNamespace() != "" {
				return
			}
			needs = append(needs, scenario.FeatureOrdering)
		}
		expect.Objects[s.nameOf(o)] = scenario.ExpectedObject{Exists: new(o.After != nil || !s.dryRun())}
	}
	s.breach("An apply succeeds when nothing stands in its way.", expect, needs...)
}

// isUnavoidable says whether the server's refusal is one that the step gave no means to get past.
func (s *step) isUnavoidable(failure Failure) bool {
	switch scenario.Class(failure.Class) {
	case scenario.ClassInvalid:
		// To get past a leftover, the subject might have to take away what someone else wrote.
		return !failure.Leftover || s.hasOthers(failure.of)
	case scenario.ClassConflict:
		return len(failure.Conflicts) > 0 && !s.Apply.Force
	case scenario.ClassImmutable:
		return s.Apply.OnImmutable != scenario.Recreate || !s.Apply.AllowDataLoss && object.HoldsData(cmp.Or(failure.of.After, failure.of.found))
	}
	return failure.is(scenario.ClassTooLarge)
}

// obstructs says whether an object is in a state that a subject may give up on.
func (s *step) obstructs(o *Object) bool {
	switch {
	case o.Manifest == nil && len(o.History.Manifests) == 0:
		return false
	case object.IsTerminating(o.Began) || object.IsTerminating(o.After):
		return true
	case o.After == nil:
		return false
	case o.Edited() && !object.SameUID(o.Began, o.After) && s.hasOthers(o):
		return true // Someone else's object has taken the name.
	}
	return s.isControlledByAnother(o) || !object.SameUID(o.History.Left, o.After) && s.hasOthers(o) && !s.Subject.Has(scenario.FeatureAdopt)
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, int64, float64, bool:
		return true
	}
	return false
}

func (s *step) conflictsAreRefused() {
	if !s.stores() || s.Apply.Force || !s.Subject.Has(scenario.FeatureConflicts) {
		return
	}
	for _, o := range s.objects {
		if o.Manifest == nil || o.Strategy != scenario.ServerSide || !object.SameUID(o.found, o.After) || o.Edited() {
			continue
		}
		// Whether a field may go altogether is for the invariant others-fields-survive.
		if slices.ContainsFunc(o.accountOf().lost, func(c change) bool {
			path := c.Path.Owned()
			return c.After != nil && isScalar(path.In(content.Asked(o.Manifest))) && len(s.sharers(o, path)) > 0
		}) {
			s.breach("Unless it is forced, a server-side apply changes no field that another manager owns.",
				scenario.Expect{Error: &scenario.ExpectedError{Class: scenario.ClassConflict}}, scenario.FeatureConflicts)
		}
	}
}

// isUndisturbed says whether the step found an object as the subject left it, but for
// others' ordinary edits: the same one, with the subject's own labels, annotations and owners intact.
func (o *Object) isUndisturbed() bool {
	past := o.History
	if past.Strategy == "" || past.Stored == nil || !object.SameUID(past.Left, o.Began) || !object.SameUID(o.Began, o.After) || object.IsTerminating(o.After) || o.Edited() ||
		!content.Equal(past.Left.GetOwnerReferences(), o.Began.GetOwnerReferences()) {
		return false
	}
	return !slices.ContainsFunc(object.Changes(content.Of(past.Left), content.Of(o.Began), o.Schema.Root()), func(c object.Change) bool {
		return c.Before != nil && isTracking(c.Path) && c.Path.In(past.Stored.Object) == nil
	})
}

func (s *step) droppedFieldsGo() {
	for _, o := range s.objects {
		if !s.stores() || o.Manifest == nil || !o.isUndisturbed() || o.History.Strategy != o.Strategy {
			continue
		}
		now := content.Asked(o.Manifest)
		for _, held := range object.Changes(nil, content.Asked(o.After), o.Schema.Root()) {
			path := held.Path
			if len(path.Owned().Elements) < len(path.Elements) || !isScalar(path.In(content.Asked(o.History.Stored))) || path.In(now) != nil ||
				!slices.Equal(path.Managers(o.Began), []string{s.Subject.Manager()}) {
				continue
			}
			// A list item that someone else has a share in keeps its key, and what it cannot do without.
			if slices.ContainsFunc(path.Prefixes(), func(item object.Path) bool {
				return item.IsItem() && item.In(now) == nil && len(item.Managers(o.Began)) > 1
			}) {
				continue
			}
			// What even a whole replacement would keep is a default, or the server's own.
			if replaced := s.ask(o, record.Replace, content.Of(o.Manifest)).Stored; replaced != nil && path.In(replaced.Object) == nil {
				s.breach("A field that only the subject set is removed when its manifest drops it.",
					scenario.Expect{Objects: map[string]scenario.ExpectedObject{s.nameOf(o): {Absent: []string{path.String()}}}})
			}
		}
	}
}

// prunedByOperators are the kinds that an operator with no inventory can be expected to look among.
var prunedByOperators = []string{"ConfigMap", "Secret", "Service", "Deployment.apps", "StatefulSet.apps"}

func (s *step) pruningIsComplete() {
	for _, o := range s.objects {
		if s.stores() && s.Apply.Prune && o.Manifest == nil && o.isUndisturbed() && !object.HoldsData(o.After) && !s.hasOthers(o) &&
			(s.Strategy != scenario.Reconcile || slices.Contains(prunedByOperators, o.ID.GroupKind().String())) {
			s.breach("Pruning removes every object that the subject applied and no longer does.",
				scenario.Expect{Outcomes: map[string]scenario.Outcome{s.nameOf(o): scenario.Removed}})
		}
	}
}

// verdictIsRight checks a waiter against the actual state. That it is not early is an invariant already.
func (s *step) verdictIsRight() {
	excused, needs := s.disturbance()
	if excused || slices.ContainsFunc(s.Faults, func(fault record.Fault) bool { return fault.Delay != 0 || fault.Kill }) ||
		!s.Wait.Deleted && slices.ContainsFunc(s.Wait.Names(), s.hasAmbiguousReadiness) {
		return
	}
	s.rule += s.Graded.Grade
	switch stood := s.Waited.Decided != nil && s.Call.Elapsed-*s.Waited.Decided > lateAfter; {
	case s.Graded.Grade == "hung" && stood:
		s.breach("A wait ends when its objects are ready.", scenario.Expect{Verdict: scenario.Verdicts{scenario.VerdictReady}}, needs...)
	case s.Graded.Grade == "blind" && stood:
		s.breach("A wait ends when one of its objects has failed.", scenario.Expect{Verdict: scenario.Verdicts{scenario.VerdictFailed}}, needs...)
	case s.Graded.Grade == "false-alarm" && !slices.ContainsFunc(s.Wait.Names(), func(name string) bool { return s.Named[name].History.WasStuck }):
		s.rule = "no-false-alarm"
		s.breach("A wait fails only if one of its objects has failed.", scenario.Expect{Verdict: scenario.Verdicts{scenario.VerdictReady, scenario.VerdictTimeout}}, needs...)
	case s.Graded.Grade == "late" && s.Subject.Has(scenario.FeatureElapsed):
		s.breach("A wait ends soon after its objects are ready or have failed.", scenario.Expect{
			Verdict: scenario.Verdicts{scenario.Verdict(s.Graded.Verdict)}, Elapsed: &scenario.Elapsed{Max: new(scenario.Duration(*s.Waited.Decided + lateAfter))},
		}, needs...)
	}
}

// kindsWithOneReadiness are those of whose readiness there is one opinion.
var kindsWithOneReadiness = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch", "Pod", "PersistentVolumeClaim", "Service"}

// hasAmbiguousReadiness says whether sound waiters differ on an object: whether to wait on, or to give up.
func (s *step) hasAmbiguousReadiness(name string) bool {
	o := s.Named[name]
	if !object.SameUID(o.Began, o.After) || !object.SameUID(o.History.Left, o.After) || object.IsTerminating(o.After) || len(s.Wait.Rules) > 0 {
		return true
	}
	paused, _, _ := unstructured.NestedBool(o.After.Object, "spec", "paused")
	suspended, _, _ := unstructured.NestedBool(o.After.Object, "spec", "suspend")
	return paused || suspended || !slices.Contains(kindsWithOneReadiness, o.ID.GroupKind().String()) && (!o.History.IsScripted || o.Edited())
}

func (s *step) blockerIsNamed() {
	name := s.Named[s.Wait.Names()[0]].ID.Name
	if excused, _ := s.disturbance(); !excused && s.failed() && len(s.Wait.Names()) == 1 && s.Subject.Has(scenario.FeatureReason) && !strings.Contains(s.Graded.Reason, name) {
		s.breach("A wait that fails or times out names the object that it waited for.",
			scenario.Expect{Verdict: scenario.Verdicts{scenario.VerdictFailed, scenario.VerdictTimeout}, Reason: name})
	}
}
