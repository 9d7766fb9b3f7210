package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// A tracedCache notes what each reconcile reads, and how stale that is.
type tracedCache struct {
	cache.Cache
	scheme *runtime.Scheme
	in     *bubble
}

func (c tracedCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	c.in.gate.pass(reconcileOf(ctx))
	err := c.Cache.Get(ctx, key, into, options...)
	c.note(ctx, into, key.Name, outcomeOf(err, "found"))
	return err
}

func (c tracedCache) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	c.in.gate.pass(reconcileOf(ctx))
	err := c.Cache.List(ctx, into, options...)
	if items, _ := meta.ExtractList(into); err == nil {
		// A cache lists in the order of a Go map, and a run must repeat.
		slices.SortFunc(items, func(a, b runtime.Object) int { return cmp.Compare(keyOf(a), keyOf(b)) })
		for i := range items {
			items[i] = items[i].DeepCopyObject() // They point into the list.
		}
		err = meta.SetList(into, items)
	}
	c.note(ctx, into, "", outcomeOf(err, fmt.Sprint(meta.LenList(into), " found")))
	return err
}

func keyOf(item runtime.Object) string {
	return client.ObjectKeyFromObject(item.(client.Object)).String()
}

func outcomeOf(err error, otherwise string) string {
	switch {
	case apierrors.IsNotFound(err):
		return "not found"
	case err != nil:
		return err.Error()
	}
	return otherwise
}

func (c tracedCache) note(ctx context.Context, read runtime.Object, name, outcome string) {
	kind, _ := apiutil.GVKForObject(read, c.scheme) // The read has failed for a type that has none.
	text := fmt.Sprintf("get %s/%s from the cache: %s", kind.Kind, name, outcome)
	if name == "" {
		kind.Kind = strings.TrimSuffix(kind.Kind, "List")
		text = fmt.Sprintf("list %s from the cache: %s", kind.Kind, outcome)
	}
	missed := slices.DeleteFunc(c.in.Feed.behind(kind.GroupKind()), func(event Event) bool { return name != "" && event.Object.Metadata.Name != name })
	if len(missed) > 0 {
		text += fmt.Sprintf("; %s by %d event(s): %s was %s %s ago",
			staleMark, len(missed), missed[0].Object.Metadata.Name, strings.ToLower(string(missed[0].Type)), time.Since(missed[0].sent))
	}
	if len(missed) == 0 && outcome == "found" {
		c.in.Trace.addRead(reconcileOf(ctx), kind.Kind+"/"+name)
	} else {
		c.in.Trace.add(reconcileOf(ctx), text, false)
	}
}

// A gate keeps reconciles from reading while events are delivered.
type gate struct {
	mutex   sync.Mutex
	closed  bool
	waiting []waiter
}

type waiter struct {
	of   *reconcile
	goOn chan struct{}
}

// pass lets an event handler through, which belongs to no reconcile.
func (g *gate) pass(by *reconcile) {
	g.mutex.Lock()
	if !g.closed || by == nil {
		g.mutex.Unlock()
		return
	}
	goOn := make(chan struct{})
	g.waiting = append(g.waiting, waiter{by, goOn})
	g.mutex.Unlock()
	<-goOn
}

func (g *gate) close() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.closed = true
}

// open lets one reconcile go on at a time.
func (g *gate) open() {
	g.mutex.Lock()
	waiting := g.waiting
	g.closed, g.waiting = false, nil
	g.mutex.Unlock()
	slices.SortStableFunc(waiting, func(a, b waiter) int { return cmp.Compare(a.of.key, b.of.key) })
	for _, each := range waiting {
		close(each.goOn)
		synctest.Wait()
	}
}
