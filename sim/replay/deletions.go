package replay

import (
	"context"

	"github.com/applysim/applysim/sim/journal"
)

// looksThatAreWaiting is more reads than a tool makes of an object just to apply it.
// Were the object to go after those, a tool that never waits would seem to.
const looksThatAreWaiting = 3

// finishDeletions lets time run for an applier that keeps its own clock, when it waits for an object to go.
func (s *stage) finishDeletions(ctx context.Context, read journal.Entry) error {
	if s.current.Apply == nil {
		return nil
	}
	for _, object := range sortedIDs(s.current.before) {
		before := s.current.before[object]
		if going := s.current.deleted[object] || before != nil && before.GetDeletionTimestamp() != nil; !going || !s.world.concerns(read.Action, object) {
			continue
		}
		if s.current.looks[object]++; s.current.looks[object] < looksThatAreWaiting && read.Action.GetVerb() != "watch" {
			continue
		}
		for {
			at, due := s.timeline.next()
			live, err := s.world.get(ctx, object.ref(s.world.versions[object]))
			if err != nil {
				return err
			}
			if !due || live == nil || live.GetDeletionTimestamp() == nil {
				break
			}
			if err := s.timeline.advance(ctx, at.Sub(s.timeline.Now())); err != nil {
				return err
			}
		}
	}
	return nil
}
