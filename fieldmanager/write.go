package fieldmanager

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
)

// A write is one request to a Fake, less its body.
type write struct {
	manager     string
	subresource string
	apply       bool
	force       bool
}

// keptByServer is the metadata that an update cannot remove by leaving it out.
var keptByServer = []string{"name", "namespace", "uid", "creationTimestamp", "generation", "resourceVersion"}

// write follows the server's order: the field manager sees the request as it was
// sent, and only then is whatever the request may not change put back.
func (f *Fake) write(object runtime.Object, w write) error {
	body, err := f.admit(object)
	if err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	old, err := f.target(body, w)
	if err != nil {
		return err
	}
	known := f.entries
	if !w.apply {
		var supplied []metav1.ManagedFieldsEntry
		if body, supplied, err = f.prepareUpdate(body, old, w); err != nil {
			return err
		}
		known = append(supplied, known...)
	}
	result, err := f.track(old, body, w)
	if err != nil {
		return err
	}
	entries := result.GetManagedFields()
	restamp(entries, latestTime(known))
	f.schema.undoIgnored(result.Object, old.Object, w.subresource, f.live == nil)
	result.SetManagedFields(nil)
	if result, err = f.schema.stored(result); err != nil {
		return err
	}
	f.live, f.entries = result, entries
	return nil
}

// target returns a copy of the object that a write starts from.
func (f *Fake) target(body *unstructured.Unstructured, w write) (*unstructured.Unstructured, error) {
	switch {
	case w.subresource == statusSubresource && !f.schema.HasStatusSubresource():
		return nil, fmt.Errorf("%s has no status subresource: %w", f.schema.gvk.Kind, f.notFound(body.GetName()))
	case w.subresource == statusSubresource && f.live == nil:
		return nil, f.notFound(body.GetName())
	case f.live == nil:
		return f.schema.emptyObject()
	case differ(body.GetName(), f.live.GetName()) || differ(body.GetNamespace(), f.live.GetNamespace()):
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object is %q in namespace %q, but this fake holds %q in namespace %q; use one fake for each object",
			body.GetName(), body.GetNamespace(), f.live.GetName(), f.live.GetNamespace()))
	}
	return f.snapshot(), nil
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// prepareUpdate decodes an update's body as the server would, and returns the
// entries that it supplies. These replace the live ones, so they join the fake's time.
func (f *Fake) prepareUpdate(body, old *unstructured.Unstructured, w write) (*unstructured.Unstructured, []metav1.ManagedFieldsEntry, error) {
	supplied, err := entriesOf(body)
	if err != nil || w.subresource != mainResource {
		supplied = nil // The server goes on with the live entries.
	}
	if managedfields.ValidateManagedFields(supplied) == nil {
		if err := f.checkVersions(supplied); err != nil {
			return nil, nil, err
		}
	}
	if latestTime(supplied).After(latestTime(f.entries)) {
		rebaseTimes(supplied)
	}
	body.SetManagedFields(nil)
	if body, err = f.schema.stored(body); err != nil {
		return nil, nil, err
	}
	for _, name := range keptByServer {
		if given, _, _ := unstructured.NestedFieldNoCopy(body.Object, "metadata", name); given == nil {
			restore(body.Object, old.Object, place{"metadata", name})
		}
	}
	if supplied != nil {
		body.SetManagedFields(supplied)
	}
	return body, supplied, nil
}

// track runs Kubernetes' own field manager.
func (f *Fake) track(old, body *unstructured.Unstructured, w write) (*unstructured.Unstructured, error) {
	c, gvk := converter{f.schema}, f.schema.gvk
	manager, err := managedfields.NewDefaultFieldManager(f.schema.TypeConverter(), c, c, c, gvk, gvk.GroupVersion(), w.subresource, f.schema.resetFilters(w.subresource))
	if err != nil {
		return nil, err
	}
	var result runtime.Object
	if w.apply {
		result, err = manager.Apply(old, body, w.manager, w.force)
	} else {
		result, err = manager.Update(old, body, w.manager)
	}
	if conflicts := Conflicts(err); len(conflicts) > 0 {
		return nil, &ConflictError{Conflicts: conflicts, status: err}
	}
	if err != nil {
		return nil, err
	}
	content, err := contentOf(result)
	// A merge shares subtrees with its inputs.
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}, err
}
