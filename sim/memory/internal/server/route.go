package server

import (
	"fmt"
	"net/http"
	"strings"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// notModelled are the built-in resources that need a kubelet or a network.
// Discovery lists them, as the real server's does.
var notModelled = map[string]bool{
	"pods/attach": true, "pods/exec": true, "pods/log": true, "pods/portforward": true, "pods/proxy": true,
	"nodes/proxy": true, "services/proxy": true,
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	info, _ := request.RequestInfoFrom(r.Context())
	if !info.IsResourceRequest {
		s.routeOther(w, r)
		return
	}
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	fromClient := r.Context().Value(loopbackKey{}) == nil
	if fromClient && resource == apiServiceResource {
		s.keepAPIServices(w)
	}
	handler, err := s.handlerFor(info)
	if err != nil {
		writeError(w, r, err)
		return
	}
	handler.ServeHTTP(w, r)
	if fromClient && r.Method != http.MethodGet {
		s.settle(w, resource)
	}
}

func (s *Server) handlerFor(info *request.RequestInfo) (http.Handler, error) {
	wanted := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	if version, builtIn := baseline.Find(wanted.GroupVersion()); builtIn {
		name := strings.TrimSuffix(info.Resource+"/"+info.Subresource, "/")
		switch {
		case !version.Has(info.Resource):
			return nil, errNoSuchResource
		case notModelled[name]:
			return nil, notModelledError(name)
		}
		return registry.Handler(wanted.GroupResource())
	}
	if err := s.refuseAggregated(wanted.GroupVersion()); err != nil {
		return nil, err
	}
	if baseline.HasGroup(info.APIGroup) {
		return nil, errNoSuchResource
	}
	handler, err := s.crds.Catalogue().Handler(wanted.GroupResource())
	if handler == nil && err == nil {
		return http.NotFoundHandler(), nil
	}
	return handler, err
}

// settle does the work that a write leaves for kube-apiserver's own
// controllers. The reply is written by now but not sent, so it shows none of
// that work, as on the real server, and the client's next request shows all.
func (s *Server) settle(w http.ResponseWriter, resource schema.GroupResource) {
	switch {
	case resource.Group == flowcontrolv1.GroupName:
		warn(w, s.markDanglingFlows())
	case resource == apiServiceResource:
		s.keepAPIServices(w)
	case s.crds.Concerns(resource):
		warn(w, s.crds.Settle(s.base))
		if s.db.Touched(registry.GroupedPrefix(apiServiceResource)) {
			s.keepAPIServices(w)
		}
	}
}

// warn reports a failure that is not the request's own.
func warn(w http.ResponseWriter, err error) {
	if err == nil {
		return
	}
	text := strings.Join(strings.Fields("applysim's memory backend: "+err.Error()), " ")
	if header, err := utilnet.NewWarningHeader(299, "-", text); err == nil {
		w.Header().Add("Warning", header)
	}
}

var (
	errNoSuchResource   = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	errMethodNotAllowed = apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, "", schema.GroupResource{}, "", "", 0, false)
)

func notModelledError(what string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotImplemented, Reason: "NotModelled",
		Message: fmt.Sprintf("%s is not modelled by applysim's memory backend", what),
	}}
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	responsewriters.ErrorNegotiated(err, legacyscheme.Codecs, schema.GroupVersion{}, w, r)
}

// routeOther serves the paths that are not resources.
func (s *Server) routeOther(w http.ResponseWriter, r *http.Request) {
	path := strings.Trim(r.URL.Path, "/")
	switch first, _, _ := strings.Cut(path, "/"); first {
	case "api", "apis":
		s.serveDiscovery(w, r, path)
	case "openapi":
		s.view().serveOpenAPI(w, r, path)
	case "version":
		responsewriters.WriteRawJSON(http.StatusOK, versionInfo(), w)
	case "healthz", "livez", "readyz":
		health().ServeHTTP(w, r)
	case "":
		responsewriters.WriteRawJSON(http.StatusOK, metav1.RootPaths{Paths: s.view().paths()}, w)
	case "metrics", "debug", "logs", "flagz", "statusz", "openid", ".well-known":
		writeError(w, r, notModelledError("/"+path))
	default:
		http.NotFound(w, r)
	}
}
