package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// These are spans of real time, whatever the set's clock.
const (
	// pollInterval is how often a clock that has no timers is read.
	pollInterval = 10 * time.Millisecond
	// faultPause is the wait before a failed round is tried again.
	faultPause = time.Second
)

// RunObserved runs the controllers until ctx ends, and then returns nil. It
// relies on [Set.Observe] alone, so it makes no request until something is written.
// A failed round is logged through klog and tried again.
func (s *Set) RunObserved(ctx context.Context) error {
	s.loop(ctx, func() {})
	return nil
}

// Run runs the controllers until ctx ends, and then returns nil. It lists and
// watches every resource, so it serves objects that exist already, writes that
// others make directly, and custom resources that are defined later. It returns
// an error if it cannot start; a failed round is logged through klog and tried again.
func (s *Set) Run(ctx context.Context) error {
	client, err := metadata.NewForConfig(s.config)
	if err != nil {
		return fmt.Errorf("controllers: %w", err)
	}
	w := &watches{set: s, client: client, stops: map[schema.GroupVersionResource]context.CancelFunc{}}
	if err := w.begin(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("controllers: %w", err)
	}
	defer w.end()
	s.loop(ctx, func() { w.follow(ctx) })
	return nil
}

func (s *Set) loop(ctx context.Context, afterRound func()) {
	for ctx.Err() == nil {
		err := s.Settle(ctx)
		if ctx.Err() != nil {
			return
		}
		afterRound()
		if err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "The simulated controllers failed a round")
			s.pause(ctx, time.After(faultPause))
			continue
		}
		s.sleep(ctx)
	}
}

// sleep returns when something may be due.
func (s *Set) sleep(ctx context.Context) {
	next, ok := s.Next()
	if !ok {
		s.pause(ctx, nil)
		return
	}
	now := s.clock.Now()
	if !now.Before(next) {
		return
	}
	timers, ok := s.clock.(clock.Clock)
	if !ok {
		s.pause(ctx, time.After(pollInterval))
		return
	}
	timer := timers.NewTimer(next.Sub(now))
	defer timer.Stop()
	// A fake clock that was stepped just now has set the timer too far ahead.
	if s.clock.Since(now) < time.Millisecond {
		s.pause(ctx, timer.C())
	}
}

func (s *Set) pause(ctx context.Context, until <-chan time.Time) {
	select {
	case <-ctx.Done():
	case <-s.inbox.bell:
	case <-until:
	}
}

// watches turn the changes of every resource into notices.
type watches struct {
	set     *Set
	client  metadata.Interface
	fixed   []schema.GroupVersionResource
	stops   map[schema.GroupVersionResource]context.CancelFunc
	running sync.WaitGroup
}

// begin reads the whole cluster, so that no controller acts on half a picture.
func (w *watches) begin(ctx context.Context) error {
	s := w.set
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watching {
		return errors.New("the set is running already")
	}
	all, err := s.discoverAll()
	if err != nil {
		return err
	}
	// Events are many, and the real garbage collector ignores them too.
	all = filter(all, func(r *resource) bool { return r.Resource != "events" })
	now := s.clock.Now()
	notices := make([]notice, len(all))
	for i, r := range all {
		notices[i] = notice{target: target{resource: r.GroupVersionResource}, at: now}
	}
	s.watching = true
	if err := s.catchUp(ctx, notices, now); err != nil {
		s.watching = false
		return err
	}
	for _, r := range all {
		if cached[*crd](s, "", r.GroupResource().String()) == nil {
			w.fixed = append(w.fixed, r.GroupVersionResource)
		}
	}
	return nil
}

// follow starts and stops watches as custom resources come and go.
func (w *watches) follow(ctx context.Context) {
	wanted := map[schema.GroupVersionResource]bool{}
	for _, gvr := range w.fixed {
		wanted[gvr] = true
	}
	w.set.mu.Lock()
	for _, crd := range objects[*crd](w.set.instances(crds, "")) {
		if gvr, ok := crd.servedAs(); ok {
			wanted[gvr] = true
		}
	}
	w.set.mu.Unlock()
	for gvr, stop := range w.stops {
		if !wanted[gvr] {
			stop()
			delete(w.stops, gvr)
		}
	}
	for gvr := range wanted {
		if w.stops[gvr] == nil {
			w.start(ctx, gvr)
		}
	}
}

func (w *watches) start(ctx context.Context, gvr schema.GroupVersionResource) {
	ctx, w.stops[gvr] = context.WithCancel(ctx)
	client := w.client.Resource(gvr)
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, options)
		},
	}
	reflector := toolscache.NewReflectorWithOptions(source, &metav1.PartialObjectMetadata{},
		relay{set: w.set, resource: gvr}, toolscache.ReflectorOptions{Name: gvr.String()})
	w.running.Go(func() { reflector.RunWithContext(ctx) })
}

func (w *watches) end() {
	for _, stop := range w.stops {
		stop()
	}
	w.running.Wait()
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	w.set.watching = false
}

// A relay is a reflector's store that keeps nothing and posts notices.
type relay struct {
	set      *Set
	resource schema.GroupVersionResource
}

func (r relay) Add(item any) error { return r.Update(item) }

func (r relay) Update(item any) error {
	obj := item.(metav1.Object)
	r.set.notify(notice{target: r.target(obj), uid: obj.GetUID(), version: obj.GetResourceVersion()})
	return nil
}

func (r relay) Delete(item any) error {
	r.set.notify(notice{target: r.target(item.(metav1.Object))})
	return nil
}

func (r relay) Replace([]any, string) error {
	r.set.notify(notice{target: target{resource: r.resource}})
	return nil
}

func (relay) Resync() error { return nil }

func (r relay) target(obj metav1.Object) target {
	return target{resource: r.resource, namespace: obj.GetNamespace(), name: obj.GetName()}
}
