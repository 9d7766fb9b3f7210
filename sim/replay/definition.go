package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/applysim/applysim/sim/scenario"
)

// awaitDefinition is for a real server, which acts on a definition a moment after storing it.
func (w *world) awaitDefinition(ctx context.Context, object id, ref scenario.Ref) error {
	const poll, patience = 5 * time.Millisecond, 30 * time.Second
	err := wait.PollUntilContextTimeout(ctx, poll, patience, true, func(ctx context.Context) (_ bool, err error) {
		if rested, err := w.definitionRests(ctx, w.objects[object]); rested || err != nil {
			return true, err
		}
		w.objects[object], err = w.get(ctx, ref)
		return false, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the server to act on %s: %w", object, err)
	}
	return nil
}

func (w *world) definitionRests(ctx context.Context, definition *unstructured.Unstructured) (bool, error) {
	if definition == nil {
		return true, nil
	}
	if definition.GetDeletionTimestamp() == nil {
		status := definitionStatusOf(definition)
		return status.refused || status.established && w.serves(ctx, definition), nil
	}
	if !slices.Contains(definition.GetFinalizers(), "customresourcecleanup.apiextensions.k8s.io") {
		return true, nil
	}
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	for object, version := range w.versions {
		if object.Group == group && object.Kind == kind {
			if held, err := w.get(ctx, object.ref(version)); err != nil || held != nil && held.GetDeletionTimestamp() != nil && len(held.GetFinalizers()) > 0 {
				return true, err
			}
		}
	}
	return false, nil
}

// serves says whether discovery has caught up with an established definition.
func (w *world) serves(ctx context.Context, definition *unstructured.Unstructured) bool {
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	plural, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "plural")
	if seen, known := w.discovered[definition.GetUID()]; known && seen == definition.GetGeneration() || isBuiltin(group) {
		return true
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		fields, _ := version.(map[string]any)
		if fields["served"] != true {
			continue
		}
		url := schema.GroupVersionResource{Group: group, Version: fmt.Sprint(fields["name"]), Resource: plural}
		found, err := w.discovery.ServerResourcesForGroupVersion(url.GroupVersion().String())
		if apierrors.IsNotFound(err) || err == nil && !slices.ContainsFunc(found.APIResources, func(r metav1.APIResource) bool { return r.Name == plural }) {
			return false
		}
		// A real server opens the storage on first use. If that is for the definition's deletion, the deletion stalls for minutes.
		_, _ = w.client.Resource(url).List(ctx, metav1.ListOptions{Limit: 1})
	}
	w.discovered[definition.GetUID()] = definition.GetGeneration()
	return true
}

// definitionStatus is the server's word on a definition. Until it has one, both are false.
type definitionStatus struct{ established, refused bool }

func definitionStatusOf(definition *unstructured.Unstructured) (status definitionStatus) {
	conditions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "status", "conditions")
	list, _ := conditions.([]any)
	for _, condition := range list {
		fields, _ := condition.(map[string]any)
		status.established = status.established || fields["type"] == "Established" && fields["status"] == "True"
		status.refused = status.refused || fields["type"] == "NamesAccepted" && fields["status"] == "False" || fields["reason"] == "InvalidCABundle"
	}
	return status
}
