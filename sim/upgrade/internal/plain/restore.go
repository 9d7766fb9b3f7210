package plain

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/sim/internal/object"
)

// IsExport says whether a manifest was read from a cluster, and tells who applied what.
func IsExport(manifest *unstructured.Unstructured) bool {
	return manifest.GetUID() != "" && (len(manifest.GetManagedFields()) > 0 || manifest.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "")
}

// restore stores an object that was exported from a cluster as it was there.
// A write makes its own manager the owner of every field, so the owners go in by a second one.
func (w write) restore(ctx context.Context) error {
	owners, _, _ := unstructured.NestedFieldNoCopy(w.object.Object, "metadata", "managedFields")
	w.object.SetManagedFields(nil)
	w.object.SetUID("")
	w.object.SetResourceVersion("")
	_, err := w.client.Create(ctx, w.object, metav1.CreateOptions{FieldManager: ClientSideManager})
	if apierrors.IsAlreadyExists(err) {
		err = w.merge(ctx, w.object.Object)
	}
	// A CRD may not drop a version that objects were ever stored in.
	stored, _, _ := unstructured.NestedStringSlice(w.object.Object, "status", "storedVersions")
	if err == nil && object.KindOf(w.object) == object.CRDKind && len(stored) > 0 {
		err = w.merge(ctx, map[string]any{"status": map[string]any{"storedVersions": stored}}, "status")
	}
	if err != nil || owners == nil {
		return err
	}
	return w.merge(ctx, map[string]any{"metadata": map[string]any{"managedFields": owners}})
}

func (w write) merge(ctx context.Context, patch map[string]any, subresources ...string) error {
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = w.client.Patch(ctx, w.object.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: ClientSideManager}, subresources...)
	}
	return err
}
