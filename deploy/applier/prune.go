package applier

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
	"github.com/applysim/applysim/deploy/internal/crd"
	"github.com/applysim/applysim/deploy/internal/dataloss"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// A search says where to look for strays: objects that look like ours, and that the call omits.
type search struct {
	namespaces []string
	selector   labels.Selector
}

// findStrays takes a kind that is no longer served to have no objects.
func (t *task) findStrays(ctx context.Context, kind schema.GroupKind, where search) ([]*object, error) {
	mapping, err := t.mapping(ctx, kind.WithVersion(""))
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if !mapping.Namespaced {
		where.namespaces = []string{metav1.NamespaceAll}
	}
	var strays []*object
	for _, namespace := range where.namespaces {
		err := t.list(ctx, mapping.GroupVersionKind, client.ListOptions{Namespace: namespace, LabelSelector: where.selector}, func(found *object) {
			if t.members[refOf(found).identity()] == nil {
				strays = append(strays, found)
			}
		})
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return strays, nil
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
	c.removeAll(ctx, removals, func(t *task, live *object) bool {
		if reason := c.whyNotOurs(live); reason != "" {
			t.warn("not pruned: %s", reason)
			return false
		}
		reason := needed.why(live)
		if dataloss.HoldsData(live, metav1.DeletePropagationBackground) && !c.options.AllowDataLoss {
			reason = ErrDataLoss.Error()
		}
		if reason != "" {
			t.warn("not pruned: %s", reason)
			remaining = append(remaining, t.ref)
		}
		return reason == ""
	})
	if c.inventory != nil && !c.failed && ctx.Err() == nil {
		if err := c.inventory.close(ctx, remaining); err != nil {
			c.abort(failure(c.inventory.parent.ref, fmt.Errorf("inventory: %w", err)))
		}
	}
}

// whyNotOurs looks past the label, which anyone can copy, and which stays on an
// object that someone else has taken over.
func (c *call) whyNotOurs(live *object) string {
	if c.inventory != nil && entry(live, "labels", memberLabel) != c.inventory.id {
		return "it has left the inventory"
	}
	if c.owner != nil {
		return c.owner.whyNotAChild(c, live)
	}
	if !c.setLabel(live, memberLabel) {
		return "someone else gave it the inventory's label"
	}
	entries := live.GetManagedFields()
	mine, theirs := ownership.Split(entries, c.isOurs)
	if controller := metav1.GetControllerOf(live); controller != nil && len(entries) > 0 {
		others := &object{Object: ownership.Without(live.Object, theirs, mine)}
		if metav1.GetControllerOf(others) == nil {
			return fmt.Sprintf("%s/%s now controls it", controller.Kind, controller.Name)
		}
	}
	applied := ownership.Fields(entries, func(entry ownership.Entry) bool {
		return !c.isOurs(entry) && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
	})
	if hasBody(ownership.Project(live.Object, applied, fieldpath.NewSet())) && !hasBody(ownership.Project(live.Object, mine, theirs)) {
		return "another manager has applied over all of it"
	}
	return ""
}

// setLabel says whether we wrote a label. With no managedFields, it has to be believed.
func (c *call) setLabel(live *object, key string) bool {
	entries := live.GetManagedFields()
	return len(entries) == 0 || slices.ContainsFunc(ownership.Owners(entries, "metadata", "labels", key), c.isOurs)
}

// hasBody says whether there is any value outside metadata.
func hasBody(content map[string]any) bool {
	for name := range content {
		if name != "metadata" {
			return true
		}
	}
	return false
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
