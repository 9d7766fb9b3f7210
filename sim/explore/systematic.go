package explore

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
)

// Systematic replays each case, and then once more for each fault at each request that the subject made in it.
// The disturbed step may fail. It is then done again in peace, and must end as the scenario says.
// A case that does not pass as it stands is reported so, and is not disturbed.
func Systematic(ctx context.Context, cases []replay.Case, options Options) (Outcome, error) {
	if err := options.check(); err != nil {
		return Outcome{}, err
	}
	surveys := make([]survey, len(cases))
	surveying := Options{Parallel: options.Parallel}
	if _, err := surveying.tryAll(ctx, len(cases), func(ctx context.Context, i int) (trial, error) {
		surveys[i] = options.survey(ctx, cases[i])
		return trial{}, nil
	}); err != nil {
		return Outcome{}, err
	}
	var trials []func(context.Context) (trial, error)
	for _, each := range surveys {
		trials = append(trials, func(context.Context) (trial, error) {
			return trial{results: each.results, asGenerated: each.results[len(each.results)-1]}, nil
		})
		for _, injection := range each.injections {
			trials = append(trials, func(ctx context.Context) (trial, error) { return options.tryInjection(ctx, each, injection) })
		}
	}
	if ctx.Err() != nil {
		return Outcome{}, nil
	}
	return options.tryAll(ctx, len(trials), func(ctx context.Context, i int) (trial, error) { return trials[i](ctx) })
}

// A survey is an undisturbed replay, and the faults that there are to inject into it.
type survey struct {
	replay.Case
	results    []reports.Result
	injections []injection
	// checkLaws is false for a scenario that itself asks for what a law forbids.
	checkLaws bool
}

// An injection is one fault at one request of one step.
type injection struct {
	step  int
	label string
	fault scenario.Fault
}

func (o Options) survey(ctx context.Context, c replay.Case) survey {
	found, options := survey{Case: c, checkLaws: len(c.Scenario.Waive) == 0}, o.replayOptions()
	options.Laws, options.Inspect = true, func(_ context.Context, step replay.Inspection) {
		if step.Result.Backend == o.Backends[len(o.Backends)-1].Name() {
			found.checkLaws = found.checkLaws && step.Breach == nil
			inject := injectionsFor
			if o.hasManager() {
				inject = o.operatorInjections
			}
			found.injections = append(found.injections, inject(step)...)
		}
	}
	found.results = replay.Run(ctx, c, options)
	if slices.ContainsFunc(found.results, func(result reports.Result) bool { return result.Status != reports.Passed }) {
		found.injections = nil
	}
	return found
}

// mostRepeats is how many rounds of a poll are disturbed, beside the last.
const mostRepeats = 3

func injectionsFor(seen replay.Inspection) (injections []injection) {
	left, repeats := map[string]int{}, map[string]int{}
	poll := func(entry journal.Entry) string { return journal.Verb(entry.Action) + " " + entry.Path }
	for _, entry := range seen.Entries {
		left[poll(entry)]++
	}
	for i, entry := range seen.Entries {
		left[poll(entry)]--
		if repeats[poll(entry)]++; !journal.IsWrite(entry.Action) && repeats[poll(entry)] > mostRepeats && left[poll(entry)] > 0 {
			continue
		}
		faults := faultsFor(entry, seen)
		for _, name := range slices.Sorted(maps.Keys(faults)) {
			fault := faults[name]
			fault.Skip, fault.DryRuns, fault.Optional = i, true, true
			if fault.DropWatch {
				fault.Skip = 0
				for _, earlier := range seen.Entries[:i] {
					if earlier.Action.GetVerb() == "watch" {
						fault.Skip++
					}
				}
			}
			injections = append(injections, injection{seen.Step, fmt.Sprintf("step-%d-request-%d-%s", seen.Step+1, i+1, name), fault})
		}
	}
	return injections
}

