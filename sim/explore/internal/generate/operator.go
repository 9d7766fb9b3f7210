package generate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// KindName is a kind's name in a scenario.
func KindName(kind schema.GroupKind) string {
	if object.IsBuiltin(kind.Group) && kind.Kind != "Event" {
		return kind.Kind
	}
	return kind.Kind + "." + cmp.Or(kind.Group, "core")
}

// OperatorFaults are, by name, those that can befall one of an operator's writes.
func OperatorFaults() map[string]scenario.Fault {
	return map[string]scenario.Fault{
		"killed": {Kill: true}, "lost": {LoseReply: true}, "500": {Status: http.StatusInternalServerError}, "409": {Status: http.StatusConflict},
	}
}

// A life is a generated scenario of one of an operator's resources.
type life struct {
	*Generator
	dice     mutate.Dice
	own      *model
	spec     scenario.Content
	children []scenario.Ref
	steps    []scenario.Step
}

// FirstApply stores all of the manifests.
func (g *Generator) FirstApply() scenario.Scenario {
	apply := &scenario.Apply{}
	all := slices.Clone(g.crds)
	for _, m := range g.models {
		all = append(all, m.needs()...)
	}
	for _, needed := range all {
		if !slices.ContainsFunc(apply.Objects, func(each scenario.Content) bool { return content.Equal(each, needed.Object) }) {
			apply.Objects = append(apply.Objects, needed.Object)
		}
	}
	for _, m := range g.models {
		apply.Objects = append(apply.Objects, m.Object.Object)
	}
	return scenario.Scenario{Version: scenario.Version, Strategies: []scenario.Strategy{scenario.Reconcile}, Steps: []scenario.Step{{Apply: apply}}}
}

// Life is Draft for an operator on a manager, which makes the given children in the first apply.
func (g *Generator) Life(ctx context.Context, seed uint64, index int, children []scenario.Ref) (scenario.Scenario, error) {
	owns := slices.DeleteFunc(slices.Clone(g.models), func(m *model) bool { return m.Ref().GroupKind() != g.who.Reconciles })
	if len(owns) == 0 {
		return scenario.Scenario{}, fmt.Errorf("there is nothing to explore: give a %s and its CustomResourceDefinition in Manifests", g.who.Reconciles.Kind)
	}
	draft := g.FirstApply()
	l := &life{Generator: g, dice: mutate.NewDice(seed, index)}
	scn, err := scenario.New(scenario.Scenario{Version: draft.Version, Name: "kinds", Steps: []scenario.Step{{Apply: draft.Steps[0].Apply, Expect: &scenario.Expect{MayFail: true}}}})
	if err != nil {
		return draft, err
	}
	l.children = slices.DeleteFunc(slices.Clone(children), func(child scenario.Ref) bool {
		_, err := scn.Ref(Name(child, true))
		return err != nil
	})
	l.own = mutate.Pick(l.dice, owns...)
	l.spec, _ = l.own.Object.Object["spec"].(scenario.Content)
	const mostChanges = 4
	changes := l.dice.IntN(mostChanges + 1)
	alive := l.add(draft.Steps[0], changes == 0)
	for ; changes > 0 && alive; changes-- {
		step, err := l.change(ctx, changes == 1)
		if err != nil {
			return draft, err
		}
		alive = l.add(step, changes == 1)
	}
	draft.Steps = l.steps
	return draft, nil
}

// add always disturbs the last step, after which nothing can hide the harm. It says whether the resource is still there.
func (l *life) add(step scenario.Step, last bool) (alive bool) {
	deletes := step.Edit != nil && step.Edit.Delete != ""
	if step.Advance == nil && (last || l.dice.Chance(30)) {
		fault := l.fault()
		// The run with no fault deletes it in any case, so this must be a write that is sure to come.
		if last && len(l.steps) == 0 && len(l.children) > 0 && l.dice.Chance(25) {
			fault = scenario.Fault{Verb: "write", Skip: l.dice.IntN(len(l.children)), Before: []scenario.Edit{{Delete: Name(l.own.Ref(), true)}}}
		}
		fault.Optional = true
		l.steps = append(l.steps, scenario.Step{Fault: &fault})
	}
	l.steps = append(l.steps, step)
	return !deletes
}

func (l *life) fault() scenario.Fault {
	if l.dice.Chance(35) {
		kind := mutate.Pick(l.dice, append(slices.Clip(l.children), l.own.Ref())...).GroupKind()
		return scenario.Fault{Cache: KindName(kind), Lag: scenario.Duration(mutate.Pick(l.dice, time.Second, 5*time.Second)), Collapse: l.dice.Chance(40)}
	}
	faults := OperatorFaults()
	fault := faults[mutate.Pick(l.dice, append(slices.Sorted(maps.Keys(faults)), "killed")...)]
	// The first apply makes the most writes.
	if fault.Verb, fault.Skip = "write", l.dice.IntN(2); len(l.steps) == 0 {
		fault.Skip = l.dice.IntN(len(l.children) + 2)
	}
	return fault
}

func (l *life) change(ctx context.Context, last bool) (scenario.Step, error) {
	mark := func(of scenario.Ref) scenario.Step {
		return scenario.Step{Edit: &scenario.Edit{Manager: "bystander", Object: Name(of, true), Patch: scenario.Content{
			"metadata": scenario.Content{"annotations": scenario.Content{"bystander.example/seen": fmt.Sprint(len(l.steps))}},
		}}}
	}
	switch roll := l.dice.IntN(100); {
	case last && roll < 40:
		return scenario.Step{Edit: &scenario.Edit{Delete: Name(l.own.Ref(), true)}}, nil
	case roll < 10:
		return scenario.Step{Advance: new(scenario.Duration(10 * time.Minute))}, nil
	case roll < 55 && roll%2 == 0 && len(l.children) > 0:
		return mark(mutate.Pick(l.dice, l.children...)), nil
	}
	const tries = 20
	for range tries {
		spec, changed := l.dice.Mutate(l.spec, l.own.shape.Field("spec"), mutate.Pick(l.dice, mutate.Change, mutate.Change, mutate.Add, mutate.Drop))
		manifest := maps.Clone(l.own.Object.Object)
		manifest["spec"] = spec
		if !changed {
			continue
		}
		if valid, err := l.validator.accepts(ctx, manifest); err != nil || valid {
			l.spec = spec
			return scenario.Step{Apply: &scenario.Apply{Objects: []scenario.Content{manifest}}}, err
		}
	}
	return mark(l.own.Ref()), nil
}
