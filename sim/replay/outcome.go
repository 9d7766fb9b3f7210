package replay

import (
	"net/http"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// evidence is all that is known about one object in one apply.
type evidence struct {
	id id
	// manifest is nil for an object that the step does not apply.
	manifest, before, after *unstructured.Unstructured
	// writes are the subject's, dry runs included.
	writes           []journal.Entry
	written, deleted bool
	unstored         []content.Difference
	claim            scenario.Outcome
	outcome          scenario.Outcome
}

// change is what the subject's writes made of the object.
func (e *evidence) change() scenario.Outcome {
	switch {
	case !e.written:
		return scenario.Unchanged
	case e.deleted && (e.after == nil || e.after.GetDeletionTimestamp() != nil):
		return scenario.Removed
	case e.before == nil:
		return scenario.Created
	case e.after != nil && e.after.GetUID() != e.before.GetUID():
		return scenario.Recreated
	case !sameContent(e.before, e.after) && !e.wroteNothingNew():
		return scenario.Configured
	}
	return scenario.Unchanged
}

// wroteNothingNew says whether every write left the object as it was, so that any later change is a controller's.
func (e *evidence) wroteNothingNew() bool {
	stored := slices.DeleteFunc(slices.Clone(e.writes), func(write journal.Entry) bool { return !write.Served || journal.IsDryRun(write.Action) })
	return len(stored) > 0 && !slices.ContainsFunc(stored, func(write journal.Entry) bool {
		reply := write.Reply()
		return reply == nil || isDelete(write.Action) || !sameContent(e.before, reply)
	})
}

// recallIfCollected judges by the server's last reply a Job that has run out of
// time to live. Any other object that vanishes may have done so through the subject's fault.
func (e *evidence) recallIfCollected() {
	if e.after != nil || e.manifest == nil || e.id.Group != "batch" {
		return
	}
	if _, expires, _ := unstructured.NestedInt64(e.manifest.Object, "spec", "ttlSecondsAfterFinished"); !expires {
		return
	}
	for _, write := range e.writes {
		if write.Served && !journal.IsDryRun(write.Action) {
			if e.after = write.Reply(); isDelete(write.Action) {
				e.after = nil
			}
		}
	}
}

func sameContent(a, b *unstructured.Unstructured) bool {
	return reflect.DeepEqual(content.Of(a), content.Of(b))
}

// refusal is the reply that best explains a failure. Real writes come before
// dry runs, and of dry runs the first, since later ones only probe its cause.
func (e *evidence) refusal() *journal.Entry {
	refused := e.standingRefusals()
	for _, telling := range []bool{true, false} {
		for _, write := range slices.Backward(refused) {
			if !journal.IsDryRun(write.Action) && isTelling(*write.Refusal, e.id) == telling {
				return &write
			}
		}
		for _, write := range refused {
			if telling && isTelling(*write.Refusal, e.id) {
				return &write
			}
		}
	}
	return nil
}

// standingRefusals leaves out each fault that the subject rode out by sending the request
// again, and each on a dry run after which the server gave a refusal of its own.
func (e *evidence) standingRefusals() (refused []journal.Entry) {
	for i, write := range e.writes {
		resent := func(later journal.Entry) bool {
			return !later.Injected && later.Path == write.Path &&
				journal.Verb(later.Action) == journal.Verb(write.Action) && journal.IsDryRun(later.Action) == journal.IsDryRun(write.Action)
		}
		overtaken := func(later journal.Entry) bool {
			return journal.IsDryRun(write.Action) && !later.Injected && later.Refusal != nil && isTelling(*later.Refusal, e.id)
		}
		later := e.writes[i+1:]
		if write.Refusal != nil && (!write.Injected || !slices.ContainsFunc(later, resent) && !slices.ContainsFunc(later, overtaken)) {
			refused = append(refused, write)
		}
	}
	return refused
}

// isTelling is false for the answers by which a tool merely learns whether an object exists.
func isTelling(status metav1.Status, object id) bool {
	if status.Code == http.StatusNotFound {
		return status.Details == nil || status.Details.Name != object.Name || status.Details.Kind == "namespaces"
	}
	return status.Reason != metav1.StatusReasonAlreadyExists
}

// endsRefused says whether the server's last word on the object was no.
func (e *evidence) endsRefused() bool {
	for _, write := range slices.Backward(e.writes) {
		if write.Refusal == nil || isTelling(*write.Refusal, e.id) {
			return write.Code == 0 || write.Refusal != nil
		}
	}
	return false
}

// stepFacts are what is known about an apply as a whole.
type stepFacts struct {
	failed, dryRun bool
	// forcesReplace says whether any change to the object recreates it.
	forcesReplace func(*evidence) bool
	// mustRecreate says whether the manifest makes an immutable change that may be met by recreating.
	mustRecreate func(*evidence) bool
}

// decideOutcomes reads each object's outcome from the evidence. The subject's
// claim counts only where the cluster cannot tell: whether an object that was
// left alone was refused or never reached.
func decideOutcomes(objects []*evidence, step stepFacts) {
	anyFailed := false
	for _, e := range objects {
		e.outcome = outcomeOf(e, step)
		anyFailed = anyFailed || e.outcome == scenario.Failed
	}
	if !step.failed || anyFailed {
		return
	}
	for _, e := range objects {
		if e.outcome == scenario.Skipped && e.claim == "" {
			e.outcome = scenario.Failed
		}
	}
}

func outcomeOf(e *evidence, step stepFacts) scenario.Outcome {
	change := e.change()
	if step.dryRun {
		change = plannedChange(e, step)
	}
	missing := e.manifest != nil && len(e.unstored) > 0
	untouched := !e.written && (!step.dryRun || len(e.writes) == 0)
	switch {
	case e.manifest == nil && e.before == nil && !e.written && e.claim == "" && step.dryRun:
		// A stand-in that the subject tried in place of one of the step's objects.
		return change
	case !step.failed && missing && untouched && !step.dryRun:
		return scenario.Skipped
	case e.claim == scenario.Skipped && !e.written && (step.failed || e.manifest == nil) && !e.hasRefusedRealWrite():
		return scenario.Skipped
	case !step.failed:
		return change
	case step.dryRun && e.claim != "" && e.claim != scenario.Failed:
		return change
	case e.claim == scenario.Failed && (missing || !e.written || e.deleted || e.isUnserved()), e.endsRefused() && (missing || !e.written):
		return scenario.Failed
	case (e.claim == "" || e.claim == scenario.Failed) && e.endsRefused() && e.hasRefusedRealWrite():
		// A manifest that only drops something leaves nothing missing, and the subject may have written on the way to its refusal.
		return scenario.Failed
	case missing && untouched && e.refusal() == nil:
		return scenario.Skipped
	case missing && !step.dryRun && (e.written || e.refusal() != nil):
		return scenario.Failed
	case missing && !step.dryRun:
		return scenario.Skipped
	}
	return change
}

// isUnserved says whether the object is a definition that was stored to no effect.
func (e *evidence) isUnserved() bool {
	return e.id.isDefinition() && e.after != nil && definitionStatusOf(e.after).refused
}

func (e *evidence) hasRefusedRealWrite() bool {
	refusal := e.refusal()
	return refusal != nil && !journal.IsDryRun(refusal.Action) && isTelling(*refusal.Refusal, e.id)
}

// plannedChange is what a dry run would have made of the object.
func plannedChange(e *evidence, step stepFacts) scenario.Outcome {
	differs, deletes := len(e.unstored) > 0, false
	for _, write := range e.writes {
		deletes = deletes || write.Served && isDelete(write.Action)
		if reply := write.Reply(); reply != nil && e.before != nil && !isDelete(write.Action) {
			differs = differs || !sameContent(e.before, reply)
		}
	}
	switch {
	case e.manifest == nil && e.before != nil && (deletes || e.claim == scenario.Removed):
		return scenario.Removed
	case e.manifest == nil:
		return scenario.Unchanged
	case e.before == nil:
		return scenario.Created
	case e.before.GetDeletionTimestamp() != nil || step.mustRecreate(e):
		return scenario.Recreated
	case !differs:
		return scenario.Unchanged
	case step.forcesReplace(e):
		return scenario.Recreated
	}
	return scenario.Configured
}

// agrees says whether the subject's word on an object is true. After a fault it
// cannot always know what its own earlier write did, but it still must not claim what is not so.
func (e *evidence) agrees(faultStruck bool) bool {
	succeeded := func(outcome scenario.Outcome) bool { return outcome != scenario.Failed && outcome != scenario.Skipped }
	switch {
	case e.claim == "" || e.claim == e.outcome:
		return true
	case e.manifest == nil && e.claim == scenario.Removed:
		return e.after == nil || e.after.GetDeletionTimestamp() != nil || faultStruck && !sameUID(e.before, e.after)
	case e.manifest == nil && !e.written:
		return true
	}
	return faultStruck && (succeeded(e.outcome) || !succeeded(e.claim))
}

func sameUID(a, b *unstructured.Unstructured) bool {
	return a != nil && b != nil && a.GetUID() == b.GetUID()
}
