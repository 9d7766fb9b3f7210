package replay

import (
	"context"
	"fmt"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// checkWord holds the subject to what it said.
func (s *stage) checkWord(result *applied) {
	for _, e := range result.objects {
		if !e.agrees(result.faultStruck) {
			s.report(reports.Mismatch{
				Check: "subject", Object: e.id.String(),
				Expected: fmt.Sprintf("to be told %s, which is what happened", e.outcome), Actual: "told " + string(e.claim),
			})
		}
		if result.word != nil || result.DryRun {
			continue
		}
		for _, missing := range e.unstored {
			if refusal := e.refusal(); refusal != nil && e.endsRefused() {
				missing.Actual += ", and the subject swallowed: " + refusal.Refusal.Message
			}
			s.violate(scenario.SuccessMeansStored, mismatchOf(e.id, missing))
		}
	}
}

func mismatchOf(object id, found content.Difference) reports.Mismatch {
	return reports.Mismatch{Object: object.String(), Path: found.Path, Expected: found.Expected, Actual: found.Actual}
}

// checkDryRun wants nothing stored, and no promise that the real apply would break.
func (s *stage) checkDryRun(ctx context.Context, result *applied) error {
	if !result.DryRun {
		return nil
	}
	if result.word == nil && len(result.entries) == 0 {
		s.violate(scenario.SuccessMeansStored, reports.Mismatch{Expected: "a dry run that asks the server", Actual: "success without a request"})
	}
	for _, e := range result.objects {
		if e.written {
			s.violate(scenario.DryRunStoresNothing, reports.Mismatch{Object: e.id.String(), Expected: "no write", Actual: "a write that was stored"})
		}
		if result.word != nil || e.manifest == nil || e.outcome == scenario.Recreated {
			continue
		}
		foreseen, err := s.foreseeFailure(ctx, result, e)
		if err != nil {
			return err
		}
		// A subject may settle a conflict by a write that a dry run cannot make, so only one that it left standing counts.
		refusal := e.refusal()
		leftStanding := len(e.writes) == 0 || e.endsRefused() && refusal != nil && len(classify(*refusal.Refusal).Conflicts) > 0
		if foreseen.uncreatable || foreseen.Class == string(scenario.ClassImmutable) || len(foreseen.Conflicts) > 0 && leftStanding {
			s.violate(scenario.SuccessMeansStored, reports.Mismatch{
				Object: e.id.String(), Expected: "a failed dry run: " + foreseen.Message, Actual: "success",
			})
		}
	}
	return nil
}

// checkRepeat has the subject do a successful apply again. A forced replacement is exempt: recreating is what it is for.
func (s *stage) checkRepeat(ctx context.Context, first *applied) error {
	if first.word != nil || first.DryRun || len(s.current.record.Mismatches) > 0 || !s.enforces(scenario.RepeatChangesNothing) {
		return nil
	}
	s.current.before, s.current.written, s.current.deleted = s.world.snapshot(), map[id]bool{}, map[id]bool{}
	again := &applied{Apply: first.Apply, strategy: first.strategy}
	if _, answered, err := s.callApplier(ctx, again); !answered {
		return err
	}
	if again.word != nil {
		s.violate(scenario.RepeatChangesNothing, reports.Mismatch{Expected: "no error the second time", Actual: again.word.Error()})
	}
	replaced := map[id]bool{}
	for _, e := range first.objects {
		replaced[e.id] = e.manifest != nil && replacementOf(e.manifest, first.strategy) == scenario.ForceReplace
	}
	for _, object := range sortedIDs(s.current.written) {
		if !replaced[object] || s.world.objects[object] == nil {
			for _, mismatch := range s.damageTo(object) {
				s.violate(scenario.RepeatChangesNothing, mismatch)
			}
		}
	}
	for _, object := range sortedIDs(s.current.written) {
		if after := s.world.objects[object]; after != nil && s.current.before[object] == nil {
			s.createdBySubject[string(after.GetUID())] = true
		}
		if past := s.applied[object]; past != nil && s.world.objects[object] != nil {
			past.uid = s.world.objects[object].GetUID()
		}
	}
	return nil
}

// damageTo lists what the subject changed in an object that it found there, other than its own bookkeeping.
func (s *stage) damageTo(object id) (found []reports.Mismatch) {
	before, after := s.current.before[object], s.world.objects[object]
	switch {
	case before == nil || s.isBookkeeping(object):
		return nil
	case !sameUID(before, after) || s.current.deleted[object]:
		return []reports.Mismatch{{Object: object.String(), Expected: "the same object", Actual: "deleted"}}
	case sameContent(before, after):
		return nil
	}
	for _, changed := range content.Diff(content.Of(before), content.Of(after), s.world.shapeOf(after)) {
		found = append(found, mismatchOf(object, changed))
	}
	return found
}
