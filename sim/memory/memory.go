// Package memory is the backend that needs no binary, socket or network. It
// runs Kubernetes' own REST handlers, validation and admission over a store
// in memory, and clients reach it through an in-process transport.
//
// UIDs, generated names, cluster IPs and node ports come in a fixed sequence
// for each cluster, so with a virtual clock the same requests give the same
// bytes. docs/fidelity.md lists what differs from kube-apiserver.
package memory

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/admit"
	"github.com/applysim/applysim/sim/memory/internal/authn"
	"github.com/applysim/applysim/sim/memory/internal/inprocess"
	"github.com/applysim/applysim/sim/memory/internal/registry"
	"github.com/applysim/applysim/sim/memory/internal/server"
	"github.com/applysim/applysim/sim/memory/internal/store"
)

// New returns the memory backend. It builds nothing until a request needs it.
func New() backend.Backend { return NewWith(Remote{}) }

// Authentication says whom a cluster knows, beside its ServiceAccounts.
type Authentication = authn.Config

// Remote is what a cluster needs when its clients are other processes.
type Remote = server.Remote

// Pace is the time that a real server's storage takes.
type Pace = store.Pace

// NewWith is New for clusters that other processes reach. See [Over].
func NewWith(remote Remote) backend.Backend {
	return &memoryBackend{remote: remote, open: map[*cluster]struct{}{}}
}

// Over is for passing on a request that came over a connection. Sent with the returned context, it is
// not the administrator's: the cluster authenticates it by the connection's certificate and its own headers.
func Over(ctx context.Context, connection tls.ConnectionState) context.Context {
	return inprocess.Over(ctx, &connection)
}

// Check refuses the settings with which a cluster would not start. It settles the release that this process answers for.
func Check(server backend.Server) error {
	if err := registry.Emulate(server.Kubernetes); err != nil {
		return err
	}
	return cmp.Or(server.Check(), admit.Check(server), registry.Check(server))
}

type memoryBackend struct {
	remote Remote

	mu   sync.Mutex
	open map[*cluster]struct{} // nil once closed
}

func (*memoryBackend) Name() string { return "memory" }

func (b *memoryBackend) Start(ctx context.Context, options backend.Options) (backend.Cluster, error) {
	if err := cmp.Or(ctx.Err(), Check(options.Server)); err != nil {
		return nil, err
	}
	if err := registry.Adopt(options.Server); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		return nil, errors.New("the memory backend is closed")
	}
	c := &cluster{backend: b, server: server.New(options, b.remote)}
	b.open[c] = struct{}{}
	return c, nil
}

func (b *memoryBackend) Close() error {
	b.mu.Lock()
	open := b.open
	b.open = nil
	b.mu.Unlock()
	for c := range maps.Keys(open) {
		c.server.Close()
	}
	return nil
}

type cluster struct {
	backend *memoryBackend
	server  *server.Server
}

func (c *cluster) Config() *rest.Config { return c.server.Config() }

func (c *cluster) Close() error {
	c.server.Close()
	c.backend.mu.Lock()
	defer c.backend.mu.Unlock()
	delete(c.backend.open, c)
	return nil
}
