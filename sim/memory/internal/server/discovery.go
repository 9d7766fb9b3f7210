package server

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	openapihandler3 "k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/crd"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// A view is the API that a cluster describes to its clients, for as long as
// its custom resources stay the same.
type view struct {
	custom *crd.Catalogue

	versions   func() []baseline.Version
	apis       func() (http.Handler, error)
	openAPIV2  func() (http.Handler, error)
	customV3   func() *openapihandler3.OpenAPIService
	converters sync.Map // schema.GroupVersion to managedfields.TypeConverter
}

func newView(custom *crd.Catalogue) *view {
	v := &view{custom: custom}
	v.versions = sync.OnceValue(func() []baseline.Version { return slices.Concat(baseline.Versions(), custom.Versions()) })
	v.apis = sync.OnceValues(func() (http.Handler, error) { return groupsRoot(v.versions()) })
	v.openAPIV2 = sync.OnceValues(v.buildOpenAPIV2)
	v.customV3 = sync.OnceValue(v.buildCustomV3)
	return v
}

// plainView serves every cluster that has no custom resources.
var plainView = sync.OnceValue(func() *view { return newView(&crd.Catalogue{}) })

func (s *Server) view() *view {
	custom := s.crds.Catalogue()
	if custom.Empty() {
		return plainView()
	}
	v := s.lastView.Load()
	if v == nil || v.custom != custom {
		v = newView(custom)
		s.lastView.Store(v)
	}
	return v
}

func (v *view) find(wanted schema.GroupVersion) (baseline.Version, bool) {
	for _, version := range v.custom.VersionsOf(wanted.Group) {
		if version.GroupVersion == wanted {
			return version, true
		}
	}
	return baseline.Find(wanted)
}

func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "api/" + version.Version
	}
	return "apis/" + version.String()
}

