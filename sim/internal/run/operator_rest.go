package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// Past these an operator never settles. docs/operators.md states them.
const (
	// maxWritesPerObject and maxWrites count from when it last was quiet for its patience.
	maxWritesPerObject = 200
	maxWrites          = 5000
	// maxNoOpWrites is how often within its patience it may update one object and change nothing.
	maxNoOpWrites = 20
	maxUnsettled  = time.Hour
)

// A settleWatch finds when an operator has settled in a step: when its patience has passed with no change and no event.
type settleWatch struct {
	*Runner
	patience time.Duration
	// began is when the step did, and end the soonest that it may be over.
	began, end time.Time
	// changed is when the operator last changed an object, and lastActivity when it last did that or got an event.
	changed, lastActivity time.Time
	writes                map[object.ID]int
	total                 int
	noOpWrites            map[object.ID][]time.Time
	// last says what it last changed.
	last string
}

func newSettleWatch(r *Runner, atLeast time.Duration) *settleWatch {
	now := r.timeline.Now()
	w := &settleWatch{
		Runner: r, patience: r.options.Subject.Operator.Patience, began: now, end: now.Add(atLeast), changed: now, lastActivity: now,
		writes: map[object.ID]int{}, noOpWrites: map[object.ID][]time.Time{},
	}
	if atLeast > 0 {
		w.lastActivity = now.Add(-w.patience) // It was at rest, and nothing has happened yet.
	}
	return w
}

func (w *settleWatch) busyFor() time.Duration { return w.changed.Sub(w.began) }

func (w *settleWatch) noteWrite(_ context.Context, each *tracked) {
	if len(each.record.Writes) == 0 {
		return
	}
	write, now := each.record.Writes[len(each.record.Writes)-1], w.timeline.Now()
	if now.Sub(w.changed) >= w.patience {
		w.writes, w.total = map[object.ID]int{}, 0
	}
	w.writes[each.id]++
	w.total++
	verb := journal.Verb(write.Request.Action)
	if !object.SameUID(write.Before, write.After) || write.Before.GetResourceVersion() != write.After.GetResourceVersion() {
		w.changed, w.lastActivity, w.last = now, now, describeChange(each.id, write)
	} else if verb != "apply" && write.Request.Action.GetSubresource() != "status" {
		recent := slices.DeleteFunc(append(w.noOpWrites[each.id], now), func(at time.Time) bool { return now.Sub(at) > w.patience })
		if w.noOpWrites[each.id] = recent; len(recent) > maxNoOpWrites {
			w.giveUp("%d times within %s it sent a no-op %s of %s; it may be undoing the server's defaults",
				len(recent), scenario.Duration(w.patience), verb, each.id)
		}
	}
	if w.writes[each.id] > maxWritesPerObject || w.total > maxWrites {
		w.giveUp("it has written %s %d times and other objects %d times with no pause, and last %s", each.id, w.writes[each.id], w.total-w.writes[each.id], w.last)
	}
}

func describeChange(id object.ID, write record.Write) string {
	switch {
	case write.Before == nil:
		return "created " + id.String()
	case write.Deletes || write.After == nil:
		return "deleted " + id.String()
	}
	var paths []string
	for _, change := range object.Changes(write.Before.Object, write.After.Object, object.PathOf().Root) {
		if !change.Path.Under("metadata", "resourceVersion") && !change.Path.Under("metadata", "managedFields") && !change.Path.Under("metadata", "generation") {
			paths = append(paths, change.Path.String())
		}
	}
	return fmt.Sprintf("changed %s of %s", strings.Join(paths[:min(len(paths), 3)], ", "), id)
}

func (w *settleWatch) giveUp(format string, args ...any) {
	w.operated.end(&subject.MisconductError{What: "it never settles: " + fmt.Sprintf(format, args...)})
}

// await gives the operator its events, and moves both clocks, until it settles or its run ends.
func (w *settleWatch) await(ctx context.Context) error {
	o := w.operated
	defer context.AfterFunc(ctx, func() {
		if _, hung := errors.AsType[*subject.MisconductError](context.Cause(ctx)); hung {
			o.end(context.Cause(ctx)) // It may be waiting on a watch of the server's.
		}
	})()
	for o.running.Err() == nil {
		if err := w.timeline.advance(ctx, o.Now().Sub(w.timeline.Now())); err != nil {
			return &subject.HarnessError{Err: err}
		}
		now := w.timeline.Now()
		if err := o.watches.Read(o.running, now, w.lagOf); err != nil {
			return &subject.HarnessError{Err: err}
		}
		// A fault that delays a request moves only the cluster's clock, and the manager's must follow first.
		if events := o.watches.Feed.Take(o.Now()); len(events) > 0 {
			w.lastActivity = now
			if err := w.unlocked(func() error { return o.Deliver(ctx, events) }); err != nil {
				return err
			}
			continue
		}
		until, settled := w.nextStop(now)
		if settled {
			return nil
		}
		if err := w.unlocked(func() error { return o.SleepUntil(ctx, until) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *settleWatch) nextStop(now time.Time) (until time.Time, settled bool) {
	o := w.operated
	until = slices.MaxFunc([]time.Time{w.end, w.lastActivity.Add(w.patience)}, time.Time.Compare)
	event, held := o.watches.Feed.Next()
	switch overdue := now.Sub(w.end) > maxUnsettled; {
	case overdue && now.Sub(w.changed) < w.patience:
		w.giveUp("it is still writing after %s, and last %s", scenario.Duration(maxUnsettled), w.last)
		return now, true
	case overdue && o.trace.Running() && len(o.trace.Failing()) == 0:
		w.giveUp("a reconcile is still under way after %s", scenario.Duration(maxUnsettled))
		return now, true
	case overdue && !held:
		return now, true // It is the cluster that goes on.
	case until.After(now):
	case held || o.trace.Running() || o.Now().Before(now):
		until = now.Add(time.Second)
	default:
		return now, true
	}
	if held && event.Before(until) {
		until = event
	}
	if at, due := w.timeline.next(); due && at.Before(until) {
		until = at
	}
	return until, false
}

// neverMade lists the names in a scenario that no object ever had. An operator's children have no manifest, so loading cannot tell a misspelt one.
func (r *Runner) neverMade() (names []record.Name) {
	var lived []object.ID
	for _, objects := range r.byKind {
		for id, each := range objects {
			if each.hasLived {
				lived = append(lived, id)
			}
		}
	}
	for _, step := range r.scenario.Steps {
		if step.Pods != nil && !slices.Contains(lived, r.identify(r.ref(step.Pods.Of))) {
			names = append(names, record.Name{Text: step.Pods.Of, Line: step.Line()})
		}
		if step.Expect == nil {
			continue
		}
		for name := range step.Expect.Objects {
			// A child that is rightly never made is named after something that is.
			if !slices.ContainsFunc(lived, func(id object.ID) bool { return strings.Contains(r.ref(name).Name, id.Name) }) {
				names = append(names, record.Name{Text: name, Line: step.Line()})
			}
		}
	}
	slices.SortFunc(names, func(a, b record.Name) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text)) })
	return names
}
