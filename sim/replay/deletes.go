package replay

import (
	"context"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

// mutableChanges lists the objects that the step could update in place. It must ask while they are still there.
func (s *stage) mutableChanges(ctx context.Context, step *scenario.Apply) (map[id]bool, error) {
	mutable := map[id]bool{}
	if step.OnImmutable != scenario.Recreate {
		return mutable, nil
	}
	for _, manifest := range step.Manifests() {
		object := s.world.identify(manifest.Ref())
		probe, known := s.prober(manifest.Object, s.world.objects[object])
		if !known || probe.live == nil {
			continue
		}
		// Both, since a merge may keep an immutable field that the subject rightly drops, and the other way round.
		merged, err := probe.apply(ctx, true)
		if err != nil {
			return nil, err
		}
		replaced, err := probe.replace(ctx)
		if err != nil {
			return nil, err
		}
		mutable[object] = merged.refusal == nil && replaced.refusal == nil
	}
	return mutable, nil
}

// uncreatable lists the objects whose manifests are invalid in themselves.
func (s *stage) uncreatable(ctx context.Context, result *applied) (map[id]bool, error) {
	invalid := map[id]bool{}
	for _, failure := range result.failures {
		if failure.uncreatable {
			invalid[failure.id] = true
		}
	}
	for _, e := range result.objects {
		// The subject may never have come to the create that would have been refused.
		if e.manifest == nil || !e.deleted || e.after != nil && e.after.GetDeletionTimestamp() == nil {
			continue
		}
		if probe, known := s.prober(e.manifest, e.after); known {
			created, err := probe.create(ctx)
			if err != nil {
				return nil, err
			}
			if created.refusal != nil && classify(*created.refusal).Class == string(scenario.ClassInvalid) {
				invalid[e.id] = true
			}
		}
	}
	return invalid, nil
}

// checkDeletes asks of each delete by what right it was done.
func (s *stage) checkDeletes(ctx context.Context, result *applied, mutable map[id]bool) error {
	uncreatable, err := s.uncreatable(ctx, result)
	if err != nil {
		return err
	}
	for _, e := range result.objects {
		if !e.deleted || e.before == nil || e.before.GetDeletionTimestamp() != nil {
			continue
		}
		invariant, why := s.objectionToPruning(e, result, len(uncreatable) > 0)
		if e.manifest != nil {
			// After a fault, the object need not be the one that was probed.
			invariant, why = objectionToRecreating(e, result, uncreatable[e.id], mutable[e.id] && !result.faultStruck)
		}
		actual := "deleted"
		if e.after != nil && !sameUID(e.before, e.after) {
			actual = "deleted, and created again with a new UID"
		}
		if invariant != "" {
			s.violate(invariant, reports.Mismatch{Object: e.id.String(), Expected: "kept, since " + why, Actual: actual})
		}
	}
	return nil
}

func objectionToRecreating(e *evidence, result *applied, uncreatable, mutable bool) (scenario.Invariant, string) {
	forced := replacementOf(e.manifest, result.strategy) == scenario.ForceReplace
	holdsData := e.id.isDefinition() ||
		e.id.Group == "" && slices.Contains([]string{"PersistentVolumeClaim", "PersistentVolume", "Namespace"}, e.id.Kind)
	switch {
	case uncreatable:
		return scenario.InvalidDeletesNothing, "its new manifest is invalid"
	case !forced && result.OnImmutable != scenario.Recreate:
		return scenario.NoUnaskedDelete, "the step does not allow recreating"
	case !forced && mutable:
		return scenario.NoUnaskedDelete, "the change can be made in place"
	case holdsData && !result.AllowDataLoss:
		return scenario.NoUnaskedDelete, "the step does not allow losing data"
	}
	return "", ""
}

func (s *stage) objectionToPruning(e *evidence, result *applied, anyInvalid bool) (scenario.Invariant, string) {
	switch past := s.applied[e.id]; {
	case past == nil && s.createdBySubject[string(e.before.GetUID())]:
		// The subject's own bookkeeping, or an operator's child.
	case past == nil || past.uid != e.before.GetUID():
		return scenario.PruneStaysInside, "the subject never applied it"
	case !result.Prune:
		return scenario.NoUnaskedDelete, "the step does not prune"
	case anyInvalid:
		return scenario.InvalidDeletesNothing, "a manifest of this step is invalid"
	}
	return "", ""
}