func (v *view) paths() []string {
	paths := []string{"/api", "/apis", "/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version"}
	for _, version := range v.versions() {
		paths = append(paths, "/"+pathOf(version.GroupVersion))
		if version.Group != "" {
			paths = append(paths, "/apis/"+version.Group)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (s *Server) serveDiscovery(w http.ResponseWriter, r *http.Request, path string) {
	handler, err := s.discoveryHandler(strings.Split(path, "/"))
	switch {
	case err != nil:
		writeError(w, r, err)
	case handler == nil:
		http.NotFound(w, r)
	case r.Method != http.MethodGet:
		writeError(w, r, errMethodNotAllowed)
	default:
		handler.ServeHTTP(w, r)
	}
}

// discoveryHandler returns nil for a path that the real server has no route to.
func (s *Server) discoveryHandler(parts []string) (http.Handler, error) {
	v := s.view()
	var wanted schema.GroupVersion
	switch {
	case len(parts) == 1 && parts[0] == "api":
		return coreRoot()
	case len(parts) == 1:
		return v.apis()
	case parts[0] == "api":
		wanted.Version = parts[1]
	case len(parts) == 2:
		for _, group := range baseline.GroupsOf(slices.Concat(baseline.Versions(), v.custom.VersionsOf(parts[1]))) {
			if group.Name == parts[1] {
				return discovery.NewAPIGroupHandler(legacyscheme.Codecs, group), nil
			}
		}
		return nil, nil
	default:
		wanted = schema.GroupVersion{Group: parts[1], Version: parts[2]}
	}
	if handler, builtIn := builtInResourceLists()[wanted]; builtIn {
		return handler, nil
	}
	if version, ok := v.find(wanted); ok {
		return resourceList(version), nil
	}
	if err := s.refuseAggregated(wanted); err != nil || !baseline.HasGroup(wanted.Group) {
		return nil, err
	}
	return nil, errNoSuchResource
}

func resourceList(version baseline.Version) http.Handler {
	return discovery.NewAPIVersionHandler(legacyscheme.Codecs, version.GroupVersion,
		discovery.APIResourceListerFunc(func() []metav1.APIResource { return version.Resources }))
}

var builtInResourceLists = sync.OnceValue(func() map[schema.GroupVersion]http.Handler {
	handlers := map[schema.GroupVersion]http.Handler{}
	for _, version := range baseline.Versions() {
		handlers[version.GroupVersion] = &unchanging{encode: resourceList(version)}
	}
	return handlers
})

var addresses = discovery.DefaultAddresses{DefaultAddress: registry.Host}

var coreRoot = sync.OnceValues(func() (http.Handler, error) {
	core := slices.DeleteFunc(slices.Clone(baseline.Versions()), func(v baseline.Version) bool { return v.Group != "" })
	return withAggregated(discovery.NewLegacyRootAPIHandler(addresses, legacyscheme.Codecs, "/api"), core)
})

func groupsRoot(versions []baseline.Version) (http.Handler, error) {
	versions = slices.DeleteFunc(slices.Clone(versions), func(v baseline.Version) bool { return v.Group == "" })
	list := &metav1.APIGroupList{Groups: baseline.GroupsOf(versions)}
	return withAggregated(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		responsewriters.WriteObjectNegotiated(legacyscheme.Codecs, negotiation.DefaultEndpointRestrictions, schema.GroupVersion{Version: "v1"}, w, r, http.StatusOK, list.DeepCopy(), false)
	}), versions)
}

// withAggregated serves the aggregated document to the clients that ask for it.
func withAggregated(plain http.Handler, versions []baseline.Version) (http.Handler, error) {
	var groups []discoveryv2.APIGroupDiscovery
	for i, version := range versions {
		resources, err := endpoints.ConvertGroupVersionIntoToDiscovery(version.Resources)
		if err != nil {
			return nil, err
		}
		if !baseline.HasGroup(version.Group) {
			qualifyKinds(resources, version.GroupVersion)
		}
		if i == 0 || versions[i-1].Group != version.Group {
			groups = append(groups, discoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: version.Group}})
		}
		group := &groups[len(groups)-1]
		group.Versions = append(group.Versions, discoveryv2.APIVersionDiscovery{Version: version.Version, Resources: resources, Freshness: discoveryv2.DiscoveryFreshnessCurrent})
	}
	document := &discoveryv2.APIGroupDiscoveryList{Items: groups}
	encoded, err := document.Marshal()
	if err != nil {
		return nil, err
	}
	etag := fmt.Sprintf("%X", sha512.Sum512(encoded))
	// Upstream's resource manager would do this, but it logs every group.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		codecs := discoveryCodecs()
		accepted, _ := negotiation.NegotiateMediaTypeOptions(r.Header.Get("Accept"), codecs.SupportedMediaTypes(), aggregated.DiscoveryEndpointRestrictions)
		switch {
		case !aggregated.IsAggregatedDiscoveryGVK(accepted.Convert):
			plain.ServeHTTP(w, r)
		case accepted.Convert.GroupVersion() != discoveryv2.SchemeGroupVersion:
			w.WriteHeader(http.StatusNotFound)
		default:
			own := *document // encoding sets the kind
			aggregated.ServeHTTPWithETag(&own, etag, discoveryv2.SchemeGroupVersion, codecs, w, r)
		}
	}), nil
}

var discoveryCodecs = sync.OnceValue(func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	utilruntime.Must(discoveryv2.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme)
})

// qualifyKinds spells out each kind's group and version, which the real
// server does for custom resources only.
func qualifyKinds(resources []discoveryv2.APIResourceDiscovery, version schema.GroupVersion) {
	qualify := func(kind *metav1.GroupVersionKind) {
		if kind.Version == "" {
			kind.Group, kind.Version = version.Group, version.Version
		}
	}
	for _, resource := range resources {
		qualify(resource.ResponseKind)
		for _, subresource := range resource.Subresources {
			qualify(subresource.ResponseKind)
		}
	}
}
