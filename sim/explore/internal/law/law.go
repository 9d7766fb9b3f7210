// Package law judges steps that nobody wrote an expectation for. Where a step
// breaks a law, it says so as an ordinary expectation, which "applysim run" can check.
//
// A law speaks only where no sound subject could do otherwise: in doubt, it is silent.
package law

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A Breach is a step that broke a law.
type Breach struct {
	Step int
	// Law names it, and Says states it.
	Law, Says string
	// Expect is what the step should have met.
	Expect scenario.Expect
	// Needs are the claims that the subject was held to.
	Needs []scenario.Feature
}

// An Examiner follows one replay on one backend.
type Examiner struct {
	who subject.Subject
	// Breach is the first, if there was one. Err is a fault of the harness.
	Breach *Breach
	Err    error

	stored map[scenario.Ref]*record
	// faults are armed for the subject's next step.
	faults []*scenario.Fault
	// unsettled objects have an edit that was put off, and may land at any time.
	unsettled map[scenario.Ref]bool
	// scripted objects have a status script that is about their latest generation, and stuck ones have had stuck pods.
	scripted, stuck map[scenario.Ref]bool
}

// A record is the subject's last apply of an object.
type record struct {
	manifest, live *unstructured.Unstructured
	// way is the strategy and the annotations that choose one. It is empty if they have changed, or if an apply has failed.
	way string
}

// NewExaminer returns an examiner for a replay that has yet to start.
func NewExaminer(who subject.Subject) *Examiner {
	return &Examiner{
		who: who, stored: map[scenario.Ref]*record{},
		unsettled: map[scenario.Ref]bool{}, scripted: map[scenario.Ref]bool{}, stuck: map[scenario.Ref]bool{},
	}
}

// A hearing is one step before the examiner.
type hearing struct {
	*Examiner
	replay.Inspection
	ctx  context.Context
	step scenario.Step
}

// Inspect fits replay.Options.Inspect.
func (e *Examiner) Inspect(ctx context.Context, seen replay.Inspection) {
	if e.Breach != nil || e.Err != nil || len(seen.Result.Steps[seen.Step].Mismatches) > 0 {
		return
	}
	h := hearing{e, seen, ctx, seen.Case.Scenario.Steps[seen.Step]}
	switch step := h.step; {
	case step.Apply != nil:
		if e.who.Applier != nil {
			h.first(h.arrives, h.respectsOwners, h.drops, h.prunes)
		}
		h.remember()
		e.faults = nil
	case step.Wait != nil:
		h.first(h.waitsRightly, h.namesBlocker)
		e.faults = nil
	case step.Fault != nil:
		e.faults = append(e.faults, step.Fault)
	case step.Status != nil:
		e.scripted[h.named(step.Status.Of)] = !slices.ContainsFunc(step.Status.Script, func(at scenario.StatusAt) bool { return !at.Observed })
	case step.Pods != nil:
		e.stuck[h.named(step.Pods.Of)] = e.stuck[h.named(step.Pods.Of)] || step.Pods.Stuck != ""
	}
	for _, edit := range h.step.Edits() {
		target := identity(edit.Target())
		e.unsettled[target] = e.unsettled[target] || edit.After != 0
		delete(e.scripted, target)
	}
}

func (h hearing) first(laws ...func() *Breach) {
	for _, law := range laws {
		if breach := law(); breach != nil && h.Err == nil {
			breach.Step, h.Breach = h.Step, breach
			return
		}
	}
}

func identity(ref scenario.Ref) scenario.Ref {
	ref.Version, ref.Namespace = "", cmp.Or(ref.Namespace, scenario.DefaultNamespace)
	return ref
}

func (h hearing) named(name string) scenario.Ref {
	ref, _ := h.Case.Scenario.Ref(name) // Loading has checked it.
	return identity(ref)
}

// name is the shortest that means the object in this scenario.
func (h hearing) name(ref scenario.Ref) string {
	_, ambiguous := h.Case.Scenario.Kind(ref.Kind)
	return generate.Name(ref, ambiguous != nil)
}

// object finds an object's states, which are nil where it did not exist.
func (h hearing) object(ref scenario.Ref) (before, after *unstructured.Unstructured) {
	ref = identity(ref)
	for _, each := range h.Objects {
		if each.Ref.GroupKind() == ref.GroupKind() && each.Ref.Name == ref.Name && (each.Ref.Namespace == "" || each.Ref.Namespace == ref.Namespace) {
			before, after = cmp.Or(before, each.Before), cmp.Or(after, each.After)
		}
	}
	return before, after
}

// raced says whether someone may have written to an object in the middle of the step.
func (h hearing) raced(ref scenario.Ref) bool {
	return h.unsettled[identity(ref)] || slices.ContainsFunc(h.faults, func(fault *scenario.Fault) bool {
		return slices.ContainsFunc(fault.Before, func(edit scenario.Edit) bool { return identity(edit.Target()) == identity(ref) })
	})
}

// mostRetries is as many failed requests in a row as a subject that claims to retry must ride out.
const mostRetries = 2

// disturbance says whether faults excuse the subject, and what it has claimed if they do not.
func (h hearing) disturbance() (excused bool, claims []scenario.Feature) {
	struck := 0
	for _, entry := range h.Entries {
		if entry.Fault == "" {
			continue
		}
		passing := !entry.Injected || entry.Code == 0 || entry.Code == http.StatusOK || entry.Code == http.StatusTooManyRequests ||
			entry.Code >= http.StatusInternalServerError || entry.Code == http.StatusConflict && journal.IsWrite(entry.Action)
		if struck++; !passing || struck > mostRetries || !h.who.Has(scenario.FeatureRetry) {
			return true, nil
		}
		claims = []scenario.Feature{scenario.FeatureRetry}
	}
	return false, claims
}

func same(a, b *unstructured.Unstructured) bool {
	return a != nil && b != nil && a.GetUID() == b.GetUID()
}

func terminating(object *unstructured.Unstructured) bool {
	return object != nil && object.GetDeletionTimestamp() != nil
}

// about expects something of one object.
func (h hearing) about(ref scenario.Ref, expected scenario.ExpectedObject) scenario.Expect {
	return scenario.Expect{Objects: map[string]scenario.ExpectedObject{h.name(ref): expected}}
}
