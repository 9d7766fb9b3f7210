package applier

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// object is any Kubernetes object, in the one form that this package handles.
type object = unstructured.Unstructured

func asMap(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func asList(value any) []any {
	items, _ := value.([]any)
	return items
}

// at returns the value at a path of field names, or nil.
func at(content map[string]any, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	return value
}

// put sets the value at a path, making maps on the way where there are none.
func put(content map[string]any, value any, path ...string) {
	for _, name := range path[:len(path)-1] {
		if asMap(content[name]) == nil {
			content[name] = map[string]any{}
		}
		content = asMap(content[name])
	}
	content[path[len(path)-1]] = value
}

// entry returns one of the "labels" or "annotations", without copying the rest.
func entry(o *object, section, key string) string {
	text, _ := at(o.Object, "metadata", section, key).(string)
	return text
}

// setEntry sets one of the "labels" or "annotations". An empty value removes it.
func setEntry(o *object, section, key, value string) {
	if value != "" {
		put(o.Object, value, "metadata", section, key)
		return
	}
	entries := asMap(at(o.Object, "metadata", section))
	if _, present := entries[key]; present {
		if delete(entries, key); len(entries) == 0 {
			unstructured.RemoveNestedField(o.Object, "metadata", section)
		}
	}
}

func dropNulls(value any) {
	for _, item := range asList(value) {
		dropNulls(item)
	}
	fields := asMap(value)
	for name, child := range fields {
		if child == nil {
			delete(fields, name)
		}
		dropNulls(child)
	}
}

// contentOf leaves out what moves without anyone asking. It shares memory with o.
func contentOf(o *object) map[string]any {
	content, metadata := maps.Clone(o.Object), maps.Clone(asMap(o.Object["metadata"]))
	for _, name := range serverMetadata {
		delete(metadata, name)
	}
	content["metadata"] = metadata
	delete(content, "status")
	return content
}

// sameState also compares status, which a kind with no status subresource stores like any field.
func sameState(a, b *object) bool {
	return reflect.DeepEqual(contentOf(a), contentOf(b)) && reflect.DeepEqual(a.Object["status"], b.Object["status"])
}

func isTerminating(o *object) bool { return at(o.Object, "metadata", "deletionTimestamp") != nil }

// blank returns an object that holds nothing but its name.
func blank(ref Ref) *object {
	o := &object{}
	o.SetGroupVersionKind(ref.GroupVersionKind)
	o.SetNamespace(ref.Namespace)
	o.SetName(ref.Name)
	return o
}
