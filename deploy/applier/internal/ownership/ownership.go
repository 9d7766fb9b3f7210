// Package ownership reads an object through its managedFields. It needs no
// schema, because a field set spells out the key of every list item.
package ownership

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// An Entry is one manager's record in managedFields.
type Entry = metav1.ManagedFieldsEntry

// Split returns the fields of the chosen entries, and those of the rest.
func Split(entries []Entry, chosen func(Entry) bool) (fields, rest *fieldpath.Set) {
	return Fields(entries, chosen), Fields(entries, func(entry Entry) bool { return !chosen(entry) })
}

// Fields returns the union of the chosen entries. Like the server, it takes an
// entry that it cannot decode to own nothing.
func Fields(entries []Entry, chosen func(Entry) bool) *fieldpath.Set {
	union := fieldpath.NewSet()
	for _, entry := range entries {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 != nil && chosen(entry) && fields.FromJSON(entry.FieldsV1.GetRawReader()) == nil {
			union = union.Union(fields)
		}
	}
	return union
}

// FieldsOf returns the fields of one entry.
func FieldsOf(entry Entry) *fieldpath.Set {
	return Fields([]Entry{entry}, func(Entry) bool { return true })
}

// Owners returns the entries that own the field at a path of names.
func Owners(entries []Entry, names ...string) []Entry {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i].FieldName = &names[i]
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool {
		return !FieldsOf(entry).Has(path)
	})
}

var listIndex = regexp.MustCompile(`\[[^\]]*\]`)

// Consolidate folds the chosen entries into one Apply entry of the manager. It leaves
// out the released fields, such as .spec.completions, in whichever list item they are.
func Consolidate(entries []Entry, chosen func(Entry) bool, manager, apiVersion string, released ...string) ([]Entry, error) {
	kept := fieldpath.NewSet()
	Fields(entries, chosen).Iterate(func(path fieldpath.Path) {
		if !slices.ContainsFunc(released, func(field string) bool {
			return listIndex.ReplaceAllString(field, "") == listIndex.ReplaceAllString(path.String(), "")
		}) {
			kept.Insert(path.Copy())
		}
	})
	raw, err := kept.ToJSON()
	if err != nil {
		return nil, err
	}
	folded := Entry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion,
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(raw)),
	}
	if first := slices.IndexFunc(entries, chosen); first >= 0 {
		folded.Time = entries[first].Time
	}
	return append(slices.DeleteFunc(slices.Clone(entries), chosen), folded), nil
}

// Project copies the part of content that is in mine and not in theirs. List
// items keep their keys, so the result reads as a manifest.
func Project(content map[string]any, mine, theirs *fieldpath.Set) map[string]any {
	part := map[string]any{}
	for name, child := range content {
		if projected, held := project(child, named(name), mine, theirs); held {
			part[name] = projected
		}
	}
	return part
}

func project(content any, at fieldpath.PathElement, mine, theirs *fieldpath.Set) (any, bool) {
	inside, descends := mine.Children.Get(at)
	if !descends {
		if mine.Members.Has(at) && !touches(theirs, at) {
			return runtime.DeepCopyJSONValue(content), true
		}
		return nil, false
	}
	switch content := content.(type) {
	case map[string]any:
		part := Project(content, inside, theirs.WithPrefix(at))
		if len(part) > 0 && at.Key != nil {
			for _, key := range *at.Key {
				part[key.Name] = key.Value.Unstructured()
			}
		}
		return part, len(part) > 0
	case []any:
		var items []any
		for _, item := range content {
			if element, found := elementOf(item, inside); found {
				if projected, held := project(item, element, inside, theirs.WithPrefix(at)); held {
					items = append(items, projected)
				}
			}
		}
		return items, len(items) > 0
	}
	return nil, false
}

// Without returns content less what is in theirs and not in mine. The result
// shares memory with content.
func Without(content map[string]any, theirs, mine *fieldpath.Set) map[string]any {
	rest := map[string]any{}
	for name, child := range content {
		if kept, remains := without(child, named(name), theirs, mine); remains {
			rest[name] = kept
		}
	}
	return rest
}