// faultsFor lists, by name, the faults that can befall a request.
func faultsFor(entry journal.Entry, seen replay.Inspection) map[string]scenario.Fault {
	faults := map[string]scenario.Fault{
		"500": {Status: http.StatusInternalServerError}, "403": {Status: http.StatusForbidden},
		"429":  {Status: http.StatusTooManyRequests, RetryAfter: scenario.Duration(time.Second)},
		"lost": {LoseReply: true}, "slow": {Delay: scenario.Duration(5 * time.Second)}, "killed": {Kill: true},
	}
	if entry.Action.GetVerb() == "watch" {
		faults["dropped"] = scenario.Fault{DropWatch: true}
	}
	if !journal.IsWrite(entry.Action) {
		return faults
	}
	faults["409"] = scenario.Fault{Status: http.StatusConflict}
	for _, each := range seen.Objects {
		// Whether this is the object that the request is about matters little: any write in between is fair.
		if each.Before != nil && each.Ref.Name == journal.Name(entry.Action) && each.Before.GetDeletionTimestamp() == nil {
			if _, err := seen.Case.Scenario.Ref(generate.Name(each.Ref, true)); err == nil {
				faults["raced"] = scenario.Fault{Before: []scenario.Edit{{
					Manager: "bystander", Object: generate.Name(each.Ref, true),
					Patch: scenario.Content{"metadata": scenario.Content{"annotations": scenario.Content{"bystander.example/seen": "yes"}}},
				}}}
			}
		}
	}
	return faults
}

func (o Options) tryInjection(ctx context.Context, from survey, what injection) (trial, error) {
	if o.hasManager() {
		return o.tryOnOperator(ctx, from, what)
	}
	source := from.Scenario
	steps := make([]scenario.Step, len(source.Steps))
	for i, step := range source.Steps {
		steps[i] = inPlace(step)
	}
	// The new fault goes before the step's own, so that it is the first to see each request.
	first := what.step
	for i := what.step - 1; i >= 0 && steps[i].Apply == nil && steps[i].Wait == nil; i-- {
		if steps[i].Fault != nil {
			first, steps[i].Fault = i, new(*steps[i].Fault)
			steps[i].Fault.Optional = true
		}
	}
	target := steps[what.step]
	disturbed := slices.Concat(steps[:first], []scenario.Step{{Fault: &what.fault}}, steps[first:what.step], o.leftOpen([]scenario.Step{target}))
	at := len(disturbed) - 1
	switch {
	case target.Wait != nil:
	case first < what.step || dependsOnTiming(steps):
		// What the scenario expects rests on when things happen, which the fault has changed. The laws still hold.
		disturbed = append(disturbed, disturbed[at])
	default:
		for i, step := range steps[what.step:] {
			disturbed = append(disturbed, afterDisturbance(step, i == 0))
		}
	}
	disturbed = withFinalAdvance(disturbed)
	tried, err := o.try(ctx, testCase{checkLaws: from.checkLaws, authored: true, Scenario: scenario.Scenario{
		Version: scenario.Version, Name: fmt.Sprintf("%s-%s-%s", source.Name, from.Strategy, what.label), Tags: []string{"explored"},
		Strategies: []scenario.Strategy{from.Strategy}, Needs: source.Needs, Waive: source.Waive, Steps: disturbed,
	}})
	if err == nil && tried.finding == nil && (len(tried.asGenerated.Steps) != len(disturbed) || !wasDisturbed(tried.asGenerated.Steps[at])) {
		tried.markUndisturbed()
	}
	return tried, err
}

// inPlace writes a step's manifests into it, so that it needs no other file.
func inPlace(step scenario.Step) scenario.Step {
	if step.Apply != nil {
		apply := *step.Apply
		apply.Files, apply.Kustomize, apply.Overlay, apply.StrategicOverlay, apply.Without, apply.Objects = nil, "", nil, nil, nil, nil
		for _, manifest := range step.Apply.Manifests() {
			apply.Objects = append(apply.Objects, manifest.AsWritten().Object)
		}
		step.Apply = &apply
	}
	if given := step.Setup; given != nil {
		setup := scenario.Setup{Manager: given.Manager, ClientSide: given.ClientSide, Force: given.Force}
		for _, edit := range step.Edits() {
			setup.Objects = append(setup.Objects, edit.Apply)
		}
		step.Setup = &setup
	}
	return step
}

func dependsOnTiming(steps []scenario.Step) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool {
		return step.Pods != nil || step.Status != nil || step.Edit != nil && step.Edit.After != 0
	})
}

// afterDisturbance keeps what a step expects of the end state, and drops what depends on the way there:
// expressions, which may count generations, and, for the step that is done again, its outcomes, warnings and time.
func afterDisturbance(step scenario.Step, repeated bool) scenario.Step {
	if step.Expect == nil {
		return step
	}
	expect := *step.Expect
	expect.Objects = maps.Clone(expect.Objects)
	for name, object := range expect.Objects {
		if object.CEL = nil; object.Exists == nil {
			object.Exists = new(true)
		}
		expect.Objects[name] = object
	}
	if repeated {
		expect.Outcomes, expect.Warnings, expect.Elapsed = nil, nil, nil
	}
	if step.Expect = &expect; expect.IsEmpty() {
		step.Expect = nil
	}
	return step
}
