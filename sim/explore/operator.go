package explore

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore/internal/endstate"
	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// hasManager says whether the subject is an operator on a manager. No law says what its children
// should be, so it is held to itself: after any fault it must end where it does with none.
func (o Options) hasManager() bool { return o.Subject.Has(scenario.FeatureManager) }

// playCompared replays a testCase with no fault, and then with its faults and the expectation of the same end.
func (o Options) playCompared(ctx context.Context, p testCase) (caseRun, error) {
	p.compared = false
	faultFree := p
	faultFree.Steps = withoutFaults(o.leftOpen(p.Steps))
	first, end, err := o.endOf(ctx, faultFree)
	if err != nil || first.failure != nil || !slices.ContainsFunc(p.Steps, func(step scenario.Step) bool { return step.Fault != nil }) {
		return first.comparedAgain(), err
	}
	expecting := func(end endstate.State) (caseRun, error) {
		p.Steps = o.leftOpen(p.Steps)
		last := &p.Steps[len(p.Steps)-1]
		last.Expect = end.Expect(last.Expect)
		return o.play(ctx, p)
	}
	played, err := expecting(end)
	if err != nil || played.failure == nil {
		return played.comparedAgain(), err
	}
	// What differs between two fault-free runs is chosen at random, and what held need not be in the finding.
	_, again, err := o.endOf(ctx, faultFree)
	if err != nil {
		return caseRun{}, err
	}
	if played, err = expecting(end.Common(again)); err == nil && played.failure != nil {
		mismatches := played.results[len(played.results)-1].Steps[played.failure.step].Mismatches
		played, err = expecting(end.Common(again).Only(mismatches))
	}
	return played.comparedAgain(), err
}

func (p caseRun) comparedAgain() caseRun {
	p.compared = true
	return p
}

// withoutFaults makes a step of each edit that a fault would put in the middle of the next one.
func withoutFaults(steps []scenario.Step) (faultFree []scenario.Step) {
	var later []scenario.Step
	for _, step := range steps {
		if step.Fault == nil {
			if faultFree = append(faultFree, step); step.WakesOperator() {
				faultFree, later = append(faultFree, later...), nil
			}
			continue
		}
		for _, edit := range step.Fault.Before {
			later = append(later, scenario.Step{Edit: &edit, Expect: &scenario.Expect{MayFail: true}})
		}
	}
	return faultFree
}

func (o Options) endOf(ctx context.Context, p testCase) (played caseRun, end endstate.State, err error) {
	var readErr error
	kinds := []schema.GroupKind{o.Subject.Reconciles}
	p.inspect = func(ctx context.Context, seen replay.Inspection) {
		kinds = append(kinds, kindsMade(seen)...)
		if seen.Step == len(seen.Case.Scenario.Steps)-1 && seen.Cluster != nil {
			end, readErr = endstate.Read(ctx, seen.Cluster, seen.Case.Scenario, o.Subject.Reconciles, kinds)
		}
	}
	if played, err = o.play(ctx, p); err == nil {
		err = readErr
	}
	played.inspect = nil
	return played, end, err
}

// made lists the objects that the operator itself created in a step.
func made(seen replay.Inspection) (children []scenario.Ref) {
	for _, entry := range seen.Entries {
		if reply := entry.Reply(); reply != nil && entry.Code == http.StatusCreated && entry.Action.GetSubresource() == "" && !journal.IsDryRun(entry.Action) && reply.GetUID() != "" {
			if ref := (scenario.Manifest{Object: reply}).Ref(); !isUsers(entry) {
				children = append(children, ref)
			}
		}
	}
	return children
}

// isUsers says whether a request stores one of the step's manifests, which the operator's user does before it runs.
func isUsers(entry journal.Entry) bool {
	patch, isPatch := entry.Action.(clienttesting.PatchActionImpl)
	return isPatch && patch.PatchOptions.FieldManager == subject.UserManager
}

func kindsMade(seen replay.Inspection) (kinds []schema.GroupKind) {
	for _, child := range made(seen) {
		kinds = append(kinds, child.GroupKind())
	}
	return kinds
}

// operatorInjections has each fault at each of the operator's writes, and each cache held back.
func (o Options) operatorInjections(seen replay.Inspection) (injections []injection) {
	add := func(label string, fault scenario.Fault) {
		fault.Optional = true
		injections = append(injections, injection{seen.Step, fmt.Sprintf("step-%d-%s", seen.Step+1, label), fault})
	}
	writes, kinds := 0, map[string]bool{}
	for _, entry := range seen.Entries {
		if !journal.IsWrite(entry.Action) || journal.IsDryRun(entry.Action) || isUsers(entry) {
			continue
		}
		faults := generate.OperatorFaults()
		for _, each := range seen.Objects {
			if each.Ref.GroupKind() == o.Subject.Reconciles && each.After != nil && each.After.GetDeletionTimestamp() == nil {
				faults["deleted"] = scenario.Fault{Before: []scenario.Edit{{Delete: generate.Name(each.Ref, true)}}}
			}
		}
		writes++
		for _, name := range slices.Sorted(maps.Keys(faults)) {
			fault := faults[name]
			fault.Verb, fault.Skip = "write", writes-1
			add(fmt.Sprintf("write-%d-%s", writes, name), fault)
		}
	}
	for _, each := range seen.Objects {
		if _, err := seen.Case.Scenario.Kind(generate.KindName(each.Ref.GroupKind())); err == nil && writes > 0 && each.Ref.Kind != "CustomResourceDefinition" {
			kinds[generate.KindName(each.Ref.GroupKind())] = true
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		add("stale-"+kind, scenario.Fault{Cache: kind})
		add("collapsed-"+kind, scenario.Fault{Cache: kind, Collapse: true})
	}
	return injections
}

// tryOnOperator ends the scenario at the disturbed step, since a later one could hide what went wrong in it.
func (o Options) tryOnOperator(ctx context.Context, from survey, what injection) (trial, error) {
	var steps []scenario.Step
	for _, step := range from.Scenario.Steps[:what.step+1] {
		if step.Fault == nil {
			steps = append(steps, inPlace(step))
		}
	}
	steps = slices.Insert(steps, len(steps)-1, scenario.Step{Fault: &what.fault})
	tried, err := o.try(ctx, testCase{compared: true, Scenario: scenario.Scenario{
		Version: scenario.Version, Name: from.Scenario.Name + "-" + what.label, Tags: []string{"explored"},
		Strategies: []scenario.Strategy{scenario.Reconcile}, Needs: from.Scenario.Needs, Waive: from.Scenario.Waive, Steps: steps,
	}})
	if ran := tried.asGenerated.Steps; err == nil && tried.finding == nil && (len(ran) != len(steps) || !wasDisturbed(ran[len(ran)-1])) {
		tried.markUndisturbed()
	}
	return tried, err
}

// childrenOf finds what the operator makes of the generator's manifests, for generated scenarios to name.
func (o Options) childrenOf(ctx context.Context, first scenario.Scenario) (children []scenario.Ref, err error) {
	first.Name, first.Steps = "first-apply", o.leftOpen(first.Steps)
	played, err := o.play(ctx, testCase{Scenario: first, inspect: func(_ context.Context, seen replay.Inspection) {
		children = append(children, made(seen)...)
	}})
	if err == nil && played.results[0].Status == reports.Errored {
		err = fmt.Errorf("the first apply: %s", played.results[0].Reason)
	}
	return children, err
}
