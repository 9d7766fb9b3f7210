package plain

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

var lastAppliedField = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation))

func (w write) serverSide(ctx context.Context) error {
	live, err := w.send(ctx)
	if err != nil {
		return err
	}
	// kubectl only warns when a migration fails. What that leaves behind shows in the stored object.
	_ = w.migrate(ctx, live)
	return nil
}

func (w write) send(ctx context.Context) (*unstructured.Unstructured, error) {
	body, err := w.object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options := strictly(w.manager)
	options.Force = &w.force
	return w.client.Patch(ctx, w.object.GetName(), types.ApplyYAMLPatchType, body, options)
}

// migrate takes over the fields of an earlier client-side apply, and applies
// again so that those which the manifest no longer has are removed.
func (w write) migrate(ctx context.Context, live *unstructured.Unstructured) (err error) {
	recorded, found := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	if !found {
		return nil
	}
	if w.manager == Manager && lastAppliedOwners(live, metav1.ManagedFieldsOperationApply).Len() == 0 {
		// A manager of its own keeps the annotation from being removed with the rest.
		keeper := write{client: w.client, object: &unstructured.Unstructured{}, manager: annotationManager}
		keeper.object.SetGroupVersionKind(live.GroupVersionKind())
		keeper.object.SetNamespace(live.GetNamespace())
		keeper.object.SetName(live.GetName())
		keeper.object.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: recorded})
		if live, err = keeper.send(ctx); err != nil {
			return err
		}
	}
	former := lastAppliedOwners(live, metav1.ManagedFieldsOperationUpdate)
	if former.Len() == 0 {
		return nil
	}
	taken, err := w.takeOver(ctx, former)
	if taken {
		_, err = w.send(ctx)
	}
	return err
}

// takeOver makes what some managers wrote client-side the fields of this one's server-side apply.
func (w write) takeOver(ctx context.Context, former sets.Set[string]) (taken bool, err error) {
	// The patch names a resourceVersion, which the controllers may have moved since any reply.
	live, err := w.client.Get(ctx, w.object.GetName(), metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, former, w.manager)
	if err != nil || patch == nil {
		return false, err
	}
	_, err = w.client.Patch(ctx, live.GetName(), types.JSONPatchType, patch, strictly(w.manager))
	return err == nil, err
}

func lastAppliedOwners(live *unstructured.Unstructured, operation metav1.ManagedFieldsOperationType) sets.Set[string] {
	owners := sets.New[string]()
	for _, entry := range csaupgrade.FindFieldsOwners(live.GetManagedFields(), operation, lastAppliedField) {
		owners.Insert(entry.Manager)
	}
	return owners
}
