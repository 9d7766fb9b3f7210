package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/kube-openapi/pkg/cached"
	openapihandler "k8s.io/kube-openapi/pkg/handler"
	openapihandler3 "k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/spec3"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

func (v *view) serveOpenAPI(w http.ResponseWriter, r *http.Request, path string) {
	if path == "openapi/v3" {
		responsewriters.WriteRawJSON(http.StatusOK, v.indexV3(), w)
		return
	}
	handler, err := v.document(path)
	if err != nil {
		writeError(w, r, err)
		return
	}
	// Upstream would redirect from the index's hash to one of its own.
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawQuery = "/"+path, ""
	handler.ServeHTTP(w, r)
}

// indexV3 hashes what each document is made from, so as not to build them all.
func (v *view) indexV3() openapihandler3.OpenAPIV3Discovery {
	index := openapihandler3.OpenAPIV3Discovery{Paths: map[string]openapihandler3.OpenAPIV3DiscoveryGroupVersion{}}
	for _, version := range v.versions() {
		path := pathOf(version.GroupVersion)
		hash := sha256.Sum256([]byte(backend.CurrentRelease().GitVersion() + path + v.custom.Digest(version.GroupVersion)))
		index.Paths[path] = openapihandler3.OpenAPIV3DiscoveryGroupVersion{ServerRelativeURL: fmt.Sprintf("/openapi/v3/%s?hash=%X", path, hash)}
	}
	return index
}

func (v *view) document(path string) (http.Handler, error) {
	if path == "openapi/v2" {
		return v.openAPIV2()
	}
	for _, version := range v.versions() {
		if path != "openapi/v3/"+pathOf(version.GroupVersion) {
			continue
		}
		if baseline.HasGroup(version.Group) {
			return registry.OpenAPIV3(version.GroupVersion)
		}
		return http.HandlerFunc(v.customV3().HandleGroupVersion), nil
	}
	if strings.HasPrefix(path, "openapi/v3/") {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) }), nil
	}
	return http.NotFoundHandler(), nil
}

func (v *view) buildCustomV3() *openapihandler3.OpenAPIService {
	service := openapihandler3.NewOpenAPIService()
	for _, version := range v.custom.Versions() {
		service.UpdateGroupVersionLazy(pathOf(version.GroupVersion), cached.Once(cached.Func(func() (*spec3.OpenAPI, string, error) {
			document, err := v.custom.OpenAPIV3(version.GroupVersion)
			return document, v.custom.Digest(version.GroupVersion), err
		})))
	}
	return service
}

func (v *view) buildOpenAPIV2() (http.Handler, error) {
	document, err := registry.OpenAPIV2()
	if err == nil && !v.custom.Empty() {
		document, err = v.custom.OpenAPIV2(document)
	}
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	openapihandler.NewOpenAPIService(document).RegisterOpenAPIVersionedService("/openapi/v2", mux)
	return mux, nil
}

// typeConverter knows every kind of a group version.
func (v *view) typeConverter(version schema.GroupVersion) (managedfields.TypeConverter, error) {
	if baseline.HasGroup(version.Group) {
		return registry.TypeConverter(version.Group)
	}
	if known, ok := v.converters.Load(version); ok {
		return known.(managedfields.TypeConverter), nil
	}
	document, err := v.custom.OpenAPIV3(version)
	if err != nil {
		return nil, err
	}
	if document.Components == nil {
		return nil, errNoSuchResource
	}
	converter, err := managedfields.NewTypeConverter(document.Components.Schemas, false)
	if err == nil {
		v.converters.Store(version, converter)
	}
	return converter, err
}
