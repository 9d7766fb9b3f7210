package replay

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
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// lateAfter is how long after the truth a right verdict is still graded right.
const lateAfter = 30 * time.Second

// A witness follows what is really so during a wait.
type witness struct {
	*stage
	objects []id
	deleted bool
	began   time.Time

	truth  controllers.State
	reason string
	// since is when the truth became what it is.
	since    time.Duration
	rollouts []reports.Rollout
}

func (s *stage) wait(ctx context.Context, step *scenario.Wait) error {
	request := subject.WaitRequest{Timeout: time.Duration(step.Timeout), Deleted: step.Deleted, Rules: map[schema.GroupKind]scenario.Rule{}}
	w := &witness{stage: s, deleted: step.Deleted, began: s.timeline.Now()}
	for _, name := range step.Objects {
		ref := s.ref(name)
		object := s.world.identify(ref)
		target := subject.Target{Ref: object.ref(ref.Version)}
		if past := s.applied[object]; past != nil {
			target.UID, target.Manifest = past.uid, past.stored.DeepCopy()
		}
		w.objects, request.Objects = append(w.objects, object), append(request.Objects, target)
	}
	for name, rule := range step.Rules {
		kind, _ := s.Scenario.Kind(name)
		request.Rules[kind.GroupKind()] = rule
	}
	w.rollouts = make([]reports.Rollout, len(w.objects))
	if err := w.look(ctx); err != nil {
		return err
	}
	s.timeline.atRest = w.look
	defer func() { s.timeline.atRest = nil }()

	waiter := call{timeout: request.Timeout, run: func(ctx context.Context, cluster subject.Cluster) error {
		own := request
		own.Cluster = cluster
		return s.options.Subject.Waiter.Wait(ctx, own)
	}}
	var paced *pacer
	if !s.options.Subject.Has(scenario.FeatureElapsed) {
		paced = newPacer(ctx, w, request.Timeout)
		waiter, s.current.afterStrike = paced.pace(ctx, waiter), paced.show
	}
	given, answered, err := s.callSubject(ctx, waiter)
	s.recordRequests(given.entries)
	if !answered {
		return err
	}
	s.disarm()
	if paced != nil {
		paced.discount(given)
	}
	w.judge(given)
	if err := s.settle(ctx); err != nil {
		return err
	}
	w.checkGrounds(given, request.Objects)
	for _, object := range sortedIDs(s.current.written) {
		for _, mismatch := range s.damageTo(object) {
			mismatch.Check, mismatch.Expected = "subject", mismatch.Expected+", since a wait only reads"
			s.report(mismatch)
		}
	}
	s.expectObjects()
	return w.seeThrough(ctx, request.Timeout)
}

// checkGrounds keeps a waiter that is merely broken from meeting an expected failure or timeout.
func (w *witness) checkGrounds(given answer, targets []subject.Target) {
	record := w.current.record.Wait
	if given.word == nil || len(w.current.record.Mismatches) > 0 {
		return
	}
	ungrounded := func(expected string) {
		w.report(reports.Mismatch{Check: "verdict", Line: w.lineOf("verdict"), Expected: expected, Actual: record.Verdict + ": " + record.Reason})
	}
	if !slices.ContainsFunc(w.objects, func(object id) bool { return w.askedAbout(given.entries, object) }) {
		ungrounded("a verdict from a waiter that has read the objects")
		return
	}
	if record.Grade != "false-alarm" || len(w.expectation().Verdict) > 1 || len(w.current.Wait.Rules) > 0 {
		return
	}
	// The truth is the whole story only of a workload that is still the one applied.
	for i, object := range w.objects {
		live := w.world.objects[object]
		if w.rollouts[i].Object == "" || live == nil || live.GetDeletionTimestamp() != nil || targets[i].UID != "" && targets[i].UID != live.GetUID() {
			return
		}
	}
	ungrounded("failed only once the rollout has, but it is " + record.Truth)
}

// seeThrough lets a rollout that was called ready too early run on, so that the
// report can show by how much. It does so only if nobody will look at the cluster again.
func (w *witness) seeThrough(ctx context.Context, timeout time.Duration) error {
	record := w.current.record.Wait
	if record.Grade != "early" || !w.enforces(scenario.NoEarlyReady) || w.options.KeepGoing || w.options.Inspect != nil {
		return nil
	}
	for w.truth == controllers.Progressing {
		at, due := w.timeline.next()
		if !due || at.Sub(w.began) > timeout {
			break
		}
		if err := w.timeline.advance(ctx, at.Sub(w.timeline.Now())); err != nil {
			return err
		}
	}
	w.chart(record)
	return nil
}

