package plain

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/clientside"
	"github.com/applysim/applysim/sim/scenario"
)

// HelmManager is Helm's field manager.
const HelmManager = "helm"

// asHelm makes Helm's requests for one object, where there is no chart for Helm itself to run.
// Client-side, Helm keeps no last-applied annotation, and does not have unknown fields refused.
func (w write) asHelm(ctx context.Context, strategy scenario.Strategy) error {
	if strategy == scenario.ServerSide {
		if _, err := w.takeOver(ctx, sets.New(w.manager)); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		_, err := w.send(ctx)
		return err
	}
	live, err := w.client.Get(ctx, w.object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		w.object.SetResourceVersion("")
		_, err = w.client.Create(ctx, w.object, metav1.CreateOptions{FieldManager: w.manager})
		return err
	}
	if err != nil {
		return err
	}
	former, err := HelmsPart(live)
	if err != nil {
		return err
	}
	kind, patch, err := clientside.HelmPatch(former, w.object, live)
	if err != nil || string(patch) == "{}" {
		return err
	}
	_, err = w.client.Patch(ctx, w.object.GetName(), kind, patch, metav1.PatchOptions{FieldManager: w.manager})
	return err
}

// HelmsPart stands for the manifest that Helm last applied to a stored object: it has the fields that Helm holds.
func HelmsPart(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	fields, err := fieldmanager.Ownership(live)
	part := &unstructured.Unstructured{Object: map[string]any{}}
	for _, field := range fields {
		if field.Leaf && slices.Contains(field.Managers, HelmManager) {
			field.Path.Copy(live.Object, part.Object)
		}
	}
	delete(part.Object, "status")
	part.SetGroupVersionKind(live.GroupVersionKind())
	part.SetNamespace(live.GetNamespace())
	part.SetName(live.GetName())
	return part, err
}
