package object

import (
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/applysim/applysim/fieldmanager"
)

// A Change is one value that differs between two states of an object. A side is nil where it has none.
type Change struct {
	Path          Path
	Before, After any
}

// Changes goes down to single values, through what was added or removed whole too, so that each can be asked for
// its cause. An empty map or list is a value only where the other side has nothing.
func Changes(before, after map[string]any, root fieldmanager.Shape) []Change {
	found := changes{root: root}
	found.compare(nil, root, before, after)
	return found.list
}

type changes struct {
	root fieldmanager.Shape
	list []Change
}

func (c *changes) add(at fieldpath.Path, before, after any) {
	c.list = append(c.list, Change{Path{at.Copy(), c.root}, before, after})
}

func (c *changes) compare(at fieldpath.Path, shape fieldmanager.Shape, before, after any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	wasFields, wasMap := before.(map[string]any)
	fields, isMap := after.(map[string]any)
	wasItems, wasList := before.([]any)
	items, isList := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil) && len(wasFields)+len(fields) > 0:
		for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(wasFields)), maps.Keys(fields))))) {
			field, _ := shape.Field(name)
			c.compare(append(at, fieldpath.PathElement{FieldName: &name}), field, wasFields[name], fields[name])
		}
	case (wasList || before == nil) && (isList || after == nil) && len(wasItems)+len(items) > 0:
		was, wasRepeated := byElement(wasItems, shape)
		is, repeated := byElement(items, shape)
		for _, text := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))))) {
			either, kept := is[text]
			if !kept {
				either = was[text]
			}
			c.compare(append(at, either.element), shape.Item(), was[text].value, is[text].value)
		}
		if repeated > wasRepeated {
			// No path names the second item with a key.
			c.add(at, nil, after)
		}
	case before == nil || after == nil || !value.Equals(value.NewValueInterface(before), value.NewValueInterface(after)):
		c.add(at, before, after)
	}
}

type listItem struct {
	element fieldpath.PathElement
	value   any
}

func byElement(items []any, list fieldmanager.Shape) (first map[string]listItem, repeated int) {
	first = make(map[string]listItem, len(items))
	keys := list.Keys()
	for i, item := range items {
		element := fieldpath.PathElement{Index: &i}
		if len(keys) > 0 {
			element = KeyOf(item, keys)
		} else if list.IsSet() {
			element = fieldpath.PathElement{Value: new(value.NewValueInterface(item))}
		}
		text := Path{Elements: fieldpath.Path{element}}.String()
		if _, taken := first[text]; taken {
			repeated++
		} else {
			first[text] = listItem{element, item}
		}
	}
	return first, repeated
}
