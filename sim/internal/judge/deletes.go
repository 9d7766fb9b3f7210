package judge

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// deletesAreAllowed asks of each delete by what right it was done. It reports the objections that belong to the current rule.
func (s *step) deletesAreAllowed() {
	for _, o := range s.objects {
		for _, write := range o.Writes {
			if !write.BySubject() || !write.Deletes || o.found == nil || object.IsGoneOrGoing(write.Before) || s.clearsAway(o, write) {
				continue
			}
			invariant, why := s.objectionToPruning(o, write)
			if o.Manifest != nil {
				invariant, why = s.objectionToRecreating(o, write)
			}
			if string(invariant) != s.rule {
				continue
			}
			actual := "deleted"
			if o.Change == scenario.Recreated {
				actual = "deleted, and created again with a new UID"
			}
			s.report(reports.Mismatch{Object: o.ID.String(), Expected: "kept, since " + why, Actual: actual})
			break
		}
	}
}

// isInvalid says whether a manifest is invalid in itself. A subject that deleted may never have come to the create that would have been refused.
func (s *step) isInvalid(o *Object) bool {
	if o.Manifest == nil || o.Change != scenario.Removed {
		return o.Outcome == scenario.Failed && o.Obstacle != nil && o.Obstacle.invalidAlone
	}
	refusal := s.tryCreate(o, o.Manifest).Refusal
	return o.Obstacle != nil && o.Obstacle.invalidAlone || refusal != nil && classify(*refusal).Class == string(scenario.ClassInvalid)
}

func (s *step) objectionToRecreating(o *Object, write record.Write) (scenario.Invariant, string) {
	holdsData := func(id object.ID) bool { return object.DataIn(id.GroupKind()) != "" }
	forced := o.Strategy == scenario.ForceReplace
	switch {
	case s.isInvalid(o):
		return scenario.InvalidDeletesNothing, "its new manifest is invalid"
	case !forced && s.Apply.OnImmutable != scenario.Recreate:
		return scenario.NoUnaskedDelete, "the step does not allow recreating"
	case !forced && write.CouldUpdate && !s.faultInjected():
		// After a fault, the object need not be the one that the subject tried.
		return scenario.NoUnaskedDelete, "the change can be made in place"
	case s.Apply.AllowDataLoss:
	case holdsData(o.ID):
		return scenario.NoUnaskedDelete, "the step does not allow losing data"
	case slices.ContainsFunc(write.Deleted, holdsData):
		return scenario.NoUnaskedDelete, "the step does not allow losing data, and " + write.Deleted[slices.IndexFunc(write.Deleted, holdsData)].String() + " goes with it"
	}
	return "", ""
}

// prunes says whether the step asks for an object to go, if the subject applied it.
func (s *step) prunes(o *Object) bool {
	return s.Apply.Prune && o.Manifest == nil && o.History.Namespace == s.Apply.Namespace
}

func (s *step) objectionToPruning(o *Object, write record.Write) (scenario.Invariant, string) {
	creator, known := o.Creator(write.Before)
	switch {
	case o.Manifest != nil:
	case len(o.History.Manifests) == 0 && known && creator.BySubject():
		// The subject's own bookkeeping, or an operator's child.
	case len(o.History.Manifests) == 0 && !known && slices.Contains(s.Subject.Owns, o.ID.GroupKind()) && metav1.GetControllerOfNoCopy(write.Before) != nil:
		// An operator may restart the pods that its children have made.
	case o.History.UID != write.Before.GetUID():
		return scenario.PruneStaysInside, "the subject never applied it"
	case !s.Apply.Prune:
		return scenario.NoUnaskedDelete, "the step does not prune"
	case !s.prunes(o):
		return scenario.PruneStaysInside, "it was applied with another namespace, as part of another set"
	case s.failed() && slices.ContainsFunc(s.objects, s.isInvalid):
		return scenario.InvalidDeletesNothing, "a manifest of this step is invalid"
	}
	return "", ""
}
