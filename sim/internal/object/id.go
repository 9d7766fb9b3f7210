// Package object says which object and which field is meant, and where a cluster serves it.
package object

import (
	"cmp"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// An ID is an object's identity in a cluster, the same in every API version.
// Its namespace is empty only if its kind has none, or is unknown.
type ID struct{ Group, Kind, Namespace, Name string }

// The kinds that other objects need.
var (
	CRDKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	SecretKind    = schema.GroupKind{Kind: "Secret"}
)

// IDOf identifies an object whose namespace is settled.
func IDOf(object *unstructured.Unstructured) ID {
	return ID{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// KindOf is an object's kind, whatever its version.
func KindOf(object *unstructured.Unstructured) schema.GroupKind {
	return object.GroupVersionKind().GroupKind()
}

// GroupKind is the object's kind.
func (i ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: i.Group, Kind: i.Kind} }

// String is as a scenario writes it, with the group of a custom kind that could be taken for a built-in one.
func (i ID) String() string {
	if !IsBuiltin(i.Group) && builtinKindNames()[i.Kind] {
		i.Kind += "." + i.Group
	}
	if i.Namespace == "" || i.Namespace == "default" {
		return i.Kind + "/" + i.Name
	}
	return i.Kind + "/" + i.Namespace + "/" + i.Name
}

var builtinKindNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		names[kind.Kind] = true
	}
	return names
})

// Compare orders identities by kind, namespace and name.
func (i ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(i.Kind, other.Kind), cmp.Compare(i.Group, other.Group),
		cmp.Compare(i.Namespace, other.Namespace), cmp.Compare(i.Name, other.Name))
}

// IsBuiltin says whether the API server itself serves a group.
func IsBuiltin(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == CRDKind.Group || group == "apiregistration.k8s.io"
}

// SameUID says whether two states are of one object. Nil is one that does not exist.
func SameUID(a, b *unstructured.Unstructured) bool {
	return a != nil && b != nil && a.GetUID() == b.GetUID()
}

// IsTerminating says whether an object exists and is being deleted.
func IsTerminating(object *unstructured.Unstructured) bool {
	return object != nil && object.GetDeletionTimestamp() != nil
}

// IsGoneOrGoing says whether an object does not exist, or is being deleted.
func IsGoneOrGoing(object *unstructured.Unstructured) bool {
	return object == nil || IsTerminating(object)
}

// Text is the text at a place in an object, or "".
func Text(object *unstructured.Unstructured, fields ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, fields...)
	return text
}

// Maps lists, without copying them, the maps in the list at a place.
func Maps(content map[string]any, fields ...string) (found []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(content, fields...)
	items, _ := value.([]any)
	for _, item := range items {
		if fields, isMap := item.(map[string]any); isMap {
			found = append(found, fields)
		}
	}
	return found
}
