package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/memory"
)

// A Cluster is an API server with its controllers. It is safe for concurrent use.
type Cluster struct {
	server      backend.Cluster
	controllers *controllers.Set // nil when they are off
	virtual     Clock            // nil on real time

	advancing sync.Mutex
	// closers run last to first.
	closers  []func() error
	closing  sync.Once
	closeErr error
}

// New returns a fresh cluster where there is no test to tie it to, as in
// TestMain or BeforeSuite. The context bounds only the start; its logger, or
// else klog, hears of any round that the controllers fail and will try again.
// The caller must call Close.
func New(ctx context.Context, options ...Option) (*Cluster, error) {
	s := settings{controllers: true}
	for _, option := range options {
		option(&s)
	}
	c := &Cluster{virtual: s.clock}
	if err := c.start(ctx, s); err != nil {
		return nil, errors.Join(fmt.Errorf("start a cluster: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, s settings) error {
	crds, err := readKinds(s.crdPaths, object.CRDKind.Kind)
	if err != nil {
		return err
	}
	configurations, err := readKinds(s.webhookPaths, mutatingKind, validatingKind)
	if err != nil {
		return err
	}
	if s.kubernetes != "" {
		if s.server.Kubernetes, err = backend.ParseRelease(s.kubernetes); err != nil {
			return err
		}
	}
	if s.webhooks != nil {
		leadConversionsToHandler(crds)
	}
	if s.backend == nil {
		s.backend = memory.New()
		c.closers = append(c.closers, s.backend.Close)
	}
	options := backend.Options{Clock: s.clock, Server: s.server, Webhooks: backend.Webhooks{Loopback: true, Handler: s.webhooks}}
	if c.server, err = s.backend.Start(ctx, options); err != nil {
		return err
	}
	c.closers = append(c.closers, c.server.Close)
	if s.controllers {
		if err := c.startControllers(ctx, s.server); err != nil {
			return err
		}
	}
	if err := installCRDs(ctx, c.Config(), crds); err != nil {
		return err
	}
	return installWebhooks(ctx, c.Config(), configurations, s)
}

func (c *Cluster) startControllers(ctx context.Context, server backend.Server) (err error) {
	var now clock.PassiveClock = clock.RealClock{}
	if c.virtual != nil {
		now = c.virtual
	}
	if c.controllers, err = controllers.New(c.server.Config(), now, controllers.ForServer(server)); err != nil {
		return err
	}
	if err := c.controllers.Settle(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- c.controllers.RunObserved(ctx) }()
	c.closers = append(c.closers, func() error {
		stop()
		return <-stopped
	})
	return nil
}

// Config returns a new administrator's configuration, with no client-side rate
// limit. The caller may change it, but must add to its transport with Wrap
// rather than replace it.
func (c *Cluster) Config() *rest.Config {
	if c.controllers == nil {
		return c.server.Config()
	}
	return c.controllers.Observe(c.server.Config())
}

// Controllers returns the simulated controllers, to say how pods fare and to
// ask what is truly ready. It is nil after WithControllers(false).
func (c *Cluster) Controllers() *controllers.Set { return c.controllers }

// Settle returns once the controllers have done all that is due now. They work
// in the background anyway; Settle saves a test from polling.
func (c *Cluster) Settle(ctx context.Context) error {
	if c.controllers == nil {
		return nil
	}
	return c.controllers.Settle(ctx)
}

// Advance moves the clock of WithClock forward by d. It stops at each moment
// when something is due and lets the controllers settle there, so one call can
// cover a whole rollout.
func (c *Cluster) Advance(ctx context.Context, d time.Duration) error {
	if c.virtual == nil {
		return errors.New("the cluster runs on real time: start it with sim.WithClock to advance it")
	}
	if d < 0 {
		return fmt.Errorf("cannot advance by %s: time only moves forward", d)
	}
	c.advancing.Lock()
	defer c.advancing.Unlock()
	end := c.virtual.Now().Add(d)
	for {
		if err := errors.Join(ctx.Err(), c.Settle(ctx)); err != nil {
			return err
		}
		if !c.virtual.Now().Before(end) {
			return nil
		}
		c.virtual.SetTime(c.nextStop(end))
	}
}

func (c *Cluster) nextStop(end time.Time) time.Time {
	if c.controllers != nil {
		if next, due := c.controllers.Next(); due && next.Before(end) {
			return next
		}
	}
	return end
}

// Close stops the controllers, ends every watch and discards the cluster.
func (c *Cluster) Close() error {
	c.closing.Do(func() {
		for _, closer := range slices.Backward(c.closers) {
			c.closeErr = errors.Join(c.closeErr, closer())
		}
	})
	return c.closeErr
}
