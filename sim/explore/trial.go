package explore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore/internal/shrink"
	"github.com/applysim/applysim/sim/explore/internal/threeway"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
)

// A testCase is a scenario that is still a draft. It has one strategy, and its manifests in place.
type testCase struct {
	scenario.Scenario
	// checkLaws has the laws judge the steps, beside the invariants.
	checkLaws bool
	// authored says that someone wrote the expectations, which then hold only for these very steps.
	authored bool
	// compared has an operator's run held to the end of the same run with no fault.
	compared bool
	// inspect, if set, sees each step on the last backend.
	inspect func(context.Context, replay.Inspection)
}

// A trial is all that came of one testCase.
type trial struct {
	results []reports.Result
	// asGenerated is the authority's result before any shrinking.
	asGenerated reports.Result
	finding     *Finding
}

// A caseRun is one replay of a testCase.
type caseRun struct {
	testCase
	results []reports.Result
	// failure is nil if all held.
	failure *failure
}

// A failure is the first thing that went wrong.
type failure struct {
	step  int
	check string
	// signature is equal for two failures of the same sort.
	signature string
	// breach is set if no replay would show the failure until the step expects what the law does.
	breach *judge.Breach
}

var anyVerdict = scenario.Verdicts{scenario.VerdictReady, scenario.VerdictFailed, scenario.VerdictTimeout}

// leftOpen lets each step end in any way, except that a merge must give the one lawful result. A merge that has none is dropped.
func (o Options) leftOpen(steps []scenario.Step) (open []scenario.Step) {
	for _, step := range steps {
		switch step.Expect = nil; {
		case step.Apply != nil && o.Subject.Applier != nil, step.Edit != nil && step.Edit.After == 0:
			step.Expect = &scenario.Expect{MayFail: true}
		case step.Wait != nil:
			step.Expect = &scenario.Expect{Verdict: anyVerdict}
		case step.Merge != nil:
			if step.Expect = threeway.Expect(step.Merge); step.Expect == nil {
				continue
			}
		}
		open = append(open, step)
	}
	return open
}

func (o Options) try(ctx context.Context, p testCase) (trial, error) {
	first, err := o.play(ctx, p)
	if err != nil {
		return trial{}, fmt.Errorf("%s: %w", p.Name, err)
	}
	tried := trial{results: first.results, asGenerated: first.results[len(first.results)-1]}
	if first.failure == nil || ctx.Err() != nil {
		for i := range tried.results {
			// That a subject declines a scenario which nobody asked for is no pass, and no failure.
			tried.results[i].Optional = tried.results[i].Status == reports.Unsupported
			tried.results[i].File = ""
		}
		return tried, nil
	}
	tried.results, tried.finding, err = o.publish(ctx, o.shrunk(ctx, first), len(first.Steps))
	return tried, err
}

func (t trial) markUndisturbed() {
	for i := range t.results {
		t.results[i].Status, t.results[i].Optional = reports.Unsupported, true
		t.results[i].Reason = "the fault could not be injected: the request did not come, or its object was gone"
	}
}

func (o Options) replayOptions() replay.Options {
	return replay.Options{Subject: o.Subject, Backends: o.Backends, StepTimeout: o.StepTimeout}
}

// play replays a testCase. An error means that it is no scenario or that there is no cluster.
func (o Options) play(ctx context.Context, p testCase) (caseRun, error) {
	if p.compared {
		return o.playCompared(ctx, p)
	}
	p.Steps = withFinalAdvance(p.Steps)
	scn, err := scenario.New(p.Scenario)
	if err != nil {
		return caseRun{}, err
	}
	var broken *failure
	options := o.replayOptions()
	if options.Laws = p.checkLaws; p.checkLaws || p.inspect != nil {
		options.Inspect = func(ctx context.Context, seen replay.Inspection) {
			if seen.Result.Backend != o.Backends[len(o.Backends)-1].Name() {
				return
			}
			if breach := seen.Breach; broken == nil && breach != nil {
				broken = &failure{step: seen.Step, check: breach.Law, signature: breach.Law, breach: breach}
			}
			if p.inspect != nil {
				p.inspect(ctx, seen)
			}
		}
	}
	played := caseRun{testCase: p, results: replay.Run(ctx, replay.Cases(scn)[0], options)}
	for _, result := range played.results {
		// No scenario is the cause of this, and the next would fare no better.
		if result.Status == reports.Errored && strings.HasPrefix(result.Reason, "starting a cluster") {
			return caseRun{}, errors.New(result.Reason)
		}
	}
	played.failure = firstFailure(played.results)
	if broken != nil && (played.failure == nil || broken.step < played.failure.step) {
		played.failure = broken
	}
	if played.failure != nil && played.failure.check == refusedMidStepEdit {
		if at := lastMidStepEdit(scn, played.results, played.failure.step); at >= 0 {
			p.Steps = slices.Concat(p.Steps[:at], p.Steps[at+1:])
			return o.play(ctx, p)
		}
	}
	return played, nil
}

// withFinalAdvance lets the clock run on at the end, so that no delayed edit is left undone, which would fail the scenario.
func withFinalAdvance(steps []scenario.Step) []scenario.Step {
	var due scenario.Duration
	for _, step := range steps {
		for _, edit := range step.Edits() {
			due = max(due, edit.After)
		}
		if step.Advance != nil {
			due -= *step.Advance
		}
	}
	if due <= 0 {
		return steps
	}
	return append(slices.Clip(steps), scenario.Step{Advance: &due})
}

