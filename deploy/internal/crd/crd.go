// Package crd says when a wait for a CustomResourceDefinition is over.
package crd

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/condition"
)

// Kind returns the kind that a CRD defines.
func Kind(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// Served returns the kind in each version that a CRD serves.
func Served(crd *unstructured.Unstructured) []schema.GroupVersionKind {
	content, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := content.([]any)
	var served []schema.GroupVersionKind
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		if name, _ := fields["name"].(string); fields["served"] == true {
			served = append(served, Kind(crd).WithVersion(name))
		}
	}
	return served
}

// A NamesError means that the server will not serve a CRD under the names that it asks for.
type NamesError struct{ condition.Condition }

func (e *NamesError) Error() string { return "its names are not accepted: " + e.String() }

// Established says whether the server has taken a CRD up, and gives a
// [*NamesError] if it never will. With justChanged, a refusal that names no
// generation may be of the earlier names, and is not believed.
func Established(crd *unstructured.Unstructured, justChanged bool) (bool, error) {
	conditions := condition.Of(crd)
	names := conditions.Find("NamesAccepted")
	if stale := names.Predates(crd) || justChanged && names.ObservedGeneration == 0; names.Status == "False" && !stale {
		return false, &NamesError{names}
	}
	return conditions.Find("Established").Status == "True", nil
}