func without(content any, at fieldpath.PathElement, theirs, mine *fieldpath.Set) (any, bool) {
	if theirs.Members.Has(at) && !touches(mine, at) {
		return nil, false
	}
	inside, descends := theirs.Children.Get(at)
	if !descends {
		return content, true
	}
	switch content := content.(type) {
	case map[string]any:
		rest := Without(content, inside, mine.WithPrefix(at))
		return rest, len(rest) > 0
	case []any:
		var items []any
		for _, item := range content {
			remains := true
			if element, found := elementOf(item, inside); found {
				item, remains = without(item, element, inside, mine.WithPrefix(at))
			}
			if remains {
				items = append(items, item)
			}
		}
		return items, len(items) > 0
	}
	return content, true
}

// Restore puts back into next each field of live that is in theirs and that
// none of the manifests names. List items that next has dropped stay dropped.
func Restore(next, live map[string]any, theirs *fieldpath.Set, manifests ...map[string]any) {
	for name, held := range live {
		if !touches(theirs, named(name)) {
			continue
		}
		mentions, nulled := mentionsOf(name, manifests)
		inside := theirs.WithPrefix(named(name))
		_, kept := next[name]
		heldMap, isMap := held.(map[string]any)
		switch {
		case nulled:
		case !kept && len(mentions) == 0:
			next[name] = runtime.DeepCopyJSONValue(held)
		case isMap:
			child, _ := next[name].(map[string]any)
			if child == nil {
				child = map[string]any{}
			}
			if Restore(child, heldMap, inside, only[map[string]any](mentions)...); len(child) > 0 {
				next[name] = child
			}
		case kept:
			restoreItems(next[name], held, inside, only[[]any](mentions))
		}
	}
}

func restoreItems(next, live any, theirs *fieldpath.Set, manifests [][]any) {
	nextItems, _ := next.([]any)
	liveItems, _ := live.([]any)
	theirs.Children.Iterate(func(element fieldpath.PathElement) {
		nextItem, liveItem := itemAt(nextItems, element), itemAt(liveItems, element)
		if nextItem == nil || liveItem == nil {
			return
		}
		var mentions []map[string]any
		for _, items := range manifests {
			mentions = append(mentions, itemAt(items, element))
		}
		Restore(nextItem, liveItem, theirs.WithPrefix(element), mentions...)
	})
}

func mentionsOf(name string, manifests []map[string]any) (mentions []any, nulled bool) {
	for _, manifest := range manifests {
		if mention, present := manifest[name]; present {
			mentions, nulled = append(mentions, mention), nulled || mention == nil
		}
	}
	return mentions, nulled
}

func only[T any](values []any) []T {
	var typed []T
	for _, candidate := range values {
		if v, ok := candidate.(T); ok {
			typed = append(typed, v)
		}
	}
	return typed
}

func named(name string) fieldpath.PathElement { return fieldpath.PathElement{FieldName: &name} }

func touches(set *fieldpath.Set, at fieldpath.PathElement) bool {
	_, descends := set.Children.Get(at)
	return descends || set.Members.Has(at)
}

// elementOf finds the name that a set has for a stored list item.
func elementOf(item any, set *fieldpath.Set) (element fieldpath.PathElement, found bool) {
	// The library's iterators panic when a loop is left early.
	visit := func(candidate fieldpath.PathElement) {
		if !found && matches(item, candidate, false) {
			element, found = candidate, true
		}
	}
	set.Children.Iterate(visit)
	set.Members.Iterate(visit)
	return element, found
}

// itemAt falls back on an item that omits part of its key, as a manifest's
// port omits its protocol.
func itemAt(items []any, element fieldpath.PathElement) map[string]any {
	for _, loosely := range []bool{false, true} {
		for _, item := range only[map[string]any](items) {
			if matches(item, element, loosely) {
				return item
			}
		}
	}
	return nil
}

func matches(item any, element fieldpath.PathElement, loosely bool) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, isMap := item.(map[string]any)
	if !isMap || element.Key == nil {
		return false
	}
	for _, key := range *element.Key {
		held, present := fields[key.Name]
		if (present || !loosely) && !value.Equals(key.Value, value.NewValueInterface(held)) {
			return false
		}
	}
	return true
}
