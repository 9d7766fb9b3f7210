package fieldmanager

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const (
	mainResource      = ""
	statusSubresource = "status"
)

// A place is a path through structs alone.
type place []string

var (
	specPlace     = place{"spec"}
	statusPlace   = place{"status"}
	metadataPlace = place{"metadata"}

	signingRequest = schema.GroupKind{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}
	node           = schema.GroupKind{Kind: "Node"}
)

// ignoredOnStatus lists what a status write cannot own besides the spec, for the
// built-in kinds where that is not the whole of the metadata. It restates each
// strategy's GetResetFields, which lives in the API server; a spec holds it to a
// real one.
var ignoredOnStatus = map[string][]place{
	"Pod":             {{"metadata", "deletionTimestamp"}, {"metadata", "ownerReferences"}},
	"Deployment.apps": {{"metadata", "labels"}},

	"CertificateSigningRequest.certificates.k8s.io": {{"status", "conditions"}},
	"CustomResourceDefinition.apiextensions.k8s.io": nil,
	"CronJob.batch":                       nil,
	"DaemonSet.apps":                      nil,
	"HorizontalPodAutoscaler.autoscaling": nil,
	"Ingress.networking.k8s.io":           nil,
	"Job.batch":                           nil,
	"Namespace":                           nil,
	"Node":                                nil,
	"PersistentVolume":                    nil,
	"PersistentVolumeClaim":               nil,
	"PodDisruptionBudget.policy":          nil,
	"ReplicaSet.apps":                     nil,
	"ReplicationController":               nil,
	"ResourceQuota":                       nil,
	"Service":                             nil,
	"StatefulSet.apps":                    nil,
}

// ignored returns the places where a write gains no ownership and meets no conflict.
func (s *Schema) ignored(subresource string) []place {
	kind := s.gvk.GroupKind()
	if subresource == mainResource {
		if s.builtIn && kind == signingRequest {
			return []place{specPlace, statusPlace}
		}
		return []place{statusPlace}
	}
	if others, listed := ignoredOnStatus[kind.String()]; listed && s.builtIn {
		return append([]place{specPlace}, others...)
	}
	return []place{specPlace, metadataPlace}
}

// resetFilters is ignored in the form that the server's field manager takes. Like
// the server, a main-resource write filters only entries of its own version.
func (s *Schema) resetFilters(subresource string) map[fieldpath.APIVersion]fieldpath.Filter {
	set := fieldpath.NewSet()
	for _, names := range s.ignored(subresource) {
		var path fieldpath.Path
		for _, name := range names {
			path = append(path, fieldpath.PathElement{FieldName: &name})
		}
		set.Insert(path)
	}
	sets := map[fieldpath.APIVersion]*fieldpath.Set{}
	for name, v := range s.versions {
		if v.hasStatus && (name == s.gvk.Version || subresource == statusSubresource) {
			sets[fieldpath.APIVersion(schema.GroupVersion{Group: s.gvk.Group, Version: name}.String())] = set
		}
	}
	return fieldpath.NewExcludeFilterSetMap(sets)
}

// undoIgnored puts back, from old, what a write through the subresource cannot change.
func (s *Schema) undoIgnored(written, old map[string]any, subresource string, creating bool) {
	if !s.HasStatusSubresource() {
		return
	}
	places := s.ignored(subresource)
	switch {
	case creating && s.builtIn && s.gvk.GroupKind() == node:
		return // A node registers itself with its status.
	case creating:
		places = []place{statusPlace}
	case subresource == statusSubresource && !s.builtIn:
		// A custom resource takes its status and nothing else, whatever else it has.
		for _, object := range []map[string]any{old, written} {
			for name := range object {
				places = append(places, place{name})
			}
		}
	}
	for _, names := range places {
		if subresource == mainResource || names[0] != statusSubresource {
			restore(written, old, names)
		}
	}
}

func restore(written, old map[string]any, names place) {
	unstructured.RemoveNestedField(written, names...)
	if previous, found, _ := unstructured.NestedFieldNoCopy(old, names...); found {
		// Setting fails only under a parent that is no map, which the schema has ruled out.
		_ = unstructured.SetNestedField(written, previous, names...)
	}
}
