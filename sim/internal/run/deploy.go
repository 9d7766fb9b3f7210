package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// timeToRecover is how long the last good release gets to be ready again after a rollback.
const timeToRecover = time.Hour

// A deploy follows the objects' actual state during an apply whose subject promises to wait, or to roll back.
type deploy struct {
	rolloutObserver
	blockers []record.Blocker
	// gap is why the readiness of some object is not known.
	gap error
	// nearest is the fewest values by which each object has differed from its manifest.
	nearest map[*tracked]int
	// renewed are the workloads whose pod template the subject has changed.
	renewed map[*tracked]bool
	// takenBack are the objects that it has since moved away from their manifests, and gaveUp what was not ready before that.
	takenBack map[*tracked]bool
	gaveUp    record.Deploy
}

// beginDeploy returns nil for any other apply.
func (r *Runner) beginDeploy(ctx context.Context) (*deploy, error) {
	if who := r.options.Subject; r.step.Apply.DryRun || !who.Has(scenario.FeatureApplyWaits) && !who.Has(scenario.FeatureRollsBack) {
		return nil, nil
	}
	d := &deploy{rolloutObserver: rolloutObserver{Runner: r, began: r.timeline.Now()}, nearest: map[*tracked]int{}, renewed: map[*tracked]bool{}, takenBack: map[*tracked]bool{}}
	for _, each := range r.touched {
		if each.record.Manifest != nil {
			d.objects, d.nearest[each] = append(d.objects, each), d.distance(ctx, each)
		}
	}
	d.rollouts = make([]reports.Rollout, len(d.objects))
	r.timeline.atRest, r.afterWrite = d.look, d.noteWrite
	return d, d.look(ctx)
}

func (d *deploy) distance(ctx context.Context, each *tracked) int {
	if object.IsGoneOrGoing(each.live) {
		return math.MaxInt
	}
	schema, _ := d.schemaOf(ctx, each.live.GroupVersionKind())
	return len(content.Unstored(content.Asked(each.record.Manifest), each.live.Object, schema.Root()))
}

// noteWrite comes before the controllers act on the write. The pods of a workload that is rolled back behave as that release's did.
func (d *deploy) noteWrite(ctx context.Context, each *tracked) {
	if each.record.Manifest == nil {
		return
	}
	// A release that only drops a field is no further from its manifest once it is undone.
	asBefore := content.Equal(podTemplateOf(each.record.Began), podTemplateOf(each.live))
	d.renewed[each] = d.renewed[each] || !asBefore
	if distance := d.distance(ctx, each); distance <= d.nearest[each] && (!asBefore || !d.renewed[each]) {
		d.nearest[each] = distance
		d.forgive(each)
		return
	}
	if len(d.takenBack) == 0 || len(d.gaveUp.Blockers) == 0 {
		d.gaveUp = d.now()
	}
	if d.takenBack[each] = true; each.history.Good != nil && d.options.Subject.Has(scenario.FeatureRollsBack) {
		d.controllers.SetPods(controllers.Ref(each.id), each.goodPods)
	}
}

func podTemplateOf(workload *unstructured.Unstructured) any {
	if workload == nil {
		return nil
	}
	return object.PathOf("spec", "template").In(workload.Object)
}

func (d *deploy) forgive(each *tracked) {
	if d.takenBack[each] {
		d.controllers.SetPods(controllers.Ref(each.id), each.pods)
		delete(d.takenBack, each)
	}
}

// truthOf counts a Job that has ended as ended, though it has since been collected.
func (d *deploy) truthOf(ctx context.Context, each *tracked) (controllers.Truth, error) {
	truth, err := d.controllers.Truth(ctx, controllers.Ref(each.id))
	if _, unknown := errors.AsType[*controllers.Gap](err); unknown {
		d.gap = err
		return controllers.Truth{State: controllers.Ready}, nil
	}
	if truth.Finished != "" && len(each.record.Writes) > 0 {
		truth.State = truth.Finished
	}
	return truth, err
}

