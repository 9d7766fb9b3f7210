package applier

import (
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// propagation leaves a StatefulSet's pods and claims for its successor to adopt.
// Under a new selector it could not, and their names would block its own pods.
// Nor does a rollout change a pod's subdomain, which is the serviceName, or give
// it a claim that it lacks: the controller tries to update the pod, for ever.
func (t *task) propagation(live *object) metav1.DeletionPropagation {
	same := func(field string) bool {
		wanted, held := at(t.manifest.Object, "spec", field), at(live.Object, "spec", field)
		return reflect.DeepEqual(wanted, held) || wanted == nil && held == ""
	}
	if t.ref.GroupKind() == kinds.StatefulSet && same("selector") && same("serviceName") && claimTemplates(live).IsSuperset(claimTemplates(t.manifest)) {
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}

func claimTemplates(set *object) sets.Set[string] {
	names := sets.New[string]()
	for _, template := range asList(at(set.Object, "spec", "volumeClaimTemplates")) {
		names.Insert(fmt.Sprint(at(asMap(template), "metadata", "name")))
	}
	return names
}

// checkRecreate returns [ErrDataLoss] if recreating would lose data.
func (t *task) checkRecreate(ctx context.Context, live *object) error {
	return t.checkDataLoss(ctx, t.newSurvey(t.ref), live, t.propagation(live))
}

// recreate deletes live and creates the manifest, which has passed probeCreate.
func (t *task) recreate(ctx context.Context, live *object) (*object, error) {
	if t.ref.GroupKind() == kinds.Service {
		if err := t.checkNewAddresses(ctx, live); err != nil {
			return nil, err
		}
	}
	t.progress("deleting it, to create it again")
	t.predecessor = live
	if err := t.deleteForRecreate(ctx, live); err != nil {
		return nil, err
	}
	t.deleted = true
	if t.options.DryRun {
		return t.fresh(), nil
	}
	if err := t.awaitGone(ctx, live, t.config.Clock.Now()); err != nil {
		return nil, fmt.Errorf("deleted, and not yet created again: %w", err)
	}
	return t.createNew(ctx)
}

func (t *task) deleteForRecreate(ctx context.Context, live *object) error {
	refusal := t.delete(ctx, metav1.Preconditions{UID: new(live.GetUID())}, t.propagation(live))
	if !apierrors.IsConflict(refusal) {
		return refusal
	}
	holder, err := t.get(ctx)
	if err != nil {
		return err
	}
	if holder != nil && holder.GetUID() != live.GetUID() {
		return &verdict{class: ClassConflict, error: fmt.Errorf("another object took the name just before the delete, so %w: %w", ErrNotOurs, refusal)}
	}
	return refusal
}

// awaitGone waits until the name is free, or belongs to another UID.
func (t *task) awaitGone(ctx context.Context, leaving *object, since time.Time) error {
	announced := false
	gone, err := t.poll(ctx, since.Add(t.options.DeleteTimeout), whileDeleting, func() (bool, error) {
		holder, err := t.find(ctx, t.ref)
		if err = ignoreNoMatch(err); err != nil || holder == nil || holder.GetUID() != leaving.GetUID() {
			return err == nil, err
		}
		if leaving = holder; !announced {
			announced = true
			t.progress("waiting until it is gone; finalizers: %q", finalizersOf(leaving))
		}
		return false, nil
	})
	if gone || err != nil {
		return err
	}
	return &TerminatingError{Finalizers: finalizersOf(leaving), Waited: t.config.Clock.Since(since).Round(time.Millisecond)}
}

func finalizersOf(o *object) []string {
	if o.GroupVersionKind().GroupKind() != kinds.Namespace {
		return o.GetFinalizers()
	}
	inSpec, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "finalizers")
	return append(o.GetFinalizers(), inSpec...)
}
