// Package kinds finds the resource that serves a kind.
package kinds

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// The kinds that other objects need.
var (
	Definition = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Namespace  = schema.GroupKind{Kind: "Namespace"}
)

// Of is an object's kind, whatever its version.
func Of(object *unstructured.Unstructured) schema.GroupKind {
	return object.GroupVersionKind().GroupKind()
}

// Text is the text at a place in an object, or "".
func Text(object *unstructured.Unstructured, fields ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, fields...)
	return text
}

// Maps lists, without copying them, the maps in the list at a place.
func Maps(content map[string]any, fields ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, fields...)
	items, _ := value.([]any)
	var found []map[string]any
	for _, item := range items {
		if fields, isMap := item.(map[string]any); isMap {
			found = append(found, fields)
		}
	}
	return found
}

// DefinedBy is the kind that a CustomResourceDefinition defines.
func DefinedBy(definition *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: Text(definition, "spec", "group"), Kind: Text(definition, "spec", "names", "kind")}
}

// A Finder asks a cluster about one group version at a time, since a bundle uses few of them.
type Finder struct {
	discovery discovery.DiscoveryInterface
	client    dynamic.Interface
	served    map[schema.GroupVersion][]metav1.APIResource
}

// NewFinder makes no request.
func NewFinder(config *rest.Config) (*Finder, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	served, err := discovery.NewDiscoveryClientForConfig(config)
	return &Finder{served, client, map[schema.GroupVersion][]metav1.APIResource{}}, err
}

// Forget has the next Find ask again.
func (f *Finder) Forget() { clear(f.served) }

// Find says false if the cluster does not serve the kind in that version.
func (f *Finder) Find(kind schema.GroupVersionKind) (resource metav1.APIResource, served bool, err error) {
	version := kind.GroupVersion()
	if _, asked := f.served[version]; !asked {
		switch list, err := f.discovery.ServerResourcesForGroupVersion(version.String()); {
		case apierrors.IsNotFound(err):
			f.served[version] = nil
		case err != nil:
			return resource, false, err
		default:
			f.served[version] = list.APIResources
		}
	}
	for _, candidate := range f.served[version] {
		if candidate.Kind == kind.Kind && !strings.Contains(candidate.Name, "/") {
			return candidate, true, nil
		}
	}
	return resource, false, nil
}

// Client reaches a resource that Find gave for an object.
func (f *Finder) Client(object *unstructured.Unstructured, resource metav1.APIResource) dynamic.ResourceInterface {
	return f.client.Resource(object.GroupVersionKind().GroupVersion().WithResource(resource.Name)).Namespace(object.GetNamespace())
}
