// Package operator runs a real controller-runtime manager in virtual time.
//
// A manager's clock cannot be injected, so it runs in a testing/synctest bubble. The cluster stays outside: the API
// server shares caches and channels between clusters, which a bubble may not touch. Requests are handed out one at a
// time, and watch events are handed in only when every goroutine inside is blocked, which makes a run repeat exactly.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Config describes one run of a manager, from its start until it is stopped or killed.
type Config struct {
	// Name is the field manager of its writes, unless they name another.
	Name   string
	Scheme *runtime.Scheme
	// Options, if set, changes the manager's. Setup is given the manager before it starts.
	Options func(*manager.Options)
	Setup   func(manager.Manager) error
	// Serve answers a request that was sent at a virtual time. It is called outside the bubble, for one request at a time.
	Serve func(request Request) (*http.Response, error)
	Feed  *Feed
	Trace *Trace
	Now   time.Time
}

// A Manager is a running one. Only one goroutine may call it, and each call returns once all of the manager's goroutines are blocked.
type Manager struct {
	commands chan func(*bubble)
	done     chan state
	last     state
}

type state struct {
	now time.Time
	err error
}

// A bubble is what only goroutines inside may touch.
type bubble struct {
	Config
	*transport
	gate *gate
	stop context.CancelFunc
	// ended has the reason why the manager no longer runs.
	ended chan error
}

// Start calls Setup and starts the manager. If ctx ends first, the manager is left behind.
func Start(ctx context.Context, config Config) (*Manager, error) {
	m := &Manager{commands: make(chan func(*bubble)), done: make(chan state, 1)}
	out := newOutlet(config.Serve)
	go func() {
		defer out.close()
		// An operator may leave goroutines blocked for good, over which synctest panics when the bubble ends.
		defer func() { _ = recover() }()
		// The T only names the bubble. A real one would fail its test for what is the scenario's to judge.
		synctest.Test(new(testing.T), func(*testing.T) { m.drive(config, out) })
	}()
	return m, m.do(ctx, (*bubble).start)
}

func (m *Manager) drive(config Config, out *outlet) {
	time.Sleep(time.Until(config.Now))
	b := &bubble{Config: config, gate: &gate{}, ended: make(chan error, 1), stop: func() {}}
	b.transport = newTransport(out, config.Trace)
	// No time passes while this goroutine waits on a channel from outside.
	for command := range m.commands {
		command(b)
		synctest.Wait()
		now := state{now: time.Now()}
		select {
		case now.err = <-b.ended:
		default:
		}
		m.done <- now
	}
	b.stop()
	b.gate.open()
	time.Sleep(time.Minute) // for what ends only after a pause
}

func (m *Manager) do(ctx context.Context, command func(*bubble)) error {
	select {
	case m.commands <- command:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case m.last = <-m.done:
		return m.last.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Now is the time by the manager's clock.
func (m *Manager) Now() time.Time { return m.last.now }

// SleepUntil returns sooner if the manager writes or begins a watch.
func (m *Manager) SleepUntil(ctx context.Context, until time.Time) error {
	return m.do(ctx, func(b *bubble) {
		select {
		case <-b.activity:
		default:
		}
		select {
		case <-b.activity:
		case <-time.After(time.Until(until)):
		}
	})
}

// Deliver gives events to the informers. A reconcile that the first one starts reads no cache until the last is in.
func (m *Manager) Deliver(ctx context.Context, events []Event) error {
	return m.do(ctx, func(b *bubble) {
		b.gate.close()
		for _, event := range events {
			b.deliver(event)
			synctest.Wait()
		}
		b.gate.open()
	})
}

// Stop ends the manager without waiting for it. Serve may still be called, and must then refuse.
func (m *Manager) Stop() { close(m.commands) }

// A SetupError says that the manager could not be made.
type SetupError struct{ error }

func (e SetupError) Unwrap() error { return e.error }

func (b *bubble) start() {
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	// Setup runs beside the driver, since it may wait for time to pass.
	go func() {
		defer func() {
			if value := recover(); value != nil {
				b.ended <- SetupError{fmt.Errorf("it panicked: %v\n%s", value, debug.Stack())}
			}
		}()
		built, err := b.build()
		if err != nil {
			b.ended <- SetupError{err}
			return
		}
		b.ended <- errors.Join(errors.New("the manager stopped"), built.Start(ctx))
	}()
}

func (b *bubble) build() (manager.Manager, error) {
	options := manager.Options{Scheme: b.Scheme}
	if b.Options != nil {
		b.Options(&options)
	}
	hooks := &noWebhooks{Server: webhook.NewServer(webhook.Options{})}
	options.Logger, options.Controller.Logger, options.WebhookServer = logr.New(&sink{trace: b.Trace}), logr.Logger{}, hooks
	options.LeaderElection, options.GracefulShutdownTimeout, options.Controller.SkipNameValidation = false, new(time.Duration(0)), new(true)
	options.Metrics.BindAddress, options.HealthProbeBindAddress, options.PprofBindAddress = "0", "", ""
	options.Cache.HTTPClient = &http.Client{Transport: b.forCache()}
	// The default handler sleeps by a process-wide time, which is not this bubble's.
	options.Cache.DefaultWatchErrorHandler = func(context.Context, *toolscache.Reflector, error) {}
	newCache := options.NewCache
	if newCache == nil {
		newCache = cache.New
	}
	options.NewCache = func(config *rest.Config, own cache.Options) (cache.Cache, error) {
		inner, err := newCache(config, own)
		return tracedCache{inner, own.Scheme, b}, err
	}
	config := &rest.Config{Host: "http://applysim.invalid", Transport: b.transport, UserAgent: b.Name, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{}}
	built, err := manager.New(config, options)
	if err == nil {
		err = b.Setup(built)
	}
	if err == nil && hooks.path != "" {
		err = fmt.Errorf("it registers the webhook %s, which no scenario would call; leave webhooks out of Setup", hooks.path)
	}
	return built, err
}

// noWebhooks listens on no port.
type noWebhooks struct {
	webhook.Server
	path string
}

func (n *noWebhooks) Register(path string, _ http.Handler) { n.path = path }
func (*noWebhooks) Start(context.Context) error            { return nil }
