package object

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// A Resource is where a cluster serves one version of a kind.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	Verbs      []string
}

// A Mapper relates kinds to resources. Unlike client-go's, it asks discovery about one
// group version at a time, since a scenario uses few. It is not safe for concurrent use.
type Mapper struct {
	discovery *discovery.DiscoveryClient
	client    dynamic.Interface
	// served is by group and then by version, and versions by group.
	served   map[string]map[string][]Resource
	versions map[string][]string
	groups   []metav1.APIGroup
	// defined are custom kinds whose scope is known before, and after, they are served.
	defined map[schema.GroupKind]Resource
	err     error
}

// builtinResources is shared by all clusters, which serve the same built-in kinds.
var builtinResources sync.Map

// NewMapper makes no request.
func NewMapper(config *rest.Config) (*Mapper, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	served, err := discovery.NewDiscoveryClientForConfig(config)
	return &Mapper{
		discovery: served, client: client,
		served: map[string]map[string][]Resource{}, versions: map[string][]string{}, defined: map[schema.GroupKind]Resource{},
	}, err
}

// Err returns, once, the first failure of discovery. What was asked about then counted as not served.
func (m *Mapper) Err() (err error) {
	err, m.err = m.err, nil
	return err
}

// Forget has the next question ask discovery again, as it must once a CRD has changed.
func (m *Mapper) Forget() {
	clear(m.served)
	clear(m.versions)
	m.groups = nil
}

// forgetGroup is Forget for when only one API group can have changed.
func (m *Mapper) forgetGroup(name string) {
	delete(m.served, name)
	delete(m.versions, name)
	m.groups = nil
}

// Define tells the mapper of a CRD that the cluster need not have.
func (m *Mapper) Define(crd *unstructured.Unstructured) {
	kind := DefinedBy(crd)
	m.defined[kind] = Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: kind.Group, Resource: Text(crd, "spec", "names", "plural")},
		Kind:                 kind.Kind, Namespaced: Text(crd, "spec", "scope") != "Cluster",
	}
}

// In lists the resources of a group version, without their subresources.
func (m *Mapper) In(version schema.GroupVersion) []Resource {
	if known, asked := m.served[version.Group][version.Version]; asked || version.Version == "" {
		return known
	}
	if known, asked := builtinResources.Load(version); asked {
		return known.([]Resource)
	}
	if m.served[version.Group] == nil {
		m.served[version.Group] = map[string][]Resource{}
	}
	list, err := m.discovery.ServerResourcesForGroupVersion(version.String())
	if err != nil {
		// An aggregated API with no server behind it serves nothing.
		if apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err) {
			m.served[version.Group][version.Version] = nil
		} else {
			m.err = cmp.Or(m.err, err)
		}
		return nil
	}
	var served []Resource
	for _, each := range list.APIResources {
		if !strings.Contains(each.Name, "/") {
			served = append(served, Resource{version.WithResource(each.Name), each.Kind, each.Namespaced, each.Verbs})
		}
	}
	if m.served[version.Group][version.Version] = served; IsBuiltin(version.Group) {
		builtinResources.Store(version, served)
	}
	return served
}

// Groups lists the API groups, each with its preferred version first.
func (m *Mapper) Groups() []metav1.APIGroup {
	if m.groups == nil {
		list, err := m.discovery.ServerGroups()
		if m.err = cmp.Or(m.err, err); err == nil {
			m.groups = list.Groups
		}
	}
	return m.groups
}

// ByKind finds a kind in exactly that version.
func (m *Mapper) ByKind(kind schema.GroupVersionKind) (Resource, bool) {
	return m.find(kind.GroupVersion(), func(each Resource) bool { return each.Kind == kind.Kind })
}

// ByName finds the resource that a URL names.
func (m *Mapper) ByName(name schema.GroupVersionResource) (Resource, bool) {
	return m.find(name.GroupVersion(), func(each Resource) bool { return each.Resource == name.Resource })
}

func (m *Mapper) find(version schema.GroupVersion, wanted func(Resource) bool) (Resource, bool) {
	served := m.In(version)
	if at := slices.IndexFunc(served, wanted); at >= 0 {
		return served[at], true
	}
	return Resource{}, false
}

// Served finds a kind in the first of the given versions that is served, or else in the most preferred one.
func (m *Mapper) Served(kind schema.GroupKind, versions ...string) (Resource, bool) {
	for _, version := range versions {
		if found, served := m.ByKind(kind.WithVersion(version)); served {
			return found, true
		}
	}
	for _, version := range m.Versions(kind.Group) {
		if found, served := m.ByKind(kind.WithVersion(version)); served {
			return found, true
		}
	}
	return Resource{}, false
}

// Versions lists those of a group, the preferred one first.
func (m *Mapper) Versions(name string) (versions []string) {
	if name == "" {
		return []string{"v1"}
	}
	if known, asked := m.versions[name]; asked {
		return known
	}
	// The list of all groups also has every resource, and so grows with each CRD.
	var group metav1.APIGroup
	if err := m.discovery.RESTClient().Get().AbsPath("/apis", name).Do(context.Background()).Into(&group); err != nil && !apierrors.IsNotFound(err) {
		m.err = cmp.Or(m.err, err)
		return nil
	}
	for _, version := range group.Versions {
		versions = append(versions, version.Version)
	}
	m.versions[name] = versions
	return versions
}

// Known is [Mapper.Served] for any version, and also knows the name and scope of a kind that was only defined.
func (m *Mapper) Known(kind schema.GroupVersionKind) (Resource, bool) {
	if defined, known := m.defined[kind.GroupKind()]; known && !IsBuiltin(kind.Group) {
		return defined, true
	}
	return m.Served(kind.GroupKind(), kind.Version)
}

// Identify settles the namespace of an object, which is the fallback if it names none. That of an unknown kind stays as it is.
func (m *Mapper) Identify(kind schema.GroupVersionKind, namespace, name, fallback string) ID {
	if found, known := m.Known(kind); known && found.Namespaced {
		namespace = cmp.Or(namespace, fallback)
	} else if known {
		namespace = ""
	}
	return ID{kind.Group, kind.Kind, namespace, name}
}

// Client reaches a resource in a namespace, which is empty if it has none.
func (m *Mapper) Client(resource Resource, namespace string) dynamic.ResourceInterface {
	return m.client.Resource(resource.GroupVersionResource).Namespace(namespace)
}
