package applier

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/crd"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// plan turns objects into tasks, in the order in which to take them, and fails
// those that are wrong on their face. It writes nothing.
func (c *call) plan(ctx context.Context, objects []client.Object) []*task {
	tasks := make([]*task, len(objects))
	for i, object := range objects {
		tasks[i] = c.read(object)
	}
	scopes := map[schema.GroupVersionKind]scope{}
	for _, t := range tasks {
		if t.result.Err != nil {
			continue
		}
		found, known := scopes[t.ref.GroupVersionKind]
		if !known {
			found = t.findScope(ctx)
			scopes[t.ref.GroupVersionKind] = found
		}
		t.place(found.namespaced)
		if err := cmp.Or(found.err, c.admit(t)); err != nil {
			t.fail(err)
		}
	}
	slices.SortStableFunc(tasks, func(a, b *task) int {
		return cmp.Or(cmp.Compare(tierOf(a.ref), tierOf(b.ref)), cmp.Compare(a.order, b.order))
	})
	return afterPrerequisites(tasks)
}

func (c *call) read(object client.Object) *task {
	manifest, err := manifestOf(object, c.config.Scheme)
	t := c.newTask(refOf(manifest))
	t.manifest = manifest
	t.secrets.Learn(manifest.Object)
	if err == nil {
		t.strategy, err = strategyOf(manifest, c.options.Strategy)
	}
	if err != nil {
		if !isSettled(err) {
			err = invalid(err)
		}
		t.fail(err)
		return t
	}
	if t.order, err = orderOf(manifest); err != nil {
		t.warn("%v", err)
	}
	if t.ref.GroupKind() == kinds.CRD {
		c.crds[crd.Kind(manifest)] = t
	}
	return t
}

type scope struct {
	namespaced bool
	err        error
}

// findScope guesses for a kind that is not served yet. An earlier object may
// bring it, so the task looks again when its turn comes.
func (t *task) findScope(ctx context.Context) scope {
	if crdTask := t.crds[t.ref.GroupKind()]; crdTask != nil {
		return scope{namespaced: at(crdTask.manifest.Object, "spec", "scope") != "Cluster"}
	}
	mapping, err := t.mapping(ctx, t.ref.GroupVersionKind)
	if meta.IsNoMatchError(err) {
		return scope{namespaced: true}
	}
	return scope{namespaced: err != nil || mapping.Namespaced, err: err}
}

func (t *task) place(namespaced bool) {
	switch {
	case !namespaced:
		t.ref.Namespace = ""
	case t.ref.Namespace == "" || t.options.OverrideNamespace:
		t.ref.Namespace = t.options.Namespace
	}
	t.manifest.SetNamespace(t.ref.Namespace)
}

// admit enters a task in the call's set.
func (c *call) admit(t *task) error {
	if c.members[t.ref.identity()] != nil {
		return invalid(errors.New("the object is given more than once"))
	}
	c.members[t.ref.identity()] = t
	if c.inventory != nil && c.inventory.parent.ref.identity() == t.ref.identity() {
		return invalid(errors.New("the object has the name of the inventory"))
	}
	return c.owner.mayOwn(t.manifest)
}
