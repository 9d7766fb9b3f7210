package crd

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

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
// It never changes.
type Catalogue struct {
	served map[string]served
}

type served struct {
	*serving
	source *definition
}

// Empty reports whether there are no custom resources.
func (c *Catalogue) Empty() bool { return len(c.served) == 0 }

// Handler returns the handler of a custom resource, or nil if there is none.
func (c *Catalogue) Handler(resource schema.GroupResource) (http.Handler, error) {
	s, ok := c.served[resource.String()]
	if !ok {
		return nil, nil
	}
	return s.handler()
}

// established lists, by name, the definitions that discovery shows. A built-in
// group hides any that are in it.
func (c *Catalogue) established() []served {
	var all []served
	for _, name := range slices.Sorted(maps.Keys(c.served)) {
		if s := c.served[name]; apihelpers.IsCRDConditionTrue(s.source, v1.Established) && !baseline.HasGroup(s.source.Spec.Group) {
			all = append(all, s)
		}
	}
	return all
}

func (c *Catalogue) in(wanted schema.GroupVersion) []served {
	return slices.DeleteFunc(c.established(), func(s served) bool {
		return s.source.Spec.Group != wanted.Group || !apihelpers.HasServedCRDVersion(s.source, wanted.Version)
	})
}

// Versions lists the group versions, by group and then by preference.
func (c *Catalogue) Versions() []baseline.Version {
	resources := map[schema.GroupVersion][]metav1.APIResource{}
	for _, s := range c.established() {
		for _, v := range s.source.Spec.Versions {
			if v.Served {
				key := schema.GroupVersion{Group: s.source.Spec.Group, Version: v.Name}
				resources[key] = append(resources[key], describe(s.source, v)...)
			}
		}
	}
	var versions []baseline.Version
	for key, list := range resources {
		versions = append(versions, baseline.Version{GroupVersion: key, Resources: list})
	}
	slices.SortFunc(versions, func(a, b baseline.Version) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), version.CompareKubeAwareVersionStrings(b.Version, a.Version))
	})
	return versions
}

func describe(d *definition, v v1.CustomResourceDefinitionVersion) []metav1.APIResource {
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
		document, err := builder.BuildOpenAPIV3(s.definition, wanted.Version, builder.Options{IncludeSelectableFields: true})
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
			document, err := builder.BuildOpenAPIV2(s.definition, v.Version, builder.Options{V2: true, IncludeSelectableFields: true})
			if err != nil {
				return nil, err
			}
			document.Definitions = openapihandler.PruneDefaults(document.Definitions)
			documents = append(documents, document)
		}
	}
	return builder.MergeSpecs(builtIn, documents...)
}
