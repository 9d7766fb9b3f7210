// Package registry builds Kubernetes' own REST handlers, once for the process
// and only when a request needs them. What belongs to one cluster reaches
// them through the request's context, as a Tenant.
package registry

import (
	"context"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/authn"
)

// A Cluster is what the shared handlers need from the cluster being served.
type Cluster interface {
	Settings() backend.Server
	Admission() (Admitter, error)
	Authority() (*authn.Authority, error)
	Authorizer() authorizer.Authorizer
	RuleResolver() authorizer.RuleResolver
	Informers() Informers
	// Loopback and Client reach the cluster as the API server itself.
	Loopback() http.RoundTripper
	Client() kubernetes.Interface
	// UID returns the UID of the object that the request is creating.
	UID(ctx context.Context) types.UID
}

// An Admitter runs both phases of admission.
type Admitter interface {
	Admit(context.Context, admission.Attributes, admission.ObjectInterfaces) error
	Validate(context.Context, admission.Attributes, admission.ObjectInterfaces) error
}

// A Tenant is a cluster, and the storage that cannot be shared because
// upstream drops the context on its way through.
type Tenant struct {
	Cluster
	services func() (*serviceStorage, error)
	eviction func() (*podstore.EvictionREST, error)
}

// NewTenant builds nothing yet.
func NewTenant(cluster Cluster) *Tenant {
	return &Tenant{
		Cluster:  cluster,
		services: sync.OnceValues(func() (*serviceStorage, error) { return newServiceStorage(cluster) }),
		eviction: sync.OnceValues(func() (*podstore.EvictionREST, error) {
			pods, err := podstore.NewStorage(builtInOptions(), nil, nil, cluster.Client().PolicyV1(), Authorizer)
			return pods.Eviction, err
		}),
	}
}

type tenantKey struct{}

// NewContext directs the handlers' calls made with ctx to tenant.
func NewContext(ctx context.Context, tenant *Tenant) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

func tenantOf(ctx context.Context) *Tenant { return ctx.Value(tenantKey{}).(*Tenant) }

// Admission is that of the cluster being served.
var Admission admission.Interface = tenantAdmission{}

type tenantAdmission struct{}

func (tenantAdmission) Handles(admission.Operation) bool { return true }

func (tenantAdmission) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	chain, err := tenantOf(ctx).Admission()
	if err != nil {
		return err
	}
	return chain.Admit(ctx, a, o)
}

func (tenantAdmission) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	chain, err := tenantOf(ctx).Admission()
	if err != nil {
		return err
	}
	return chain.Validate(ctx, a, o)
}

// Authorizer is that of the cluster being served.
var Authorizer = authorizer.AuthorizerFunc(func(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	return tenantOf(ctx).Authorizer().Authorize(ctx, a)
})

type tenantRules struct{}

func (tenantRules) RulesFor(ctx context.Context, u user.Info, namespace string) ([]authorizer.ResourceRuleInfo, []authorizer.NonResourceRuleInfo, bool, error) {
	return tenantOf(ctx).RuleResolver().RulesFor(ctx, u, namespace)
}

type tenantTransport struct{}

func (tenantTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return tenantOf(r.Context()).Loopback().RoundTrip(r)
}

// Host is where clients believe the server to be. Nothing can listen on port
// zero, so a client that loses its transport reaches nobody.
const Host = "127.0.0.1:0"

// LoopbackConfig is the API server's configuration for calling itself.
func LoopbackConfig(transport http.RoundTripper) *rest.Config {
	return &rest.Config{
		Host: "http://" + Host, Transport: transport, QPS: -1,
		UserAgent: "kube-apiserver", WarningHandler: rest.NoWarnings{},
	}
}

// tenantClient serves the storage that passes its context on to a client.
var tenantClient = sync.OnceValue(func() kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(LoopbackConfig(tenantTransport{}))
})
