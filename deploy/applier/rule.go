package applier

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// A Rule adjusts an update of one child. next is what the strategy makes of live
// and desired, and is what will be stored. The other two are copies. A rule may run
// several times for one object, and does not run when the object is created.
type Rule func(next, live, desired *unstructured.Unstructured) error

// builtinRules keep a workload's size when the operator has no opinion on it.
var builtinRules = map[schema.GroupKind][]Rule{
	kinds.Deployment:  {keepReplicas},
	kinds.StatefulSet: {keepReplicas},
}

func keepReplicas(next, live, _ *object) error {
	carry(next, live, "spec", "replicas")
	return nil
}

// Overwrite makes the field at a path exactly as desired, discarding what
// others have added to it.
func Overwrite(path ...string) Rule {
	return func(next, _, desired *unstructured.Unstructured) error { return copyField(next, desired, path) }
}

// Preserve leaves the field at a path as it is in the cluster, so that the
// desired value counts only when the object is created.
func Preserve(path ...string) Rule {
	return func(next, live, _ *unstructured.Unstructured) error { return copyField(next, live, path) }
}

func copyField(to, from *object, path []string) error {
	if len(path) == 0 {
		return errors.New("the path is empty")
	}
	if value := at(from.Object, path...); value != nil {
		put(to.Object, value, path...)
	} else {
		unstructured.RemoveNestedField(to.Object, path...)
	}
	return nil
}

// TypedRule makes a Rule of a function on a kind's Go type. Only what the
// function changes is carried over, so fields that the type is too old to know survive.
func TypedRule[T any](rule func(next, live, desired *T) error) Rule {
	return func(next, live, desired *unstructured.Unstructured) error {
		var typed [3]T
		for i, source := range []*object{next, live, desired} {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source.Object, &typed[i]); err != nil {
				return err
			}
		}
		before, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed[0])
		if err != nil {
			return err
		}
		if err := rule(&typed[0], &typed[1], &typed[2]); err != nil {
			return err
		}
		after, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed[0])
		if err == nil {
			replay(next.Object, before, after)
		}
		return err
	}
}

// replay makes in target the changes that lead from before to after.
func replay(target, before, after any) any {
	if reflect.DeepEqual(before, after) {
		return target
	}
	fields := asMap(target)
	if asMap(after) == nil || fields == nil && asMap(before) == nil {
		return after
	}
	if fields == nil {
		fields = map[string]any{}
	}
	for name := range asMap(before) {
		if _, kept := asMap(after)[name]; !kept {
			delete(fields, name)
		}
	}
	for name, value := range asMap(after) {
		if !reflect.DeepEqual(asMap(before)[name], value) {
			fields[name] = replay(fields[name], asMap(before)[name], value)
		}
	}
	return fields
}

// rulesFor is empty outside Reconcile.
func (o *owner) rulesFor(kind schema.GroupKind) []Rule {
	if o == nil {
		return nil
	}
	return slices.Concat(builtinRules[kind], o.options.Rules[kind])
}

// mutate runs the rules for an object's kind.
func (o *owner) mutate(next, live, desired *object) (*object, error) {
	if o == nil {
		return next, nil
	}
	kind := live.GroupVersionKind().GroupKind()
	for _, rule := range o.rulesFor(kind) {
		if err := rule(next, live.DeepCopy(), desired.DeepCopy()); err != nil {
			return nil, &verdict{class: ClassOther, error: fmt.Errorf("rule for %s: %w", kind, err)}
		}
	}
	if len(o.options.Rules[kind]) == 0 {
		return next, nil
	}
	// A rule may have set Go values, such as an int, that unstructured content cannot hold.
	mutated := &object{}
	encoded, err := json.Marshal(next.Object)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &mutated.Object)
	}
	if err == nil && refOf(mutated) != refOf(live) {
		err = errors.New("it changed the object's kind or name")
	}
	if err != nil {
		return nil, fmt.Errorf("rule for %s: %w", kind, err)
	}
	// No rule can cut a child loose.
	o.claim(mutated)
	return mutated, nil
}