func (d *deploy) look(ctx context.Context) error {
	now := d.timeline.Since(d.began)
	var states []controllers.State
	d.blockers, d.gap = nil, nil
	for i, each := range d.objects {
		truth, err := d.truthOf(ctx, each)
		if err != nil {
			return fmt.Errorf("finding the state of %s: %w", each.id, err)
		}
		if truth.Workload {
			d.sample(i, now, truth)
		}
		state := stateFor(truth.State, false)
		if state != controllers.Ready && truth.State != controllers.Absent {
			d.blockers = append(d.blockers, blockerOf(each, truth))
		}
		states = append(states, state)
	}
	d.conclude(now, states)
	return nil
}

func blockerOf(each *tracked, truth controllers.Truth) record.Blocker {
	return record.Blocker{Object: each.id, Reason: fmt.Sprintf("%s is %s", each.id, strings.TrimSuffix(string(truth.State)+": "+truth.Reason, ": "))}
}

func (d *deploy) awaited() string {
	var reasons []string
	for _, each := range d.blockers {
		reasons = append(reasons, each.Reason)
	}
	return strings.Join(reasons, "; ")
}

func (d *deploy) now() record.Deploy {
	now := record.Deploy{Wait: record.Wait{Truth: d.truth, Reason: d.awaited(), Since: d.since}, Blockers: d.blockers, Answered: d.timeline.Since(d.began)}
	if d.truth != controllers.Progressing {
		now.Decided = new(d.since)
	}
	return now
}

// finish records the truth at the moment of the subject's verdict, which is before it began to roll back if it did.
func (d *deploy) finish(ctx context.Context) error {
	made, call := d.now(), d.step.Call
	undone := slices.ContainsFunc(d.objects, func(each *tracked) bool { return d.takenBack[each] && !object.RunsOnce(each.id) })
	if len(d.gaveUp.Blockers) > 0 && (undone || call.Err != nil && len(d.takenBack) > 0) {
		made = d.gaveUp
		made.RolledBack = true
	}
	made.Rollouts, d.step.Deployed = slices.Clone(d.rollouts), &made
	switch rollsBack := d.options.Subject.Has(scenario.FeatureRollsBack); {
	case call.Misconduct != "":
	case d.gap != nil && len(made.Blockers) == 0 && d.options.Subject.Has(scenario.FeatureApplyWaits):
		return d.gap
	case call.GivenUpOn && rollsBack:
		return UnsupportedError{fmt.Errorf("applysim cannot see the timeout of %s, so what it does after timing out was not checked", d.options.Subject.Name)}
	case call.Err != nil && rollsBack:
		return d.awaitRecovery(ctx)
	case call.Err == nil:
		for _, each := range d.objects {
			each.goodPods = each.pods
		}
	}
	return nil
}

// awaitRecovery lets the workloads that were rolled back come to rest, and records those that do not get ready.
func (d *deploy) awaitRecovery(ctx context.Context) error {
	made, limit := d.step.Deployed, d.timeline.Now().Add(timeToRecover)
	for {
		made.Down = nil
		for _, each := range d.objects {
			if !d.takenBack[each] || each.history.Good == nil {
				continue
			}
			if truth, err := d.truthOf(ctx, each); err != nil {
				return err
			} else if truth.Workload && truth.State != controllers.Ready && !object.RunsOnce(each.id) {
				made.Down = append(made.Down, blockerOf(each, truth))
			}
		}
		at, due := d.timeline.next()
		if len(made.Down) == 0 || !due || at.After(limit) {
			return nil
		}
		if err := d.timeline.advance(ctx, at.Sub(d.timeline.Now())); err != nil {
			return err
		}
	}
}

func (d *deploy) close() {
	d.timeline.atRest, d.afterWrite = nil, nil
	for _, each := range d.objects {
		d.forgive(each)
	}
}
