package applier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/dataloss"
)

// DeleteOptions steer one call of [Applier.Delete]. Each field means what its
// namesake in [Options] does.
type DeleteOptions struct {
	Namespace         string
	OverrideNamespace bool
	TakeOver          []string
	AllowDataLoss     bool
	DryRun            bool
	DeleteTimeout     time.Duration
}

// Delete removes the objects in the reverse of the order of applying, and waits
// until they are gone. One failure does not stop the rest. An object that is
// absent is [Unchanged].
//
// It deletes only what is its own: an object whose pipecd.dev/resource-key
// names it or, failing that annotation, one in which this field manager has
// fields. Any other fails as [ClassNotFound], with [ErrNotOurs].
func (a *Applier) Delete(ctx context.Context, objects []client.Object, options DeleteOptions) (Results, error) {
	c, err := a.newCall(Options{
		Namespace: options.Namespace, OverrideNamespace: options.OverrideNamespace, TakeOver: options.TakeOver,
		AllowDataLoss: options.AllowDataLoss, DryRun: options.DryRun, DeleteTimeout: options.DeleteTimeout,
	})
	if err != nil {
		return nil, err
	}
	c.begin("deleting", len(objects))
	var removals []removal
	for _, t := range slices.Backward(c.plan(ctx, objects)) {
		r := removal{task: t}
		if t.result.Err == nil {
			if r.live, err = t.discoverAndGet(ctx); err != nil && !meta.IsNoMatchError(err) {
				t.fail(err)
			} else if r.live == nil {
				t.result.Outcome = Unchanged
			}
		}
		removals = append(removals, r)
	}
	c.removeAll(ctx, removals, func(t *task, live *object) bool {
		err := t.mayDelete(live)
		if err != nil {
			t.fail(err)
		}
		return err == nil
	})
	return c.end(ctx)
}

func (t *task) mayDelete(live *object) error {
	key := strings.Join([]string{t.ref.GroupVersion().String(), t.ref.Kind, t.ref.Namespace, t.ref.Name}, ":")
	switch held := entry(live, "annotations", resourceKeyAnnotation); {
	case held != "" && held != key:
		return &verdict{class: ClassNotFound, error: fmt.Errorf("%w: its %s is %q, not %q", ErrNotOurs, resourceKeyAnnotation, held, key)}
	case held == "" && !slices.ContainsFunc(live.GetManagedFields(), t.isOurs):
		return &verdict{class: ClassNotFound, error: fmt.Errorf("%w: %q manages no field of it", ErrNotOurs, t.config.FieldManager)}
	case dataloss.HoldsData(live, metav1.DeletePropagationBackground) && !t.options.AllowDataLoss:
		return ErrDataLoss
	}
	return nil
}

// A removal is a task whose object is to go.
type removal struct {
	*task
	live *object
}

// A permit decides, from an object as it now is, whether to delete it.
type permit func(t *task, live *object) bool

// removeAll goes tier by tier: it sends every delete and then waits for all
// under one deadline, so that slow objects go side by side.
func (c *call) removeAll(ctx context.Context, removals []removal, permitted permit) {
	for _, current := range []tier{ordinaryTier, crdTier, namespaceTier} {
		batch := slices.DeleteFunc(slices.Clone(removals), func(r removal) bool { return tierOf(r.ref) != current })
		for _, r := range batch {
			if r.result.Outcome != "" {
				continue
			}
			if ctx.Err() != nil {
				r.result.Outcome = Skipped
			} else if err := r.start(ctx, permitted); err != nil {
				r.fail(err)
			}
		}
		since := c.config.Clock.Now()
		for _, r := range batch {
			if r.result.Outcome == Removed && !c.options.DryRun {
				if err := r.awaitGone(ctx, r.live, since); err != nil {
					r.fail(err)
				}
			}
			c.report(r.task)
		}
	}
}

// start deletes exactly the version that was permitted, and asks again about any later one.
func (r removal) start(ctx context.Context, permitted permit) error {
	live, stale := r.live, false
	return r.untilSettled(ctx, func() (err error) {
		if stale {
			if live, err = r.get(ctx); err != nil {
				return err
			}
		}
		stale = true
		switch {
		case live != nil && live.GetUID() != r.live.GetUID():
			r.warn("not deleted: another object has taken the name")
			r.result.Outcome = Skipped
			return nil
		case live != nil && !permitted(r.task, live):
			r.result.Outcome = cmp.Or(r.result.Outcome, Skipped)
			return nil
		case live != nil && !isTerminating(live):
			only := metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
			if err := r.delete(ctx, only, metav1.DeletePropagationBackground); err != nil {
				return err
			}
		}
		r.result.Outcome = Removed
		return nil
	})
}
