package run

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// epoch is fixed, so that two runs stamp objects alike.
var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A timeline is virtual time and what is due in it. Anyone may read the time;
// all else needs the runner's mutex.
type timeline struct {
	passed      atomic.Int64
	controllers *controllers.Set
	planned     []plannedEvent
	// atRest, if set, is called each time that the controllers come to rest.
	atRest func(context.Context) error
}

type plannedEvent struct {
	at   time.Time
	line int
	do   func(context.Context) error
}

func (t *timeline) Now() time.Time                     { return epoch.Add(time.Duration(t.passed.Load())) }
func (t *timeline) Since(then time.Time) time.Duration { return t.Now().Sub(then) }

func (t *timeline) plan(after time.Duration, line int, do func(context.Context) error) {
	t.planned = append(t.planned, plannedEvent{t.Now().Add(after), line, do})
	slices.SortStableFunc(t.planned, func(a, b plannedEvent) int { return a.at.Compare(b.at) })
}

func (t *timeline) overdue() (edits []record.DelayedEdit) {
	for _, event := range t.planned {
		edits = append(edits, record.DelayedEdit{Line: event.line, In: event.at.Sub(t.Now())})
	}
	return edits
}

// next is the next moment at which anything happens.
func (t *timeline) next() (time.Time, bool) {
	at, due := t.controllers.Next()
	if len(t.planned) > 0 && (!due || t.planned[0].at.Before(at)) {
		return t.planned[0].at, true
	}
	return at, due
}

// advance moves on by d, stopping at each event on the way.
func (t *timeline) advance(ctx context.Context, d time.Duration) error {
	end := t.Now().Add(max(d, 0))
	if end.Sub(epoch) > scenario.MaxVirtualTime {
		return fmt.Errorf("the scenario goes over the limit of %s of virtual time", scenario.Duration(scenario.MaxVirtualTime))
	}
	for {
		if err := t.rest(ctx); err != nil {
			return err
		}
		at, due := t.next()
		if due && !at.After(t.Now()) {
			return fmt.Errorf("the controllers do not settle at %s", t.Since(epoch))
		}
		if !due || at.After(end) {
			t.passed.Store(int64(end.Sub(epoch)))
			return ctx.Err()
		}
		t.passed.Store(int64(at.Sub(epoch)))
	}
}

func (t *timeline) rest(ctx context.Context) error {
	for len(t.planned) > 0 && !t.planned[0].at.After(t.Now()) {
		event := t.planned[0]
		t.planned = t.planned[1:]
		if err := event.do(ctx); err != nil {
			return err
		}
	}
	if err := t.controllers.Settle(ctx); err != nil {
		return fmt.Errorf("running the controllers: %w", err)
	}
	if t.atRest != nil {
		return t.atRest(ctx)
	}
	return nil
}
