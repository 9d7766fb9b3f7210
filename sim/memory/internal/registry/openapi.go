package registry

import (
	"maps"
	"net/http"
	"sync"

	"github.com/emicklei/go-restful/v3"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/apiserver/pkg/server/routes"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	"k8s.io/kube-openapi/pkg/builder"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/common/restfuladapter"
	openapihandler "k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

const bearerToken = "Bearer Token authentication"

type definitionMap = map[string]common.OpenAPIDefinition

var namer = sync.OnceValue(func() *endpointsopenapi.DefinitionNamer {
	return endpointsopenapi.NewDefinitionNamer(legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme)
})

var definitions = sync.OnceValue(func() definitionMap {
	refs := map[string]spec.Ref{} // parsing one is slow, and most recur
	return releaseDefinitions(func(name string) spec.Ref {
		ref, ok := refs[name]
		if !ok {
			ref = spec.MustCreateRef("#/components/schemas/" + common.EscapeJsonPointer(name))
			refs[name] = ref
		}
		return ref
	})
})

// releaseDefinitions have the fields of this process's release, described as the latest does.
func releaseDefinitions(refer common.ReferenceCallback) definitionMap {
	all := generatedopenapi.GetOpenAPIDefinitions(refer)
	for name, change := range baseline.SchemaChanges() {
		definition := all[name]
		for _, later := range change.Later {
			delete(definition.Schema.Properties, later)
		}
		for _, withdrawn := range change.Withdrawn {
			definition.Schema.Properties[withdrawn] = spec.Schema{}
		}
		for field, values := range change.Enums {
			property := definition.Schema.Properties[field]
			property.Enum = values
			definition.Schema.Properties[field] = property
		}
		if change.Required != nil {
			definition.Schema.Required = *change.Required
		}
		all[name] = definition
	}
	return all
}

// copyDefinitions adds to own the named definitions and those they depend on.
// The builders write to a definition's extensions, so each gets its own.
func copyDefinitions(own definitionMap, names ...string) {
	for _, name := range names {
		definition, known := definitions()[name]
		if _, copied := own[name]; known && !copied {
			definition.Schema.Extensions = maps.Clone(definition.Schema.Extensions)
			own[name] = definition
			copyDefinitions(own, definition.Dependencies...)
		}
	}
}

func configV3(own definitionMap) *common.OpenAPIV3Config {
	config := genericserver.DefaultOpenAPIV3Config(func(common.ReferenceCallback) definitionMap { return own }, namer())
	config.Info.Title, config.Info.Version = "Kubernetes", EffectiveVersion().EmulationVersion().String()
	config.SecuritySchemes = spec3.SecuritySchemes{"BearerToken": {SecuritySchemeProps: spec3.SecuritySchemeProps{
		Type: "apiKey", Name: "authorization", In: "header", Description: bearerToken,
	}}}
	config.CommonResponses = map[int]*spec3.Response{http.StatusUnauthorized: {ResponseProps: spec3.ResponseProps{Description: "Unauthorized"}}}
	return config
}

func configV2() *common.Config {
	config := genericserver.DefaultOpenAPIConfig(releaseDefinitions, namer())
	config.Info.Title, config.Info.Version = "Kubernetes", EffectiveVersion().EmulationVersion().String()
	config.SecurityDefinitions = &spec.SecurityDefinitions{"BearerToken": {SecuritySchemeProps: spec.SecuritySchemeProps{
		Type: "apiKey", Name: "authorization", In: "header", Description: bearerToken,
	}}}
	config.DefaultSecurity = []map[string][]string{{"BearerToken": {}}}
	config.CommonResponses = map[int]spec.Response{http.StatusUnauthorized: {ResponseProps: spec.ResponseProps{Description: "Unauthorized"}}}
	return config
}

// Schemas returns the named OpenAPI v3 schemas and all that they refer to.
func Schemas(names ...string) (map[string]*spec.Schema, error) {
	own := definitionMap{}
	copyDefinitions(own, names...)
	return builder3.BuildOpenAPIDefinitionsForResources(configV3(own), names...)
}

// Routes installs every resource of a built-in group version, to be described
// and not to be served.
func Routes(wanted schema.GroupVersion) (*restful.Container, error) {
	versions, err := apiVersions(wanted.Group, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	container := newContainer()
	for _, version := range versions {
		if version.GroupVersion == wanted {
			version.TypeConverter = managedfields.NewDeducedTypeConverter()
			_, _, err = version.InstallREST(container)
		}
	}
	return container, err
}

var documentsV3 memo[schema.GroupVersion, http.Handler]

// OpenAPIV3 serves the document of a built-in group version.
func OpenAPIV3(version schema.GroupVersion) (http.Handler, error) {
	return documentsV3.get(version, func() (http.Handler, error) {
		container, err := Routes(version)
		if err != nil {
			return nil, err
		}
		own := definitionMap{}
		for name := range definitions() {
			copyDefinitions(own, name)
		}
		service := routes.OpenAPI{V3Config: configV3(own)}.InstallV3(container, mux.NewPathRecorderMux("openapi"))
		return http.HandlerFunc(service.HandleGroupVersion), nil
	})
}

// OpenAPIV2 is the one document that describes every built-in resource.
// Callers share it and must not change it.
var OpenAPIV2 = sync.OnceValues(func() (*spec.Swagger, error) {
	roots, described := newContainer(), aggregated.WrapAggregatedDiscoveryToHandler(nil, nil, nil)
	routes.Version{Version: &version.Info{}}.Install(roots)
	services := append(roots.RegisteredWebServices(),
		described.GenerateWebService("/api", metav1.APIVersions{}), described.GenerateWebService("/apis", metav1.APIGroupList{}))
	for _, group := range baseline.Groups() {
		if group.Name != "" {
			services = append(services, discovery.NewAPIGroupHandler(legacyscheme.Codecs, group).WebService())
		}
	}
	for _, version := range baseline.Versions() {
		container, err := Routes(version.GroupVersion)
		if err != nil {
			return nil, err
		}
		services = append(services, container.RegisteredWebServices()...)
	}
	document, err := builder.BuildOpenAPISpecFromRoutes(restfuladapter.AdaptWebServices(services), configV2())
	if err != nil {
		return nil, err
	}
	document.Definitions = openapihandler.PruneDefaults(document.Definitions)
	return document, nil
})
