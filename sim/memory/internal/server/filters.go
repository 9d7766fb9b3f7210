package server

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/features"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/memory/internal/admit"
	"github.com/applysim/applysim/sim/memory/internal/authn"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// A client in this process is envtest's administrator, unless it sends a ServiceAccount's token or impersonates someone.
var (
	administrator = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	apiServer     = &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.AllAuthenticated, user.SystemPrivilegedGroup}}
)

type loopbackKey struct{}

func as(caller *user.DefaultInfo) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := admit.Begin(r.Context())
		if caller == apiServer {
			ctx = context.WithValue(ctx, loopbackKey{}, true)
		}
		if isJWT := strings.HasPrefix(r.Header.Get("Authorization"), "Bearer eyJ"); r.TLS == nil && !isJWT {
			ctx = request.WithUser(ctx, caller)
			r.Header.Del("Authorization")
		}
		filtered().ServeHTTP(w, r.WithContext(ctx))
	})
}

// filtered is the part of kube-apiserver's filter chain that a client can observe, but for flow control.
var filtered = sync.OnceValue(func() http.Handler {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routerOf(r).route(w, r) })
	longRunning := serverfilters.BasicLongRunningRequestCheck(sets.NewString("watch"), sets.NewString())
	handler = filters.WithAuthorization(handler, registry.Authorizer, legacyscheme.Codecs)
	if feature.DefaultFeatureGate.Enabled(features.ConstrainedImpersonation) {
		handler = impersonation.WithConstrainedImpersonation(handler, registry.Authorizer, legacyscheme.Codecs)
	} else {
		handler = impersonation.WithImpersonation(handler, registry.Authorizer, legacyscheme.Codecs)
	}
	handler = withAuthentication(handler)
	handler = filters.WithWarningRecorder(handler)
	handler = filters.WithRequestDeadline(handler, nil, nil, longRunning, legacyscheme.Codecs, registry.RequestTimeout)
	handler = filters.WithCacheControl(handler)
	handler = filters.WithRequestInfo(handler, apirequest.Parser)
	handler = filters.WithRequestReceivedTimestamp(handler)
	return filters.WithAuditInit(handler)
})

// withAuthentication finds out who sent a request, if that is not known yet.
func withAuthentication(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, known := request.UserFrom(r.Context()); known {
			next.ServeHTTP(w, r)
			return
		}
		own, err := routerOf(r).Authority()
		if err != nil {
			writeError(w, r, err)
			return
		}
		filters.WithAuthentication(next, own.Authenticator, filters.Unauthorized(legacyscheme.Codecs), own.Audiences, nil).ServeHTTP(w, r)
	})
}

func routerOf(r *http.Request) router { return r.Context().Value(serverKey{}).(router) }

type router interface {
	route(http.ResponseWriter, *http.Request)
	Authority() (*authn.Authority, error)
}
