package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/memory/internal/admit"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// Every client is envtest's administrator, unless it impersonates someone.
var (
	administrator = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	apiServer     = &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.AllAuthenticated, user.SystemPrivilegedGroup}}
)

// errTokenIgnored is for a client that sends a JWT, such as a ServiceAccount's,
// and so is likely to be testing what that account may do.
var errTokenIgnored = errors.New("authentication is not modelled, so this request ran as the administrator; impersonate the account instead")

type loopbackKey struct{}

func as(caller *user.DefaultInfo) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := request.WithUser(admit.Begin(r.Context()), caller)
		if caller == apiServer {
			ctx = context.WithValue(ctx, loopbackKey{}, true)
		}
		if strings.HasPrefix(r.Header.Get("Authorization"), "Bearer eyJ") {
			warn(w, errTokenIgnored)
		}
		r.Header.Del("Authorization")
		filtered().ServeHTTP(w, r.WithContext(ctx))
	})
}

// filtered is the part of kube-apiserver's filter chain that a client can
// observe, but for authentication and flow control.
var filtered = sync.OnceValue(func() http.Handler {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Context().Value(serverKey{}).(router).route(w, r)
	})
	longRunning := serverfilters.BasicLongRunningRequestCheck(sets.NewString("watch"), sets.NewString())
	handler = filters.WithAuthorization(handler, registry.Authorizer, legacyscheme.Codecs)
	handler = impersonation.WithConstrainedImpersonation(handler, registry.Authorizer, legacyscheme.Codecs)
	handler = filters.WithWarningRecorder(handler)
	handler = filters.WithRequestDeadline(handler, nil, nil, longRunning, legacyscheme.Codecs, registry.RequestTimeout)
	handler = filters.WithCacheControl(handler)
	handler = filters.WithRequestInfo(handler, apirequest.Parser)
	handler = filters.WithRequestReceivedTimestamp(handler)
	return filters.WithAuditInit(handler)
})

type router interface {
	route(http.ResponseWriter, *http.Request)
}

func (s *Server) authorize(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	if caller := a.GetUser(); caller != nil && slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	return s.rbac().Authorize(ctx, a)
}

func newRBAC(informers registry.Informers) *rbac.RBACAuthorizer {
	v1 := informers.Rbac().V1()
	return rbac.New(
		&rbac.RoleGetter{Lister: v1.Roles().Lister()}, &rbac.RoleBindingLister{Lister: v1.RoleBindings().Lister()},
		&rbac.ClusterRoleGetter{Lister: v1.ClusterRoles().Lister()}, &rbac.ClusterRoleBindingLister{Lister: v1.ClusterRoleBindings().Lister()})
}
