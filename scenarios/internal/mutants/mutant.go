package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A mutant is the built-in subject, handed something else than the step asks for. It has one of the two functions.
type mutant struct {
	name  string
	apply func(objects []*unstructured.Unstructured) []*unstructured.Unstructured
	wait  func(ctx context.Context, request subject.WaitRequest, sound subject.Waiter) error
}

func (m mutant) subject() subject.Subject {
	sound := subject.Builtin()
	mutated := sound
	if m.wait != nil {
		mutated.Waiter = subject.WaiterFunc(func(ctx context.Context, request subject.WaitRequest) error {
			return m.wait(ctx, request, sound.Waiter)
		})
		return mutated
	}
	mutated.Applier = subject.ApplierFunc(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		request.Objects = m.apply(request.Objects)
		// Like a command, it makes no claims that could give it away.
		_, err := sound.Applier.Apply(ctx, request)
		return nil, err
	})
	return mutated
}

// affects is false for a scenario in which the mutant would be the sound subject, which need not be replayed.
func (m mutant) affects(scn *scenario.Scenario) bool {
	return slices.ContainsFunc(scn.Steps, func(step scenario.Step) bool {
		if m.wait != nil || step.Apply == nil {
			return m.wait != nil && step.Wait != nil
		}
		var objects []*unstructured.Unstructured
		for _, manifest := range step.Apply.Manifests() {
			objects = append(objects, manifest.Object)
		}
		return !reflect.DeepEqual(objects, m.apply(objects))
	})
}

// editing changes a field in each struct that can have it. The edit gets nil for a field that is not set, and returns nil to remove it.
func (g *generator) editing(verb string, at site, edit func(old any) any) mutant {
	return mutant{name: verb + " " + at.String(), apply: func(objects []*unstructured.Unstructured) (edited []*unstructured.Unstructured) {
		for _, object := range objects {
			content := object.Object
			if of := g.types[object.GroupVersionKind()]; of != nil {
				structs := append([]apischema.Node{{Type: of, Value: content}}, slices.Collect(of.Nodes(content))...)
				for _, node := range slices.Backward(structs) {
					path := node.Path.Child(at.field.Name)
					if node.Type.Field(at.field.Name) == at.field && at.matches(of, path) {
						content = tree.With(content, path, edit(tree.Get(content, path)))
					}
				}
			}
			edited = append(edited, &unstructured.Unstructured{Object: content})
		}
		return edited
	}}
}

func (g *generator) drop() mutant { return g.editing("drop", g.site(), func(any) any { return nil }) }

// alter puts in another value that the field has somewhere in the catalogue, since the server is likely to accept that.
func (g *generator) alter() mutant {
	at := g.site()
	known := g.valuesOf(at.field)
	return g.editing("alter", at, func(old any) any {
		other := slices.IndexFunc(known, func(value any) bool { return !reflect.DeepEqual(value, old) })
		switch {
		case old == nil:
			return nil
		case other >= 0:
			return known[other]
		}
		return changed(old)
	})
}

// add passes over what no valid manifest lacks: the fields that the schema requires, and the metadata that holds its name.
func (g *generator) add() mutant {
	at := g.site()
	for at.field.Required || slices.ContainsFunc(g.kinds, func(kind apischema.Kind) bool { return kind.Type.Field("metadata") == at.field }) {
		at = g.site()
	}
	known := slices.DeleteFunc(g.valuesOf(at.field), tree.IsZero)
	return g.editing("add", at, func(old any) any {
		if old == nil && len(known) > 0 {
			return known[0]
		}
		return old
	})
}

func changed(value any) any {
	switch value := value.(type) {
	case string:
		return value + "1"
	case int64:
		return value + 1
	case float64:
		return value + 1
	case bool:
		return !value
	}
	if steps := tree.Steps(value); len(steps) > 0 {
		first := tree.Path{"", steps[0]}
		return tree.With(tree.Object{"": value}, first, changed(tree.Get(value, first[1:])))[""]
	}
	return nil
}

// largestSet is the "several hundred" objects, and largestWait the "dozens", that a subject is meant to be tried on.
const largestSet, largestWait = 300, 24

func (g *generator) skip() mutant {
	position, kind := g.IntN(largestSet), g.kinds[g.IntN(len(g.kinds))]
	name, skipped := fmt.Sprint("skip object number ", position+1), func(i int, _ *unstructured.Unstructured) bool { return i == position }
	if g.IntN(2) == 0 {
		name = "skip each " + kind.GroupKind().String()
		skipped = func(_ int, object *unstructured.Unstructured) bool {
			return object.GroupVersionKind() == kind.GroupVersionKind
		}
	}
	return mutant{name: name, apply: func(objects []*unstructured.Unstructured) (kept []*unstructured.Unstructured) {
		for i, object := range objects {
			if !skipped(i, object) {
				kept = append(kept, object)
			}
		}
		return kept
	}}
}

// shorten waits for fewer objects, or takes a wait that has lasted some time for a success.
func (g *generator) shorten() mutant {
	count, patience, way, deleted := 1+g.IntN(largestWait), time.Duration(1+g.IntN(300))*time.Second, g.IntN(3), g.IntN(2) == 0
	name := []string{fmt.Sprint("the first ", count), fmt.Sprint("the last ", count), fmt.Sprint("at most ", patience)}[way]
	name = map[bool]string{false: "wait for rollouts: ", true: "wait for deletions: "}[deleted] + name
	return mutant{name: name, wait: func(ctx context.Context, request subject.WaitRequest, sound subject.Waiter) error {
		switch all := request.Objects; {
		case request.Deleted != deleted:
		case way == 0:
			request.Objects = all[:min(count, len(all))]
		case way == 1:
			request.Objects = all[max(len(all)-count, 0):]
		case patience < request.Timeout:
			request.Timeout = patience
			if err := sound.Wait(ctx, request); !errors.Is(err, subject.ErrTimeout) {
				return err
			}
			return nil
		}
		return sound.Wait(ctx, request)
	}}
}
