// Package envtest is the backend that runs a real kube-apiserver and etcd, by
// way of controller-runtime's envtest. It is the oracle for the memory backend.
//
// A server takes seconds to start, so a closed cluster's server is wiped and
// used again. Clusters that are open at the same time have a server each.
//
// The servers listen on 127.0.0.1 and dial nothing but each other and the webhooks
// that a cluster's options allow. Remote APIServices are refused.
// USE_EXISTING_CLUSTER and KUBECONFIG have no effect.
package envtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/webhook"
)

// Options configure the backend. The zero value suits most uses.
type Options struct {
	// APIServer and Etcd are the paths of the binaries. Binary finds those
	// that are left empty.
	APIServer, Etcd string
}

var errBackendClosed = errors.New("the envtest backend is closed")

// New returns the backend, or a *MissingError if a binary is not installed.
// It starts no process until a cluster is asked for.
func New(options Options) (backend.Backend, error) {
	if _, err := options.found(); err != nil {
		return nil, err
	}
	p := &pool{options: options, open: map[*cluster]struct{}{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p, nil
}

// found has the path of each binary. That of the API server may change until the process has been asked for a release.
func (o Options) found() (_ Options, err error) {
	if o.APIServer == "" {
		if o.APIServer, err = Binary(apiServerName); err != nil {
			return o, err
		}
	}
	if o.Etcd == "" {
		if o.Etcd, err = Binary(etcdName); err != nil {
			return o, err
		}
	}
	return o, cmp.Or(refuseStandIn(o.APIServer), refuseStandIn(o.Etcd))
}

type pool struct {
	options  Options
	life     context.Context
	end      context.CancelCauseFunc
	starting sync.WaitGroup

	mu   sync.Mutex
	idle []*server
	open map[*cluster]struct{}

	closing  sync.Once
	closeErr error
}

func (*pool) Name() string { return "envtest" }

func (p *pool) Start(ctx context.Context, options backend.Options) (backend.Cluster, error) {
	release, err := backend.Ask(options.Server.Kubernetes)
	if err := cmp.Or(err, options.Server.Check()); err != nil {
		return nil, err
	}
	options.Server.Kubernetes = release
	if modes := options.Server.Modes(); !slices.Contains(modes, backend.RBAC) || slices.Contains(modes, backend.AlwaysAllow) {
		return nil, errors.New("the envtest backend needs the authorization mode RBAC, without AlwaysAllow: it asks for the server's health with no credentials")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p.mu.Lock()
	if p.life.Err() != nil {
		p.mu.Unlock()
		return nil, errBackendClosed
	}
	p.starting.Add(1)
	defer p.starting.Done()
	var used *server
	if last := len(p.idle) - 1; last >= 0 {
		used, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(errBackendClosed) })()
	server, err := p.cleanServer(ctx, used, options)
	if err != nil {
		return nil, err
	}
	c := &cluster{pool: p, server: server, gate: newGate(), network: webhook.NewNetwork(options.Webhooks)}
	server.egress.network.Store(c.network)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[c] = struct{}{}
	return c, nil
}

// cleanServer wipes used, if there is one, and replaces it unless it is then
// as good as new, and has the settings wanted.
func (p *pool) cleanServer(ctx context.Context, used *server, wanted backend.Options) (*server, error) {
	release := wanted.Server.Kubernetes
	if used != nil {
		if used.is(release) && used.settings.Equal(wanted.Server) && used.callsWebhooks == wanted.Webhooks.Called() && used.wipe(ctx) == nil {
			used.hasWebhooks.Store(false)
			return used, nil
		}
		if err := used.stop(); err != nil {
			return nil, err
		}
	}
	binaries, err := p.options.found()
	if err != nil {
		return nil, err
	}
	fresh, err := startServer(ctx, binaries, wanted)
	if err == nil && !fresh.is(release) {
		return nil, errors.Join(fmt.Errorf("%s is Kubernetes %s, and %s was asked for", binaries.APIServer, fresh.version, release), fresh.stop())
	}
	return fresh, err
}

func (p *pool) Close() error {
	p.closing.Do(func() {
		p.mu.Lock()
		p.end(errBackendClosed)
		p.mu.Unlock()
		p.starting.Wait()

		p.mu.Lock()
		defer p.mu.Unlock()
		var stops errgroup.Group
		for _, server := range p.idle {
			stops.Go(server.stop)
		}
		for c := range p.open {
			stops.Go(func() error {
				defer c.gate.close()
				c.network.Close()
				return c.server.stop()
			})
		}
		p.closeErr = stops.Wait()
		p.idle, p.open = nil, nil
	})
	return p.closeErr
}

type cluster struct {
	pool    *pool
	server  *server
	gate    *gate
	network *webhook.Network
}

func (c *cluster) Config() *rest.Config {
	config := rest.CopyConfig(c.server.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &gatedTransport{gate: c.gate, server: c.server, webhooks: c.network.Allowed(), next: next}
	})
	return config
}

func (c *cluster) Close() error {
	c.network.Close() // first, since a write may be waiting for a webhook
	c.gate.close()
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if _, open := c.pool.open[c]; open {
		delete(c.pool.open, c)
		c.pool.idle = append(c.pool.idle, c.server)
	}
	return nil
}
