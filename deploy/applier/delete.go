package applier

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/dataloss"
	"github.com/applysim/applysim/deploy/internal/kinds"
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
			if r.live, err = t.findToDelete(ctx); err != nil {
				t.fail(err)
			} else if r.live == nil {
				t.result.Outcome = Unchanged
			}
		}
		removals = append(removals, r)
	}
	c.removeAll(ctx, removals, func(t *task, live *object, checkData func() error) (bool, error) {
		err := t.mayDelete(live)
		if err == nil {
			err = checkData()
		}
		return err == nil, err
	})
	return c.end(ctx)
}

// findToDelete moves the task to a version that is served. Only a custom kind
// can have gone with all of its objects; a built-in one is misspelt, or has
// left its objects in another group.
func (t *task) findToDelete(ctx context.Context) (*object, error) {
	live, err := t.find(ctx, t.ref)
	if live != nil {
		t.ref = refOf(live)
	}
	if !meta.IsNoMatchError(err) || kinds.IsBuiltin(t.ref.Group) {
		return live, err
	}
	if !t.isUninstalled(ctx, t.ref.GroupKind()) {
		return nil, fmt.Errorf("%w, and nothing shows that the kind was uninstalled", err)
	}
	t.warn("the cluster has no kind %s", t.ref.GroupKind())
	return nil, nil
}

func (t *task) mayDelete(live *object) error {
	keyIn := func(apiVersion string) string {
		return strings.Join([]string{apiVersion, t.ref.Kind, t.ref.Namespace, t.ref.Name}, ":")
	}
	switch held, key := entry(live, "annotations", resourceKeyAnnotation), keyIn(t.manifest.GetAPIVersion()); {
	case held != "" && held != key && held != keyIn(live.GetAPIVersion()):
		return &verdict{class: ClassNotFound, error: fmt.Errorf("%w: its %s is %q, not %q", ErrNotOurs, resourceKeyAnnotation, held, key)}
	case held == "" && !slices.ContainsFunc(live.GetManagedFields(), t.isOurs):
		return &verdict{class: ClassNotFound, error: fmt.Errorf("%w: %q manages no field of it", ErrNotOurs, t.config.FieldManager)}
	}
	return nil
}

// A removal is a task whose object is to go.
type removal struct {
	*task
	live *object
}

// A permit decides, from an object as it now is, whether to delete it.
type permit func(t *task, live *object, checkData func() error) (bool, error)

// removeAll goes tier by tier: it sends every delete and then waits for all
// under one deadline, so that slow objects go side by side.
func (c *call) removeAll(ctx context.Context, removals []removal, permitted permit) {
	if len(removals) == 0 {
		return
	}
	survey := c.newSurvey(removals[0].ref)
	for _, current := range []tier{ordinaryTier, crdTier, namespaceTier} {
		batch := slices.DeleteFunc(slices.Clone(removals), func(r removal) bool { return tierOf(r.ref) != current })
		for _, r := range batch {
			if r.result.Outcome != "" {
				continue
			}
			if ctx.Err() != nil {
				r.result.Outcome = Skipped
			} else if err := r.start(ctx, survey, permitted); err != nil {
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
func (r removal) start(ctx context.Context, survey *dataloss.Survey, permitted permit) error {
	live, stale := r.live, false
	return r.untilSettled(ctx, func() (err error) {
		if stale {
			if live, err = r.get(ctx); err != nil {
				return err
			}
		}
		stale = true
		if live == nil {
			r.result.Outcome, r.before = Removed, r.live
			return nil
		}
		r.result.Outcome = Skipped
		if live.GetUID() != r.live.GetUID() {
			r.warn("not deleted: another object has taken the name")
			return nil
		}
		const propagation = metav1.DeletePropagationBackground
		if may, err := permitted(r.task, live, func() error { return r.checkDataLoss(ctx, survey, live, propagation) }); !may {
			return err
		}
		if !isTerminating(live) {
			if err := r.delete(ctx, metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}, propagation); err != nil {
				return err
			}
		}
		survey.Deleted(live.GetUID())
		r.result.Outcome, r.before = Removed, live
		return nil
	})
}
