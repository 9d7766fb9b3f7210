package applier

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/mapper"
)

const (
	pageSize = 500
	// storageLimit is etcd's default, which the server reports as an internal error.
	storageLimit = 1536 << 10
)

// A mode says whether a write may be stored.
type mode bool

const (
	// asAsked stores the write, unless the call is a dry run.
	asAsked mode = false
	probe   mode = true
)

func (t *task) dryRun(m mode) []string {
	if m == probe || t.options.DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

func (t *task) mapping(ctx context.Context, kind schema.GroupVersionKind) (mapping mapper.Resource, err error) {
	err = t.send(ctx, func(ctx context.Context) (err error) {
		mapping, err = t.discover(ctx, kind)
		return err
	})
	return mapping, err
}

// get returns nil for an object that is absent.
func (t *task) get(ctx context.Context) (*object, error) { return t.getAt(ctx, t.ref) }

func (t *task) getAt(ctx context.Context, ref Ref) (*object, error) {
	live := blank(ref)
	err := t.send(ctx, func(ctx context.Context) error {
		return t.client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, live)
	})
	if err != nil {
		return nil, ignoreAbsence(err, ref.Name)
	}
	t.secrets.Learn(live.Object)
	return live, nil
}

func ignoreAbsence(err error, name string) error {
	if mapper.IsAbsence(err, name) {
		return nil
	}
	return noSuchPath(err)
}

// list reads every page. A continue token that has expired counts as a lost race.
func (t *task) list(ctx context.Context, kind schema.GroupVersionKind, options client.ListOptions) ([]*object, error) {
	var all []*object
	options.Limit = pageSize
	for {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := t.send(ctx, func(ctx context.Context) error { return t.client.List(ctx, page, &options) }); err != nil {
			return nil, fmt.Errorf("list %s: %w", kind.GroupKind(), noSuchPath(err))
		}
		for i := range page.Items {
			all = append(all, &page.Items[i])
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}

// write sends a copy of body, which the request overwrites with the reply.
func (t *task) write(ctx context.Context, body *object, m mode, request func(context.Context, *object) error) (*object, error) {
	var reply *object
	err := t.send(ctx, func(ctx context.Context) error {
		reply = body.DeepCopy()
		err := request(ctx, reply)
		if m == asAsked && (err == nil || isTransient(err) && !apierrors.IsTooManyRequests(err)) {
			t.mayHaveStored = true
		}
		return err
	})
	if apierrors.IsInternalError(err) {
		if encoded, _ := json.Marshal(body); len(encoded) > storageLimit {
			err = &verdict{class: ClassTooLarge, error: fmt.Errorf("the object takes %d bytes: %w", len(encoded), err)}
		}
	}
	if err != nil {
		return nil, err
	}
	return reply, nil
}

func (t *task) create(ctx context.Context, body *object, m mode) (*object, error) {
	return t.write(ctx, body, m, func(ctx context.Context, o *object) error {
		return t.client.Create(ctx, o, &client.CreateOptions{
			DryRun: t.dryRun(m), FieldManager: t.config.FieldManager, FieldValidation: metav1.FieldValidationStrict,
		})
	})
}

// update stores next only if the object is still live.
func (t *task) update(ctx context.Context, live, next *object, m mode) (*object, error) {
	reply, err := t.write(ctx, next, m, func(ctx context.Context, o *object) error {
		o.SetUID(live.GetUID())
		o.SetResourceVersion(live.GetResourceVersion())
		o.SetManagedFields(nil)
		err := t.client.Update(ctx, o, &client.UpdateOptions{
			DryRun: t.dryRun(m), FieldManager: t.config.FieldManager, FieldValidation: metav1.FieldValidationStrict,
		})
		// Server-side apply needs no right to update, and nor should a question to the server.
		if apierrors.IsForbidden(err) && (m == probe || t.strategy == ServerSide) {
			if patchErr := t.updateByPatch(ctx, o, m); !apierrors.IsForbidden(patchErr) {
				return patchErr
			}
		}
		return err
	})
	return reply, vanished(err)
}

func (t *task) updateByPatch(ctx context.Context, o *object, m mode) error {
	patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": "", "value": o}})
	if err != nil {
		return err
	}
	return t.client.Patch(ctx, o, client.RawPatch(types.JSONPatchType, patch), &client.PatchOptions{
		DryRun: t.dryRun(m), FieldManager: t.config.FieldManager, FieldValidation: metav1.FieldValidationStrict,
	})
}

// setOwnership rewrites managedFields only if the object is still live.
func (t *task) setOwnership(ctx context.Context, live *object, entries []metav1.ManagedFieldsEntry) (*object, error) {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": entries},
	})
	if err != nil {
		return nil, err
	}
	reply := blank(t.ref)
	err = t.send(ctx, func(ctx context.Context) error {
		return t.client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(t.config.FieldManager))
	})
	return reply, vanished(err)
}

func vanished(err error) error {
	if apierrors.IsNotFound(err) {
		return errChanged
	}
	return err
}

// delete counts an object that has already gone as deleted.
func (t *task) delete(ctx context.Context, only metav1.Preconditions, propagation metav1.DeletionPropagation) error {
	return ignoreAbsence(t.send(ctx, func(ctx context.Context) error {
		return t.client.Delete(ctx, blank(t.ref), &client.DeleteOptions{
			DryRun: t.dryRun(asAsked), Preconditions: &only, PropagationPolicy: &propagation,
		})
	}), t.ref.Name)
}
