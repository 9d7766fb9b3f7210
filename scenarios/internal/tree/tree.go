// Package tree reads and edits unstructured content by path. No function changes what it is given.
package tree

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An Object is a manifest, or a mapping inside one.
type Object = map[string]any

// A Path is map keys and, in decimal, list indexes.
type Path []string

// Child is the path one step further in.
func (p Path) Child(step string) Path { return append(slices.Clip(p), step) }

// Parent is the path one step further out.
func (p Path) Parent() Path { return p[:len(p)-1] }

// Contains says whether the other path is this one, or lies inside it.
func (p Path) Contains(other Path) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

func (p Path) String() string { return "." + strings.Join(p, ".") }

// Get returns nil if nothing is at the path.
func Get(value any, path Path) any {
	for _, step := range path {
		switch container := value.(type) {
		case Object:
			value = container[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index >= len(container) {
				return nil
			}
			value = container[index]
		default:
			return nil
		}
	}
	return value
}

// With puts a value at a path, or takes away what is there if the value is nil. It makes the mappings
// that are missing on the way, and an index just past a list's end appends.
func With(object Object, path Path, value any) Object {
	changed, _ := with(object, path, value).(Object)
	return changed
}

func with(old any, path Path, value any) any {
	if len(path) == 0 {
		return value
	}
	inner := with(Get(old, path[:1]), path[1:], value)
	if items, isList := old.([]any); isList {
		index, _ := strconv.Atoi(path[0])
		before, after := items[:min(index, len(items))], items[min(index+1, len(items)):]
		if inner == nil {
			return slices.Concat(before, after)
		}
		return slices.Concat(before, []any{inner}, after)
	}
	fields, _ := old.(Object)
	if inner == nil && fields == nil {
		return old
	}
	changed := Object{}
	maps.Copy(changed, fields)
	if changed[path[0]] = inner; inner == nil {
		delete(changed, path[0])
	}
	return changed
}

// Steps lists a mapping's keys in order, or a list's indexes.
func Steps(value any) []string {
	switch container := value.(type) {
	case Object:
		return slices.Sorted(maps.Keys(container))
	case []any:
		indexes := make([]string, len(container))
		for i := range container {
			indexes[i] = strconv.Itoa(i)
		}
		return indexes
	}
	return nil
}

// IsZero says whether a value is "", 0, false, {} or [].
func IsZero(value any) bool {
	switch value.(type) {
	case Object, []any:
		return len(Steps(value)) == 0
	}
	return value == "" || value == false || value == int64(0) || value == 0.0
}
