package fieldmanager

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// FieldOwners are the managers of one field, list item or map entry.
type FieldOwners struct {
	Path Path
	// Managers is sorted, and names each manager once.
	Managers []string
	// Leaf says that nothing below Path is owned on its own.
	Leaf bool
}

// A Transfer is a field whose managers changed. From is empty for a field that
// had none, and To for one that has none left.
type Transfer struct {
	Path     Path
	From, To []string
}

// holdings are an object's managed fields by manager, whatever the operation,
// subresource or version.
type holdings struct {
	names []string
	sets  map[string]*fieldpath.Set
	all   *fieldpath.Set
}

func holdingsOf(object metav1.Object) (holdings, error) {
	held := holdings{sets: map[string]*fieldpath.Set{}, all: fieldpath.NewSet()}
	entries, err := entriesOf(object)
	if err != nil {
		return holdings{}, err
	}
	for _, entry := range entries {
		if entry.FieldsV1 == nil {
			continue
		}
		set := fieldpath.NewSet()
		if err := set.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return holdings{}, fmt.Errorf("reading the fields that %q manages: %w", entry.Manager, err)
		}
		held.all = held.all.Union(set)
		if earlier, found := held.sets[entry.Manager]; found {
			set = set.Union(earlier)
		}
		held.sets[entry.Manager] = set
	}
	held.names = slices.Sorted(maps.Keys(held.sets))
	return held, nil
}

func (h holdings) managersOf(path fieldpath.Path) []string {
	var managers []string
	for _, name := range h.names {
		if h.sets[name].Has(path) {
			managers = append(managers, name)
		}
	}
	return managers
}

// Ownership lists everything that has a manager, sorted by the text of its path.
// For a custom resource, prefer [Schema.Ownership].
func Ownership(object metav1.Object) ([]FieldOwners, error) {
	return ownership(object, builtinShape(object))
}

// Ownership is [Ownership] with paths that know the defaults of list keys, so that
// in a manifest they tell an item that leaves a key out from its neighbours.
func (s *Schema) Ownership(object metav1.Object) ([]FieldOwners, error) {
	return ownership(object, s.Root())
}

// builtinShape is the zero Shape unless the object says that it is of a built-in kind.
func builtinShape(object metav1.Object) Shape {
	if typed, ok := object.(runtime.Object); ok {
		if found, err := SchemaFor(typed.GetObjectKind().GroupVersionKind()); err == nil {
			return found.Root()
		}
	}
	return Shape{}
}

func ownership(object metav1.Object, root Shape) ([]FieldOwners, error) {
	held, err := holdingsOf(object)
	if err != nil {
		return nil, err
	}
	leaves := held.all.Leaves()
	var owned []FieldOwners
	for _, member := range sortedMembers(held.all) {
		owned = append(owned, FieldOwners{Path: pathOf(member, root), Managers: held.managersOf(member), Leaf: leaves.Has(member)})
	}
	return owned, nil
}

// Transfers lists the fields whose managers differ between two states of an
// object, sorted by the text of their paths. Either state may be nil.
func Transfers(before, after metav1.Object) ([]Transfer, error) {
	from, err := holdingsOf(before)
	if err != nil {
		return nil, err
	}
	to, err := holdingsOf(after)
	if err != nil {
		return nil, err
	}
	moved := from.notKeptIn(to).Union(to.notKeptIn(from))
	var root Shape
	if len(to.names) > 0 {
		root = builtinShape(after)
	} else if len(from.names) > 0 {
		root = builtinShape(before)
	}
	var transfers []Transfer
	for _, member := range sortedMembers(moved) {
		transfers = append(transfers, Transfer{Path: pathOf(member, root), From: from.managersOf(member), To: to.managersOf(member)})
	}
	return transfers, nil
}

// notKeptIn returns the fields that some manager holds here and not in other.
func (h holdings) notKeptIn(other holdings) *fieldpath.Set {
	lost := fieldpath.NewSet()
	for name, set := range h.sets {
		if kept, found := other.sets[name]; found {
			set = set.Difference(kept)
		}
		lost = lost.Union(set)
	}
	return lost
}

func sortedMembers(set *fieldpath.Set) []fieldpath.Path {
	type member struct {
		path fieldpath.Path
		text string
	}
	var members []member
	set.Iterate(func(path fieldpath.Path) {
		members = append(members, member{path: path.Copy(), text: pathOf(path, Shape{}).String()})
	})
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.text, b.text) })
	paths := make([]fieldpath.Path, len(members))
	for i, member := range members {
		paths[i] = member.path
	}
	return paths
}

// Owners returns the managers of a path and of everything below it, sorted, each once.
// Whatever exists inside an atomic value belongs to the managers of that value.
func Owners(object metav1.Object, path Path) ([]string, error) {
	held, err := holdingsOf(object)
	if err != nil || held.all.Empty() {
		return nil, err
	}
	if len(path.steps) == 0 {
		return held.names, nil
	}
	content, err := contentOf(object)
	if err != nil {
		return nil, err
	}
	_, steps, exists := locate(content, path.steps)
	if !exists {
		steps = path.steps
	}
	member, whole := owningMember(held.all, steps)
	if member == nil {
		return nil, nil
	}
	if !whole && !exists {
		if _, atomicValueExists := pathOf(member, Shape{}).Lookup(content); atomicValueExists {
			return nil, nil
		}
	}
	return slices.DeleteFunc(held.names, func(name string) bool { return !holdsWithin(held.sets[name], member) }), nil
}

// holdsWithin reports whether the set has the path, or anything below it.
func holdsWithin(set *fieldpath.Set, path fieldpath.Path) bool {
	if set.Has(path) {
		return true
	}
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return !set.Empty()
}

// owningMember finds the place in the set that the steps name (whole), or the member that they lie in.
func owningMember(set *fieldpath.Set, steps []step) (member fieldpath.Path, whole bool) {
	for first, rest := range readings(steps) {
		isMember := set.Members.Has(first.element)
		children, isParent := set.Children.Get(first.element)
		switch {
		case len(rest) == 0:
			if isMember || isParent {
				return fieldpath.Path{first.element}, true
			}
		case isParent:
			if member, whole = owningMember(children, rest); member != nil {
				return slices.Insert(member, 0, first.element), whole
			}
		case isMember && rest[0].entersAtomic():
			return fieldpath.Path{first.element}, false
		}
	}
	return nil, false
}

// entersAtomic reports whether the step goes into a value that is owned as a whole.
// With no schema, lists are and maps are not.
func (s step) entersAtomic() bool {
	if s.parent.isAnything() {
		return s.element.FieldName == nil
	}
	return s.parent.IsAtomic()
}

// contentOf returns an object's fields, sharing memory with it where it can.
func contentOf(object any) (map[string]any, error) {
	switch object := object.(type) {
	case runtime.Unstructured:
		return object.UnstructuredContent(), nil
	case *metav1.ObjectMeta:
		return contentOf(&metav1.PartialObjectMetadata{ObjectMeta: *object})
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(object)
}
