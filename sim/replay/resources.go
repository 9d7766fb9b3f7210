package replay

import (
	"cmp"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/sim/scenario"
)

// An id is an object's identity in a cluster. Its fields are those of controllers.Ref.
type id struct{ Group, Kind, Namespace, Name string }

// String adds the group to a custom kind that could be taken for a built-in one.
func (i id) String() string {
	if !isBuiltin(i.Group) && builtinKindNames()[i.Kind] {
		i.Kind += "." + i.Group
	}
	return i.ref("").String()
}

var builtinKindNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		names[kind.Kind] = true
	}
	return names
})

func (i id) ref(version string) scenario.Ref {
	return scenario.Ref{GroupVersionKind: schema.GroupVersionKind{Group: i.Group, Version: version, Kind: i.Kind}, Namespace: i.Namespace, Name: i.Name}
}

func (i id) compare(other id) int {
	return cmp.Or(cmp.Compare(i.Kind, other.Kind), cmp.Compare(i.Group, other.Group),
		cmp.Compare(i.Namespace, other.Namespace), cmp.Compare(i.Name, other.Name))
}

func (i id) isDefinition() bool {
	return i.Group == "apiextensions.k8s.io" && i.Kind == "CustomResourceDefinition"
}

type resource struct {
	kind, plural string
	namespaced   bool
}

// resources relates kinds to URLs.
type resources struct {
	discovery discovery.DiscoveryInterface
	// defined are the scenario's own kinds by group, known even before their definitions are applied.
	defined map[string][]resource
	// err is the first failure of discovery. Until it is reported, the kind counts as unknown.
	err error
}

// builtinResources is shared by all clusters, which serve the same built-in kinds.
var builtinResources sync.Map

func definedResources(story *scenario.Scenario) map[string][]resource {
	defined := map[string][]resource{}
	for _, object := range story.Written() {
		if (id{Group: object.GroupVersionKind().Group, Kind: object.GetKind()}).isDefinition() {
			text := func(fields ...string) string {
				value, _, _ := unstructured.NestedString(object.Object, fields...)
				return value
			}
			group := text("spec", "group")
			defined[group] = append(defined[group], resource{
				text("spec", "names", "kind"), text("spec", "names", "plural"), text("spec", "scope") != "Cluster",
			})
		}
	}
	return defined
}

func (r *resources) byKind(kind schema.GroupVersionKind) (resource, bool) {
	return r.find(kind.GroupVersion(), func(candidate resource) bool { return candidate.kind == kind.Kind })
}

func (r *resources) byPlural(url schema.GroupVersionResource) (resource, bool) {
	return r.find(url.GroupVersion(), func(candidate resource) bool { return candidate.plural == url.Resource })
}

func (r *resources) find(version schema.GroupVersion, wanted func(resource) bool) (resource, bool) {
	for _, candidate := range r.defined[version.Group] {
		if wanted(candidate) && candidate.plural != "" {
			return candidate, true
		}
	}
	for _, candidate := range r.served(version) {
		if wanted(candidate) {
			return candidate, true
		}
	}
	return resource{}, false
}

func (r *resources) served(version schema.GroupVersion) []resource {
	if known, ok := builtinResources.Load(version); ok {
		return known.([]resource)
	}
	list, err := r.discovery.ServerResourcesForGroupVersion(version.String())
	if err != nil {
		if !apierrors.IsNotFound(err) && r.err == nil {
			r.err = err
		}
		return nil
	}
	var served []resource
	for _, each := range list.APIResources {
		if !strings.Contains(each.Name, "/") {
			served = append(served, resource{each.Kind, each.Name, each.Namespaced})
		}
	}
	if isBuiltin(version.Group) {
		builtinResources.Store(version, served)
	}
	return served
}

func isBuiltin(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}

// identify settles a reference's namespace. One of an unknown kind stays as it was written.
func (r *resources) identify(ref scenario.Ref) id {
	namespace := ref.Namespace
	if found, known := r.byKind(ref.GroupVersionKind); known && found.namespaced {
		namespace = cmp.Or(namespace, scenario.DefaultNamespace)
	} else if known {
		namespace = ""
	}
	return id{ref.Group, ref.Kind, namespace, ref.Name}
}