// refusedMidStepEdit is replay's check that an edit in the middle of another step succeeds.
// The generator cannot know that it will, and the subject is not to blame if it does not.
const refusedMidStepEdit = judge.CheckEdit

// lastMidStepEdit finds the step that arranged the refused edit.
func lastMidStepEdit(scn *scenario.Scenario, results []reports.Result, failed int) int {
	for i, step := range slices.Backward(scn.Steps[:failed+1]) {
		for _, edit := range step.Edits() {
			refused := func(result reports.Result) bool {
				return slices.ContainsFunc(result.Steps[failed].Mismatches, func(m reports.Mismatch) bool {
					return m.Check == refusedMidStepEdit && strings.HasSuffix(m.Object, "/"+edit.Target().Name)
				})
			}
			if (step.Fault != nil || edit.After != 0) && slices.ContainsFunc(results, refused) {
				return i
			}
		}
	}
	return -1
}

func firstFailure(results []reports.Result) (first *failure) {
	for _, result := range results {
		i := slices.IndexFunc(result.Steps, func(step reports.Step) bool { return step.Status == reports.Failed || step.Status == reports.Errored })
		switch {
		case i < 0 || first != nil && first.step <= i:
		case result.Steps[i].Status == reports.Errored:
			first = &failure{step: i, check: "harness", signature: "harness " + result.Steps[i].Verb}
		default:
			primary := primaryMismatch(result.Steps[i].Mismatches)
			kind, _, _ := strings.Cut(primary.Object, "/")
			first = &failure{step: i, check: primary.Check, signature: fmt.Sprint(primary.Check, " ", kind, " ", lastField(primary.Path))}
		}
	}
	return first
}

// primaryMismatch prefers a refused edit, which voids the step, and then an invariant, which tends to be the cause of the rest.
func primaryMismatch(mismatches []reports.Mismatch) reports.Mismatch {
	for _, checks := range [][]string{{refusedMidStepEdit}, scenario.Invariant("").Choices()} {
		if i := slices.IndexFunc(mismatches, func(m reports.Mismatch) bool { return slices.Contains(checks, m.Check) }); i >= 0 {
			return mismatches[i]
		}
	}
	return mismatches[0]
}

// lastField is as much of a path as stays the same while the object around it shrinks.
func lastField(path string) string {
	path = content.Skeleton(path)
	return path[strings.LastIndex(path, ".")+1:]
}

// shrunk returns the smallest caseRun that it finds to fail in the same way.
func (o Options) shrunk(ctx context.Context, best caseRun) caseRun {
	signature := best.failure.signature
	fails := func(steps []scenario.Step, authored bool) bool {
		candidate := best.testCase
		if candidate.Steps, candidate.authored = steps, authored; !authored {
			candidate.Steps = o.leftOpen(steps)
		}
		if ctx.Err() != nil {
			return false
		}
		played, err := o.play(ctx, candidate)
		if err != nil || played.failure == nil || played.failure.signature != signature {
			return false
		}
		best = played
		return true
	}
	if last := best.failure.step + 1; last < len(best.Steps) {
		fails(best.Steps[:last], best.authored)
	}
	// Steps can be taken from under someone's expectations only if the failure does not rest on those.
	if o.Shrinks > 0 && (!best.authored || fails(best.Steps, false)) {
		cut := shrink.Steps
		if best.compared {
			cut = shrink.WholeSteps
		}
		cut(best.Steps, o.Shrinks, func(steps []scenario.Step) bool { return fails(steps, false) })
	}
	return best
}

// publish writes a failure out, and replays the very text, so that the results are those that "applysim run" gives.
func (o Options) publish(ctx context.Context, failed caseRun, stepsBefore int) ([]reports.Result, *Finding, error) {
	draft := failed.Scenario
	draft.About = fmt.Sprintf("Found by exploring: %s fails the check %q.", o.Subject.Name, failed.failure.check)
	if breach := failed.failure.breach; breach != nil {
		draft.Steps = withFinalAdvance(slices.Clone(draft.Steps[:failed.failure.step+1]))
		draft.Steps[failed.failure.step].Expect = &breach.Expect
		draft.About, draft.Needs = breach.Says, slices.Compact(slices.Sorted(slices.Values(slices.Concat(draft.Needs, breach.Needs))))
	}
	text, err := render(draft)
	if err != nil {
		return nil, nil, err
	}
	finding := &Finding{
		File: filepath.Join(o.Folder, fileName(draft.Name)), Text: text, Check: failed.failure.check,
		Steps: len(draft.Steps), StepsBefore: stepsBefore,
	}
	scn, err := scenario.Parse(finding.File, text)
	if err != nil {
		return nil, nil, fmt.Errorf("writing down the failure of %s: %w", draft.Name, err)
	}
	results := replay.Run(ctx, replay.Cases(scn)[0], o.replayOptions())
	if firstFailure(results) != nil {
		return results, finding, nil
	}
	// Something went wrong once, so this is no pass.
	const flaky = "the failure did not happen again when its file was replayed"
	results = failed.results
	for i := range results {
		results[i].About, results[i].File = draft.About+" But "+flaky+".", finding.File
		if failed.failure.breach != nil {
			step := &results[i].Steps[failed.failure.step]
			results[i].Status, step.Status = reports.Failed, reports.Failed
			step.Mismatches = append(step.Mismatches, reports.Mismatch{Check: failed.failure.check, Expected: draft.About, Actual: "broken once; " + flaky})
		}
	}
	return results, finding, nil
}
