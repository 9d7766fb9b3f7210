package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A rolloutObserver follows the objects' actual state during a wait.
type rolloutObserver struct {
	*Runner
	objects []*tracked
	began   time.Time

	truth  controllers.State
	reason string
	// since is when the truth became what it is.
	since    time.Duration
	rollouts []reports.Rollout
}

func (r *Runner) wait(ctx context.Context, step scenario.Step) error {
	request := subject.WaitRequest{Timeout: time.Duration(step.Wait.Timeout), Deleted: step.Wait.Deleted, Rules: map[schema.GroupKind]scenario.Rule{}}
	w := &rolloutObserver{Runner: r, began: r.timeline.Now(), rollouts: make([]reports.Rollout, len(step.Wait.Names()))}
	for _, name := range step.Wait.Names() {
		named, err := r.followName(ctx, name)
		if err != nil {
			return err
		}
		each := r.find(named.ID)
		ref := scenario.Ref{GroupVersionKind: each.id.GroupKind().WithVersion(each.version), Namespace: each.id.Namespace, Name: each.id.Name}
		if resource, served := r.mapper.Served(ref.GroupKind(), ref.Version); served {
			ref.Version = resource.Version
		}
		w.objects = append(w.objects, each)
		request.Objects = append(request.Objects, subject.Target{Ref: ref, UID: each.history.UID, Manifest: each.history.Stored.DeepCopy()})
	}
	for name, rule := range step.Wait.Rules {
		kind, _ := r.scenario.Kind(name)
		request.Rules[kind.GroupKind()] = rule
	}
	if err := w.look(ctx); err != nil {
		return err
	}
	r.rolloutObserver, r.timeline.atRest = w, w.look
	defer func() { r.timeline.atRest = nil }()

	waiter := call{timeout: request.Timeout, as: step.Wait.As, asGroups: step.Wait.AsGroups, run: func(ctx context.Context, cluster subject.Cluster) error {
		own := request
		own.Cluster = cluster
		return r.options.Subject.Waiter.Wait(ctx, own)
	}}
	var paced *pacer
	if !r.options.Subject.Has(scenario.FeatureElapsed) {
		paced = newPacer(ctx, w, request.Timeout)
		waiter, r.afterFault = paced.pace(ctx, waiter), paced.show
	}
	err := r.callSubject(ctx, waiter)
	if paced != nil {
		paced.keeper.conclude()
		paced.discount()
	}
	r.step.Waited = &record.Wait{Truth: w.truth, Reason: w.reason, Since: w.since}
	w.chart()
	return err
}

func (w *rolloutObserver) chart() {
	if w.step.Waited.Rollouts = slices.Clone(w.rollouts); w.truth != controllers.Progressing {
		w.step.Waited.Decided = new(w.since)
	}
}

// seeThrough lets a rollout that was called ready too early run on, so that the report can show by how much.
func (r *Runner) seeThrough(ctx context.Context) error {
	w := r.rolloutObserver
	if _, waived := r.scenario.Waive[scenario.NoEarlyReady]; w == nil || w.truth != controllers.Progressing || r.step.Call.Err != nil || waived || !r.options.EndsAtFailure {
		return nil
	}
	// What happens from here on is no part of the step.
	made := r.step
	r.step, r.timeline.atRest = &record.Step{Step: made.Step, Waited: made.Waited}, w.look
	defer func() { r.step, r.timeline.atRest = made, nil }()
	r.begin(r.step)
	for _, each := range w.objects {
		r.touch(each)
	}
	for at, due := r.timeline.next(); w.truth == controllers.Progressing && due && at.Sub(w.began) <= time.Duration(made.Wait.Timeout); at, due = r.timeline.next() {
		if err := r.timeline.advance(ctx, at.Sub(r.timeline.Now())); err != nil {
			return err
		}
	}
	w.chart()
	return nil
}

func (w *rolloutObserver) look(ctx context.Context) error {
	now := w.timeline.Since(w.began)
	var states []controllers.State
	var reasons []string
	for i, each := range w.objects {
		truth, err := w.controllers.Truth(ctx, controllers.Ref(each.id))
		if gap, found := errors.AsType[*controllers.Gap](err); found && w.step.Wait.Deleted && len(gap.Field) > 0 {
			truth, err = controllers.Truth{State: controllers.Progressing, Reason: "exists"}, nil
		}
		if err != nil {
			return fmt.Errorf("finding the state of %s: %w", each.id, err)
		}
		if truth.Workload {
			w.sample(i, now, truth)
		}
		state := stateFor(truth.State, w.step.Wait.Deleted)
		switch {
		case w.step.Wait.Deleted:
		case truth.Finished != "" && each.record.Began != nil:
			// A Job that ended has ended, though its time to live then ran out during the wait.
			state, truth.State = truth.Finished, truth.Finished
		case state == controllers.Progressing && object.IsTerminating(each.record.Began):
			state, truth.State, truth.Reason = controllers.Failed, controllers.Failed, "it was being deleted when the wait began"
		}
		if state != controllers.Ready {
			reasons = append(reasons, blockerOf(each, truth).Reason)
		}
		states = append(states, state)
	}
	w.conclude(now, states)
	w.reason = strings.Join(reasons, "; ")
	return nil
}

// conclude takes the worst of the objects' states for that of the whole.
func (w *rolloutObserver) conclude(now time.Duration, states []controllers.State) {
	overall := controllers.Ready
	for _, state := range states {
		if state == controllers.Failed || overall == controllers.Ready {
			overall = state
		}
	}
	if overall != w.truth {
		w.truth, w.since = overall, now
	}
}

// stateFor narrows a state to ready, failed or progressing, as the wait means them.
func stateFor(state controllers.State, deleted bool) controllers.State {
	switch {
	case deleted && state == controllers.Absent:
		return controllers.Ready
	case deleted, state == controllers.Absent:
		return controllers.Progressing
	case state == controllers.Paused:
		return controllers.Failed
	}
	return state
}

func (w *rolloutObserver) sample(i int, now time.Duration, truth controllers.Truth) {
	rollout := &w.rollouts[i]
	rollout.Object = w.objects[i].id.String()
	sample := reports.Sample{Desired: truth.Desired, Total: truth.Total, Updated: truth.Updated, Ready: truth.Ready}
	if len(rollout.Samples) > 0 {
		last := rollout.Samples[len(rollout.Samples)-1]
		if sample.Seconds = last.Seconds; sample == last {
			return
		}
	}
	sample.Seconds = now.Seconds()
	rollout.Samples = append(rollout.Samples, sample)
}
