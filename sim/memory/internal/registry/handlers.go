package registry

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// kube-apiserver's defaults.
const (
	MaxRequestBytes = 3 << 20
	RequestTimeout  = time.Minute
	MinWatchTimeout = 30 * time.Minute
)

// equivalents tells admission which resources are views of the same objects.
// Events span two groups, either of which may be built first.
var equivalents = sync.OnceValue(func() runtime.EquivalentResourceRegistry {
	registry := runtime.NewEquivalentResourceRegistryWithIdentity(storageFactory().ResourcePrefix)
	for _, version := range baseline.Versions() {
		if version.Has("events") {
			registry.RegisterKindFor(version.WithResource("events"), "", version.WithKind("Event"))
		}
	}
	return registry
})

var handlers memo[schema.GroupResource, http.Handler]

// Handler serves a built-in resource and its subresources, in every version.
func Handler(resource schema.GroupResource) (http.Handler, error) {
	return handlers.get(resource, func() (http.Handler, error) {
		versions, err := apiVersions(resource.Group, func(name string) bool {
			parent, _, _ := strings.Cut(name, "/")
			return parent == resource.Resource
		})
		if err != nil {
			return nil, err
		}
		converter, err := newConverter(versions)
		if err != nil {
			return nil, err
		}
		container := newContainer()
		for _, version := range versions {
			version.TypeConverter = converter
			if _, _, err := version.InstallREST(container); err != nil {
				return nil, err
			}
		}
		return withoutLaterFields(http.HandlerFunc(container.Dispatch)), nil
	})
}

func newContainer() *restful.Container {
	unfiltered := func(handler http.Handler) http.Handler { return handler }
	return genericserver.NewAPIServerHandler("kube-apiserver", legacyscheme.Codecs, unfiltered, nil).GoRestfulContainer
}

// apiVersions describes, ready to install, the wanted resources of a group.
func apiVersions(group string, wanted func(resource string) bool) ([]*endpoints.APIGroupVersion, error) {
	info, err := groupStorage(group)
	if err != nil {
		return nil, err
	}
	servedIn := map[string][]string{}
	var versions []*endpoints.APIGroupVersion
	for _, version := range versionsOf(group, info) {
		storage := storageMap{}
		for name, resource := range info.VersionedResourcesStorageMap[version.Version] {
			if wanted(name) {
				storage[name] = resource
				servedIn[name] = append(servedIn[name], version.String())
			}
		}
		if len(storage) == 0 {
			continue
		}
		versions = append(versions, &endpoints.APIGroupVersion{
			Root: rootOf(group), GroupVersion: version, Storage: storage, AllServedVersionsByResource: servedIn,
			MetaGroupVersion: info.MetaGroupVersion, OptionsExternalVersion: info.OptionsExternalVersion,
			ParameterCodec: info.ParameterCodec, Serializer: info.NegotiatedSerializer,
			Creater: info.Scheme, Convertor: info.Scheme, ConvertabilityChecker: info.Scheme, Defaulter: info.Scheme, Typer: info.Scheme,
			UnsafeConvertor: runtime.UnsafeObjectConvertor(info.Scheme), Namer: meta.NewAccessor(),
			EquivalentResourceRegistry: equivalents(), Admit: Admission, Authorizer: Authorizer,
			MinRequestTimeout: MinWatchTimeout, MaxRequestBodyBytes: MaxRequestBytes,
		})
	}
	return versions, nil
}
