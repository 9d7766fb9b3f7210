package shrink

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/scenario"
)

// contents lists the manifests and patches of a step, which must be detached if they are to be replaced.
func contents(step scenario.Step) (all []*scenario.Content) {
	ofEdit := func(edit *scenario.Edit) { all = append(all, &edit.Patch, &edit.Apply, &edit.Create) }
	switch {
	case step.Apply != nil:
		for i := range step.Apply.Objects {
			all = append(all, &step.Apply.Objects[i])
		}
	case step.Edit != nil:
		ofEdit(step.Edit)
	case step.Fault != nil:
		for i := range step.Fault.Before {
			ofEdit(&step.Fault.Before[i])
		}
	case step.Merge != nil:
		all = append(all, &step.Merge.Recorded, &step.Merge.Desired, &step.Merge.Live)
	}
	return slices.DeleteFunc(all, func(content *scenario.Content) bool { return *content == nil })
}

// refOf is the zero Ref for a patch.
func refOf(content scenario.Content) scenario.Ref {
	return scenario.Manifest{Object: &unstructured.Unstructured{Object: content}}.Ref()
}

// withoutObjects takes one object out of the whole scenario.
func withoutObjects(steps []scenario.Step) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		seen := map[scenario.Ref]bool{{}: true}
		for _, step := range steps {
			for _, content := range contents(step) {
				if ref := refOf(*content); !seen[ref] {
					if seen[ref] = true; !yield(func() []scenario.Step { return withoutObject(steps, ref) }) {
						return
					}
				}
			}
		}
	}
}

func withoutObject(steps []scenario.Step, ref scenario.Ref) (kept []scenario.Step) {
	names := func(name string) bool { return name == generate.Name(ref, false) || name == generate.Name(ref, true) }
	is := func(content scenario.Content) bool { return refOf(content) == ref }
	for _, step := range steps {
		gone := false
		switch step = detached(step); {
		case step.Apply != nil:
			step.Apply.Objects = slices.DeleteFunc(step.Apply.Objects, is)
			gone = len(step.Apply.Objects) == 0 && !step.Apply.Prune
		case step.Wait != nil:
			step.Wait.Objects = slices.DeleteFunc(slices.Clone(step.Wait.Objects), names)
			gone = len(step.Wait.Objects) == 0
		case step.Edit != nil:
			gone = names(step.Edit.Object) || names(step.Edit.Delete) || is(step.Edit.Apply) || is(step.Edit.Create)
		case step.Pods != nil:
			gone = names(step.Pods.Of)
		case step.Load != nil:
			gone = names(step.Load.Of)
		case step.Status != nil:
			gone = names(step.Status.Of)
		case step.Fault != nil:
			gone = names(step.Fault.Object)
		case step.Merge != nil:
			gone = is(step.Merge.Desired)
		}
		if !gone {
			kept = append(kept, step)
		}
	}
	return kept
}

// A path leads into content by map keys and list indexes.
type path []any

// withoutFields takes one field or item, the outermost first, out of every version of an object, and then out of one.
func withoutFields(steps []scenario.Step) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		for _, everywhere := range []bool{true, false} {
			for i, step := range steps {
				for j, content := range contents(step) {
					ref := refOf(*content)
					chosen := func(k, l int, other scenario.Content) bool {
						return k == i && l == j || everywhere && ref != scenario.Ref{} && refOf(other) == ref
					}
					for _, at := range pathsIn(*content, ref.Kind) {
						if !yield(func() []scenario.Step { return withoutField(steps, at, chosen) }) {
							return
						}
					}
				}
			}
		}
	}
}

func withoutField(steps []scenario.Step, at path, chosen func(step, content int, value scenario.Content) bool) []scenario.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i] = detached(steps[i])
		for j, content := range contents(steps[i]) {
			if chosen(i, j, *content) {
				// An empty patch would be left out of the file, so it is none here either.
				if *content, _ = without(*content, at).(scenario.Content); len(*content) == 0 {
					*content = nil
				}
			}
		}
	}
	return steps
}

// without copies only what lies on the path.
func without(value any, at path) any {
	switch value := value.(type) {
	case scenario.Content:
		name, isName := at[0].(string)
		if _, found := value[name]; isName && found {
			if value = maps.Clone(value); len(at) == 1 {
				delete(value, name)
			} else {
				value[name] = without(value[name], at[1:])
			}
		}
		return value
	case []any:
		if i, isIndex := at[0].(int); isIndex && i < len(value) {
			if value = slices.Clone(value); len(at) == 1 {
				return slices.Delete(value, i, i+1)
			}
			value[i] = without(value[i], at[1:])
		}
		return value
	}
	return value
}

// pathsIn goes level by level, and leaves out what identifies the object. A CRD is cut only down to its fields.
func pathsIn(content scenario.Content, kind string) (paths []path) {
	type node struct {
		at    path
		value any
	}
	for queue := []node{{nil, content}}; len(queue) > 0; queue = queue[1:] {
		head := queue[0]
		switch value := head.value.(type) {
		case scenario.Content:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				queue = append(queue, node{append(slices.Clip(head.at), name), value[name]})
			}
		case []any:
			for i, item := range value {
				queue = append(queue, node{append(slices.Clip(head.at), i), item})
			}
		}
		if len(head.at) > 0 && worthCutting(head.at, kind) {
			paths = append(paths, head.at)
		}
	}
	return paths
}

func worthCutting(at path, kind string) bool {
	var names []string
	for _, step := range at {
		name, _ := step.(string)
		names = append(names, name)
	}
	if kind == "CustomResourceDefinition" {
		return len(names) > 1 && names[len(names)-2] == "properties"
	}
	return kind == "" || !slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, strings.Join(names, "."))
}