func (w *witness) chart(record *reports.Wait) {
	if w.truth != controllers.Progressing {
		record.TruthSeconds = new(w.since.Seconds())
	}
	record.Rollouts = nil
	for _, rollout := range w.rollouts {
		if rollout.Object != "" {
			record.Rollouts = append(record.Rollouts, rollout)
		}
	}
}

func (w *witness) look(ctx context.Context) error {
	now := w.timeline.Since(w.began)
	overall := controllers.Ready
	var reasons []string
	for i, object := range w.objects {
		truth, err := w.controllers.Truth(ctx, controllers.Ref(object))
		if err != nil {
			return fmt.Errorf("finding the state of %s: %w", object, err)
		}
		if truth.Workload {
			w.sample(i, now, truth)
		}
		state := stateFor(truth.State, w.deleted)
		if found := w.current.began[object]; !w.deleted && state == controllers.Progressing && found != nil && found.GetDeletionTimestamp() != nil {
			state, truth.State, truth.Reason = controllers.Failed, controllers.Failed, "it was being deleted when the wait began"
		}
		if state != controllers.Ready {
			reasons = append(reasons, fmt.Sprintf("%s is %s", object, strings.TrimSuffix(string(truth.State)+": "+truth.Reason, ": ")))
		}
		if state == controllers.Failed || overall == controllers.Ready {
			overall = state
		}
	}
	if overall != w.truth {
		w.truth, w.since = overall, now
	}
	w.reason = strings.Join(reasons, "; ")
	return nil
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

func (w *witness) sample(i int, now time.Duration, truth controllers.Truth) {
	rollout := &w.rollouts[i]
	rollout.Object = w.objects[i].String()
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

func (w *witness) judge(given answer) {
	verdict := verdictOf(given.word)
	record := &reports.Wait{
		Verdict: string(verdict), Seconds: given.elapsed.Seconds(), Truth: string(w.truth),
		Grade: gradeOf(verdict, w.truth, given.elapsed-w.since),
	}
	if given.word != nil {
		record.Reason = given.word.Error()
	}
	w.chart(record)
	w.current.record.Wait = record

	var expected []string
	for _, allowed := range w.expectation().Verdict {
		expected = append(expected, string(allowed))
	}
	if len(expected) == 0 {
		expected = []string{string(scenario.VerdictReady)}
	}
	if !slices.Contains(expected, string(verdict)) {
		actual := fmt.Sprintf("%s after %s", verdict, scenario.Duration(given.elapsed))
		if record.Reason != "" {
			actual += ": " + record.Reason
		}
		w.report(reports.Mismatch{Check: "verdict", Line: w.lineOf("verdict"), Expected: strings.Join(expected, " or "), Actual: actual})
	}
	if record.Grade == "early" {
		w.violate(scenario.NoEarlyReady, reports.Mismatch{
			Expected: "no ready verdict while " + w.reason, Actual: "ready after " + scenario.Duration(given.elapsed).String(),
		})
	}
	// Giving up at once would otherwise meet every expected timeout.
	if timeout := time.Duration(w.current.Wait.Timeout); verdict == scenario.VerdictTimeout && given.elapsed < timeout-min(timeout/2, overtime) {
		w.report(reports.Mismatch{
			Check: "verdict", Line: w.lineOf("verdict"),
			Expected: "no timeout before " + w.current.Wait.Timeout.String(), Actual: "timeout after " + scenario.Duration(given.elapsed).String(),
		})
	}
	w.expectExplanation(given)
}

func verdictOf(word error) scenario.Verdict {
	switch {
	case word == nil:
		return scenario.VerdictReady
	case errors.Is(word, subject.ErrTimeout), errors.Is(word, context.DeadlineExceeded):
		return scenario.VerdictTimeout
	}
	return scenario.VerdictFailed
}

// gradeOf sets a verdict against the truth, which had stood for the given time.
func gradeOf(verdict scenario.Verdict, truth controllers.State, stood time.Duration) string {
	switch {
	case verdict == scenario.VerdictReady && truth != controllers.Ready:
		return "early"
	case verdict == scenario.VerdictFailed && truth != controllers.Failed:
		return "false-alarm"
	case verdict == scenario.VerdictTimeout && truth == controllers.Ready:
		return "hung"
	case verdict == scenario.VerdictTimeout && truth == controllers.Failed:
		return "blind"
	case verdict != scenario.VerdictTimeout && stood > lateAfter:
		return "late"
	}
	return "right"
}
