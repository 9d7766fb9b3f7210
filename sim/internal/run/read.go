package run

import (
	"context"
	"time"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/journal"
)

// readsThatAreWaiting is more than a tool makes of an object just to apply it.
// Were the object to go after those, a tool that never waits would seem to.
const readsThatAreWaiting = 3

// noticeRead notes what an applier has seen. If it keeps a clock that we cannot see and waits for an object to go, time runs until that has.
func (r *Runner) noticeRead(ctx context.Context, read journal.Entry) error {
	if r.step.Apply == nil {
		return nil
	}
	if ref := r.refOf(read); ref.Kind != "" && ref.Name != "" {
		if each := r.find(r.identify(ref)); each != nil && each.record != nil {
			each.record.WritesSeen = len(each.record.Writes)
		}
	}
	if r.keeper == nil || r.keeper.seesClock(time.Time{}) {
		return nil
	}
	for _, each := range r.terminating {
		if !r.concerns(read.Action, each.id) {
			continue
		}
		r.touch(each)
		if each.reads++; each.reads < readsThatAreWaiting && read.Action.GetVerb() != "watch" {
			continue
		}
		for at, due := r.timeline.next(); due; at, due = r.timeline.next() {
			if err := r.read(ctx, each); err != nil || !object.IsTerminating(each.live) {
				r.fail(err)
				break
			}
			r.keeper.noteUnseenClock()
			if err := r.timeline.advance(ctx, at.Sub(r.timeline.Now())); err != nil {
				return err
			}
		}
	}
	return nil
}
