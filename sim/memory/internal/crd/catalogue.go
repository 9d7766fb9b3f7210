package crd

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	openapihandler "k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// A Catalogue is the custom resources that a cluster serves at one moment.
// It never changes, and shares each API group that has not with the one before it.
type Catalogue struct {
	groups map[string]*group
}

type group struct {
	// byPlural also holds the CRDs that discovery does not show.
	byPlural map[string]served
	versions func() []baseline.Version
}

type served struct {
	*serving
	source *crd
	// resources has an entry for each served version.
	resources map[string][]metav1.APIResource
}

func newServed(d *crd, how *serving) served {
	s := served{how, d, map[string][]metav1.APIResource{}}
	// A built-in group hides any CRD that is in it.
	shown := apihelpers.IsCRDConditionTrue(d, v1.Established) && !baseline.HasGroup(d.Spec.Group)
	for _, v := range d.Spec.Versions {
		if v.Served && shown {
			s.resources[v.Name] = describe(d, v)
		}
	}
	return s
}

// with returns a catalogue in which a resource is served so, or not at all if that is the zero value.
func (c *Catalogue) with(resource schema.GroupResource, s served) *Catalogue {
	next, changed := &Catalogue{map[string]*group{}}, &group{byPlural: map[string]served{}}
	maps.Copy(next.groups, c.groups)
	if old := c.groups[resource.Group]; old != nil {
		changed.byPlural = maps.Clone(old.byPlural)
	}
	changed.versions = sync.OnceValue(func() []baseline.Version { return changed.list(resource.Group) })
	if changed.byPlural[resource.Resource] = s; s.source == nil {
		delete(changed.byPlural, resource.Resource)
	}
	if next.groups[resource.Group] = changed; len(changed.byPlural) == 0 {
		delete(next.groups, resource.Group)
	}
	return next
}

// lookUp returns the zero value for a resource that is not served.
func (c *Catalogue) lookUp(resource schema.GroupResource) served {
	if g := c.groups[resource.Group]; g != nil {
		return g.byPlural[resource.Resource]
	}
	return served{}
}

// Empty reports whether there are no custom resources.
func (c *Catalogue) Empty() bool { return len(c.groups) == 0 }

// Handler returns the handler of a custom resource, or nil if there is none.
func (c *Catalogue) Handler(resource schema.GroupResource) (http.Handler, error) {
	s := c.lookUp(resource)
	if s.source == nil {
		return nil, nil
	}
	return s.handler()
}

func (g *group) sorted() []served {
	all := slices.Collect(maps.Values(g.byPlural))
	slices.SortFunc(all, func(a, b served) int { return cmp.Compare(a.source.Name, b.source.Name) })
	return all
}

func (c *Catalogue) in(wanted schema.GroupVersion) []served {
	g := c.groups[wanted.Group]
	if g == nil {
		return nil
	}
	return slices.DeleteFunc(g.sorted(), func(s served) bool { return s.resources[wanted.Version] == nil })
}

// Versions lists the group versions, by group and then by preference.
func (c *Catalogue) Versions() (versions []baseline.Version) {
	for _, name := range slices.Sorted(maps.Keys(c.groups)) {
		versions = append(versions, c.VersionsOf(name)...)
	}
	return versions
}

// VersionsOf lists the versions of one group, by preference.
func (c *Catalogue) VersionsOf(name string) []baseline.Version {
	if g := c.groups[name]; g != nil {
		return g.versions()
	}
	return nil
}

func (g *group) list(name string) (versions []baseline.Version) {
	resources := map[string][]metav1.APIResource{}
	for _, s := range g.sorted() {
		for v, list := range s.resources {
			resources[v] = append(resources[v], list...)
		}
	}
	for v, list := range resources {
		versions = append(versions, baseline.Version{GroupVersion: schema.GroupVersion{Group: name, Version: v}, Resources: list})
	}
	slices.SortFunc(versions, func(a, b baseline.Version) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
	return versions
}

func describe(d *crd, v v1.CustomResourceDefinitionVersion) []metav1.APIResource {
	names, namespaced := d.Status.AcceptedNames, d.Spec.Scope == v1.NamespaceScoped
	main := metav1.APIResource{
		Name: names.Plural, SingularName: names.Singular, Kind: names.Kind, Namespaced: namespaced,
		ShortNames: names.ShortNames, Categories: names.Categories,
		Verbs: metav1.Verbs{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"},
	}
	if apihelpers.IsCRDConditionTrue(d, v1.Terminating) {
		main.Verbs = metav1.Verbs{"delete", "deletecollection", "get", "list", "watch"}
	}
	for _, stored := range d.Spec.Versions {
		if stored.Storage && stored.Served {
			main.StorageVersionHash = discovery.StorageVersionHash(d.Spec.Group, stored.Name, d.Spec.Names.Kind)
		}
	}
	all, verbs := []metav1.APIResource{main}, metav1.Verbs{"get", "patch", "update"}
	if v.Subresources != nil && v.Subresources.Status != nil {
		all = append(all, metav1.APIResource{Name: names.Plural + "/status", Kind: names.Kind, Namespaced: namespaced, Verbs: verbs})
	}
	if v.Subresources != nil && v.Subresources.Scale != nil {
		all = append(all, metav1.APIResource{Name: names.Plural + "/scale", Group: "autoscaling", Version: "v1", Kind: "Scale", Namespaced: namespaced, Verbs: verbs})
	}
	return all
}

// Digest changes whenever the schemas of a group version do.
func (c *Catalogue) Digest(wanted schema.GroupVersion) string {
	var digests strings.Builder
	for _, s := range c.in(wanted) {
		digests.WriteString(s.digest)
	}
	return digests.String()
}

// OpenAPIV3 builds the document of a group version.
func (c *Catalogue) OpenAPIV3(wanted schema.GroupVersion) (*spec3.OpenAPI, error) {
	var documents []*spec3.OpenAPI
	for _, s := range c.in(wanted) {
		document, err := builder.BuildOpenAPIV3(s.crd, wanted.Version, builder.Options{IncludeSelectableFields: true})
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return builder.MergeSpecsV3(documents...)
}

// OpenAPIV2 returns builtIn with every custom resource added.
func (c *Catalogue) OpenAPIV2(builtIn *spec.Swagger) (*spec.Swagger, error) {
	var documents []*spec.Swagger
	for _, v := range c.Versions() {
		for _, s := range c.in(v.GroupVersion) {
			document, err := builder.BuildOpenAPIV2(s.crd, v.Version, builder.Options{V2: true, IncludeSelectableFields: true})
			if err != nil {
				return nil, err
			}
			document.Definitions = openapihandler.PruneDefaults(document.Definitions)
			documents = append(documents, document)
		}
	}
	return builder.MergeSpecs(builtIn, documents...)
}
