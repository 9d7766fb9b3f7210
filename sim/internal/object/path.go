package object

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/applysim/applysim/fieldmanager"
)

// A Path names one value in an object. Unlike its text, it knows where a key with dots in it ends.
type Path struct {
	Elements fieldpath.Path
	// Root is the shape of the object, which tells what a list's keys default to.
	Root fieldmanager.Shape
}

// PathOf is the path through the given fields and map keys.
func PathOf(names ...string) (path Path) {
	for _, name := range names {
		path.Elements = append(path.Elements, fieldpath.PathElement{FieldName: &name})
	}
	return path
}

// KeyOf names an item of a keyed list by the keys that it has.
func KeyOf(item any, keys []string) fieldpath.PathElement {
	fields, _ := item.(map[string]any)
	key := value.FieldList{}
	for _, name := range keys {
		if fields[name] != nil {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(fields[name])})
		}
	}
	return fieldpath.PathElement{Key: &key}
}

// String writes the path as the server does in a conflict.
func (p Path) String() string { return fieldmanager.Shape{}.Path(p.Elements).String() }

// Lookup returns the value at the path, and whether there is one. A null is a value.
func (p Path) Lookup(content map[string]any) (any, bool) {
	return p.Root.Path(p.Elements).Lookup(content)
}

// In is the value at the path, or nil.
func (p Path) In(content map[string]any) any {
	found, _ := p.Lookup(content)
	return found
}

// Copy puts the value that one object has at the path into another.
func (p Path) Copy(from, into map[string]any) { p.Root.Path(p.Elements).Copy(from, into) }

// Prefixes lists the paths that lead to this one, and last itself.
func (p Path) Prefixes() []Path {
	prefixes := make([]Path, len(p.Elements))
	for i := range prefixes {
		prefixes[i] = Path{p.Elements[:i+1], p.Root}
	}
	return prefixes
}

// Within says whether the path is the other one, or lies below it.
func (p Path) Within(ancestor Path) bool {
	return len(p.Elements) >= len(ancestor.Elements) && p.Elements[:len(ancestor.Elements)].Equals(ancestor.Elements)
}

// Under is [Path.Within] for the path through the given fields.
func (p Path) Under(names ...string) bool { return p.Within(PathOf(names...)) }

// IsItem says whether the path ends at an item of a keyed list.
func (p Path) IsItem() bool { return len(p.Elements) > 0 && p.Elements[len(p.Elements)-1].Key != nil }

// Names are the path's fields and map keys, without its choice of list items.
func (p Path) Names() (names []string) {
	for _, element := range p.Elements {
		if element.FieldName != nil {
			names = append(names, *element.FieldName)
		}
	}
	return names
}

// Owned is the path cut at the first value that is written and owned only as a whole.
func (p Path) Owned() Path {
	shape := p.Root
	for i, element := range p.Elements {
		if shape.IsAtomic() || element.Index != nil {
			return Path{p.Elements[:i], p.Root}
		}
		if element.FieldName != nil {
			shape, _ = shape.Field(*element.FieldName)
		} else {
			shape = shape.Item()
		}
	}
	return p
}

// Managers lists those that managedFields gives the path, or anything below it.
func (p Path) Managers(object metav1.Object) (managers []string) {
	for _, entry := range object.GetManagedFields() {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 == nil || fields.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		below := fields
		for _, element := range p.Elements {
			below = below.WithPrefix(element)
		}
		if fields.Has(p.Elements) || !below.Empty() {
			managers = append(managers, entry.Manager)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(managers)))
}
