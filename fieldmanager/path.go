package fieldmanager

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// A Path names one value in an object. It comes from [Schema.ParsePath] or from an
// ownership query. The zero Path is the whole object.
type Path struct {
	steps []step
}

type step struct {
	element fieldpath.PathElement
	// parent is the shape of the value that the step goes into, where it is known.
	parent Shape
	// joinable marks a name that may be the continuation of a map key with dots
	// in it. The schema could not tell, so the object decides.
	joinable bool
	// bare marks a map key that was written with no quotes.
	bare bool
	// given holds the keys of an item as they were written, without defaults.
	given *value.FieldList
}

func pathOf(elements fieldpath.Path, shape Shape) Path {
	steps := make([]step, len(elements))
	for i, element := range elements {
		steps[i] = step{element: element, parent: shape}
		if element.FieldName != nil {
			shape, _ = shape.Field(*element.FieldName)
		} else {
			shape = shape.Item()
		}
	}
	return Path{steps: steps}
}

// String writes the path as the server does in a conflict.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p.steps {
		text.WriteString(formatElement(step.element))
	}
	return text.String()
}

// MarshalText is String, for encoders.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func formatElement(element fieldpath.PathElement) string {
	switch {
	case element.Key != nil:
		pairs := make([]string, len(*element.Key))
		for i, key := range *element.Key {
			pairs[i] = key.Name + "=" + formatValue(key.Value)
		}
		return "[" + strings.Join(pairs, ",") + "]"
	case element.Value != nil:
		return "[=" + formatValue(*element.Value) + "]"
	}
	return element.String()
}

// formatValue departs from the server only where the server has no one spelling:
// it writes a million as 1000000 or 1e+06, and a map's keys in any order.
func formatValue(v value.Value) string {
	if v.IsMap() || v.IsList() {
		if encoded, err := json.Marshal(v.Unstructured()); err == nil {
			return string(encoded)
		}
	}
	return value.ToString(value.NewValueInterface(wholeIfPossible(v.Unstructured())))
}

func wholeIfPossible(v any) any {
	if number, isFloat := v.(float64); isFloat && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return int64(number)
	}
	return v
}

// Lookup returns the value at the path, and whether there is one. A null is a
// value. The result shares memory with the object.
func (p Path) Lookup(object map[string]any) (any, bool) {
	found, _, exists := locate(object, p.steps)
	return found, exists
}

// Copy puts the value that one object has at the path into another, with the maps and
// list items on the way to it. It does nothing if there is no such value. Both objects must
// be as decoded from JSON: like apimachinery, it panics on a Go type such as int.
func (p Path) Copy(from, into map[string]any) {
	if _, spelt, exists := locate(from, p.steps); exists && len(spelt) > 0 {
		graft(from, into, spelt)
	}
}

// graft returns what into has become.
func graft(from, into any, steps []step) any {
	if len(steps) == 0 {
		return runtime.DeepCopyJSONValue(from)
	}
	first := steps[0]
	child, _ := first.enter(from)
	if name := first.element.FieldName; name != nil {
		fields, _ := into.(map[string]any)
		if fields == nil {
			fields = map[string]any{}
		}
		fields[*name] = graft(child, fields[*name], steps[1:])
		return fields
	}
	items, _ := into.([]any)
	if index := first.indexIn(items); index >= 0 {
		items[index] = graft(child, items[index], steps[1:])
		return items
	}
	keys := map[string]any{}
	if first.element.Key != nil {
		for _, key := range *first.element.Key {
			keys[key.Name] = wholeIfPossible(key.Value.Unstructured())
		}
	}
	return append(items, graft(child, keys, steps[1:]))
}

// locate follows the steps. It also returns them as the object spells them, with
// dotted keys joined, and items named as their list's schema names them.
func locate(current any, steps []step) (found any, spelt []step, exists bool) {
	if len(steps) == 0 {
		return current, nil, true
	}
	for first, rest := range readings(steps) {
		child, present := first.enter(current)
		if !present {
			continue
		}
		if found, spelt, exists = locate(child, rest); exists {
			return found, slices.Insert(spelt, 0, first.identifying(child)), true
		}
	}
	return nil, nil, false
}

// readings yields each way to read the first step, with the steps left after it.
func readings(steps []step) func(yield func(step, []step) bool) {
	return func(yield func(step, []step) bool) {
		first, rest := steps[0], steps[1:]
		for yield(first, rest) && len(rest) > 0 && rest[0].joinable {
			name := *first.element.FieldName + "." + *rest[0].element.FieldName
			first.element.FieldName, rest = &name, rest[1:]
		}
	}
}

func (s step) enter(parent any) (any, bool) {
	if s.element.FieldName != nil {
		fields, _ := parent.(map[string]any)
		child, present := fields[*s.element.FieldName]
		return child, present
	}
	items, _ := parent.([]any)
	if index := s.indexIn(items); index >= 0 {
		return items[index], true
	}
	return nil, false
}

// indexIn is negative if the step names no item.
func (s step) indexIn(items []any) int {
	index := -1
	switch {
	case s.element.Index != nil:
		index = *s.element.Index
	case s.element.Value != nil:
		index = slices.IndexFunc(items, func(item any) bool { return equalValues(*s.element.Value, item) })
	case s.element.Key != nil:
		index = slices.IndexFunc(items, func(item any) bool { return s.names(item, false) })
		if index < 0 && s.parent.isAnything() {
			index = slices.IndexFunc(items, func(item any) bool { return s.names(item, true) })
		}
	}
	if index >= len(items) {
		return -1
	}
	return index
}

// names reports whether the step's keys are the item's. With no schema to say what
// a key defaults to, an item that leaves some keys out may match on the others.
func (s step) names(item any, allowMissing bool) bool {
	fields, _ := item.(map[string]any)
	matched := 0
	for _, key := range *s.element.Key {
		actual, present := fields[key.Name]
		if !present {
			actual, present = s.parent.keyDefault(key.Name)
		}
		switch {
		case present && equalValues(key.Value, actual):
			matched++
		case present || !allowMissing:
			return false
		}
	}
	return matched > 0
}

// identifying turns an index into a keyed list or a set into the item's identity.
func (s step) identifying(item any) step {
	if s.element.Index == nil || !s.parent.isAssociative() || !isJSON(item) {
		return s
	}
	if s.parent.IsSet() {
		member := value.NewValueInterface(item)
		s.element = fieldpath.PathElement{Value: &member}
		return s
	}
	fields, _ := item.(map[string]any)
	var keys value.FieldList
	for _, name := range s.parent.Keys() {
		key, present := fields[name]
		if !present {
			key, present = s.parent.keyDefault(name)
		}
		if present {
			keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(key)})
		}
	}
	s.element = fieldpath.PathElement{Key: &keys}
	return s
}

func equalValues(expected value.Value, actual any) bool {
	return isJSON(actual) && value.Equals(expected, value.NewValueInterface(actual))
}

// isJSON guards structured-merge-diff, which panics on Go types it does not know.
func isJSON(v any) bool {
	switch v := v.(type) {
	case nil, string, bool, int, int32, int64, float32, float64:
		return true
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isJSON(item) })
	case map[string]any:
		for _, field := range v {
			if !isJSON(field) {
				return false
			}
		}
		return true
	}
	return false
}
