// Package server is one in-memory API server: its store, its admission chain,
// and the routes from a request to the handlers that all servers share.
package server

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/webhook"
	"github.com/applysim/applysim/sim/memory/internal/admit"
	"github.com/applysim/applysim/sim/memory/internal/authn"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/crd"
	"github.com/applysim/applysim/sim/memory/internal/inprocess"
	"github.com/applysim/applysim/sim/memory/internal/registry"
	"github.com/applysim/applysim/sim/memory/internal/store"
)

// A Server is one cluster. Its parts are built when first used.
type Server struct {
	settings        backend.Server
	db              *store.DB
	clock           clock.PassiveClock
	base            context.Context // names this cluster to the shared handlers
	clients, itself *inprocess.Listener
	external        http.RoundTripper
	loopback        http.RoundTripper
	stamper         *admit.Stamper
	crds            *crd.Controller
	webhooks        *registry.WebhookRoute
	apiServices     apiServices
	lastView        atomic.Pointer[view]

	informers     func() registry.Informers
	client        func() kubernetes.Interface
	dynamic       func() dynamic.Interface
	authority     func() (*authn.Authority, error)
	authorization func() authorization
	admission     func() (registry.Admitter, error)
}

// Remote is what a cluster needs when its clients are other processes.
type Remote struct {
	// Authentication says whom the cluster knows, beside its ServiceAccounts.
	Authentication authn.Config
	Pace           store.Pace
}

// New returns a new cluster's server.
func New(options backend.Options, remote Remote) *Server {
	virtual := options.Clock
	s := &Server{settings: options.Server, clock: virtual, stamper: admit.NewStamper(virtual)}
	if virtual == nil {
		s.clock = clock.RealClock{}
	}
	started := s.clock.Now()
	s.db = store.NewDB(store.Options{
		Clock: virtual, Revision: baseline.Revision, Pace: remote.Pace,
		Seed: func(resource schema.GroupResource) [][]byte {
			return baseline.Objects(resource, started, options.Server.Ranges())
		},
	})
	s.base = klog.NewContext(context.Background(), klog.Logger{}) // a server's log is no part of its user's
	s.base = registry.NewContext(store.NewContext(s.base, s.db), registry.NewTenant(s))
	s.base = context.WithValue(s.base, serverKey{}, s)
	s.clients, s.itself = inprocess.Listen(s.base), inprocess.Listen(s.base)
	s.external, s.loopback = s.clients.Transport(as(administrator)), s.itself.Transport(as(apiServer))
	loopback := registry.LoopbackConfig(s.loopback)
	s.webhooks = &registry.WebhookRoute{Network: webhook.NewNetwork(options.Webhooks), Informers: s.Informers}
	s.crds = crd.NewController(s.db, s.clock, loopback, s.webhooks)
	s.apiServices.informer = store.NewInformer(s.db, registry.APIServiceReader)
	s.informers = sync.OnceValue(func() registry.Informers { return registry.NewInformers(s.db) })
	s.client = sync.OnceValue(func() kubernetes.Interface { return kubernetes.NewForConfigOrDie(loopback) })
	s.dynamic = sync.OnceValue(func() dynamic.Interface { return dynamic.NewForConfigOrDie(loopback) })
	s.authority = sync.OnceValues(func() (*authn.Authority, error) {
		return remote.Authentication.New("https://"+registry.Host+"/", s.client(), s.informers())
	})
	s.authorization = sync.OnceValue(func() authorization { return newAuthorization(s.settings.Modes(), s.informers()) })
	s.admission = sync.OnceValues(func() (registry.Admitter, error) { return admit.New(s, s.stamper) })
	return s
}

type serverKey struct{}

// Config returns a new administrator's configuration.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: "http://" + registry.Host, Transport: s.external, QPS: -1}
}

// Close ends every request and waits for it. It may be called again.
func (s *Server) Close() {
	s.webhooks.Network.Close() // first, since a write may be waiting for a webhook
	s.clients.Close()
	s.itself.Close() // second, since a client's write may need it to finish
	s.db.Close()
}

// Settings implements registry.Cluster.
func (s *Server) Settings() backend.Server { return s.settings }

// Admission implements registry.Cluster.
func (s *Server) Admission() (registry.Admitter, error) { return s.admission() }

// Authority implements registry.Cluster.
func (s *Server) Authority() (*authn.Authority, error) { return s.authority() }

// Authorizer implements registry.Cluster.
func (s *Server) Authorizer() authorizer.Authorizer { return authorizer.AuthorizerFunc(s.authorize) }

// RuleResolver implements registry.Cluster.
func (s *Server) RuleResolver() authorizer.RuleResolver { return s.authorization() }

// Informers implements registry.Cluster.
func (s *Server) Informers() registry.Informers { return s.informers() }

// Loopback implements registry.Cluster.
func (s *Server) Loopback() http.RoundTripper { return s.loopback }

// Client implements registry.Cluster.
func (s *Server) Client() kubernetes.Interface { return s.client() }

// UID implements registry.Cluster.
func (s *Server) UID(ctx context.Context) types.UID { return s.stamper.UID(ctx) }

// Webhooks implements admit.Cluster.
func (s *Server) Webhooks() *registry.WebhookRoute { return s.webhooks }

// Dynamic implements admit.Cluster.
func (s *Server) Dynamic() dynamic.Interface { return s.dynamic() }

// Mapping implements admit.Cluster.
func (s *Server) Mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, bool) {
	version, _ := s.view().find(kind.GroupVersion())
	for _, resource := range version.Resources {
		if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
			mapping := &meta.RESTMapping{Resource: version.WithResource(resource.Name), GroupVersionKind: kind, Scope: meta.RESTScopeRoot}
			if resource.Namespaced {
				mapping.Scope = meta.RESTScopeNamespace
			}
			return mapping, true
		}
	}
	return nil, false
}

// TypeConverter implements admit.Cluster.
func (s *Server) TypeConverter(kind schema.GroupVersionKind) managedfields.TypeConverter {
	converter, err := s.view().typeConverter(kind.GroupVersion())
	if err != nil {
		return nil
	}
	return converter
}
