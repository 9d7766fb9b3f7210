package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/applysim/applysim/deploy/internal/crd"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// findStrays lists the objects of a kind that look like ours, and that the call omits.
func (t *task) findStrays(ctx context.Context, kind schema.GroupKind, selector labels.Selector, namespaces ...string) ([]*object, error) {
	listed, err := t.findAll(ctx, kind.WithVersion(""), selector, namespaces...)
	var strays []*object
	for _, found := range listed {
		if member := t.members[refOf(found).identity()]; member == nil {
			strays = append(strays, found)
		} else if t.owner != nil && member.ref == refOf(found) {
			member.listed = found
		}
	}
	return strays, err
}

func (c *call) prune(ctx context.Context, strays []*object) {
	// One object can be served under two groups, as an Event is.
	applied := c.results.Live()
	strays = slices.DeleteFunc(strays, func(stray *object) bool { return applied[stray.GetUID()] != nil })
	removals := make([]removal, len(strays))
	for i, stray := range strays {
		removals[i] = removal{task: c.newTask(refOf(stray)), live: stray}
		removals[i].secrets.Learn(stray.Object)
	}
	if c.failed || ctx.Err() != nil {
		for _, r := range removals {
			r.result.Outcome = Skipped
			r.warn("not pruned, because the call did not succeed")
			c.report(r.task)
		}
		return
	}

	needed := c.needed()
	var remaining []Ref
	c.removeAll(ctx, removals, func(t *task, live *object, checkData func() error) (bool, error) {
		if reason := t.whyNotOurs(live); reason != "" {
			t.warn("not pruned: %s", reason)
			return false, nil
		}
		reason := needed.why(live)
		if reason == "" {
			err := checkData()
			if !errors.Is(err, ErrDataLoss) {
				return err == nil, err
			}
			reason = err.Error()
		}
		t.warn("not pruned: %s", reason)
		remaining = append(remaining, t.ref)
		return false, nil
	})
	if c.inventory != nil && !c.failed && ctx.Err() == nil {
		if err := c.inventory.close(ctx, remaining); err != nil {
			c.abort(failure(c.inventory.parent.ref, fmt.Errorf("inventory: %w", err)))
		}
	}
}

// dependencies are what would take the call's own objects along if it were deleted.
type dependencies struct {
	namespaces sets.Set[string]
	groupKinds sets.Set[schema.GroupKind]
}

func (c *call) needed() dependencies {
	needed := dependencies{sets.New[string](), sets.New[schema.GroupKind]()}
	add := func(ref Ref) {
		needed.namespaces.Insert(ref.Namespace)
		needed.groupKinds.Insert(ref.GroupKind())
	}
	for member := range c.members {
		add(member)
	}
	if c.inventory != nil {
		add(c.inventory.parent.ref)
	}
	if c.owner != nil {
		add(c.owner.ref)
	}
	return needed
}

func (d dependencies) why(live *object) string {
	switch kind := live.GroupVersionKind().GroupKind(); {
	case kind == kinds.Namespace && d.namespaces.Has(live.GetName()):
		return "it holds objects that are still wanted"
	case kind == kinds.CRD && d.groupKinds.Has(crd.Kind(live)):
		return "it defines objects that are still wanted"
	}
	return ""
}
