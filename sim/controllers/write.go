package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// The field managers that a real cluster shows for the same writes.
const (
	controllerManager = "kube-controller-manager"
	kubelet           = "kubelet"
	scheduler         = "kube-scheduler"
	cloudManager      = "cloud-controller-manager"
	roleAggregator    = "clusterrole-aggregation-controller"
	ingressController = "ingress-controller"
)

// errStale means that a write rested on an old picture, which has since been corrected.
var errStale = errors.New("the cache was out of date")

// A refusal is the server's considered no, from admission or validation. A real
// controller would report it in a status and try again later.
type refusal struct{ error }

func (r *refusal) Unwrap() error { return r.error }

func refused(err error) bool {
	var r *refusal
	return errors.As(err, &r)
}

// write makes a request that changes the named object, and sorts its failures.
func (s *Set) write(ctx context.Context, r *resource, obj metav1.Object, request *rest.Request, into metav1.Object) error {
	namespace, name := obj.GetNamespace(), obj.GetName()
	err := send(ctx, request, r.builtIn(), into)
	var unanswered *noAnswer
	switch {
	case err == nil:
		return nil
	case errors.As(err, &unanswered):
		s.inbox.post(notice{target: target{r.GroupVersionResource, namespace, name}, at: s.now})
		return err
	case apierrors.IsConflict(err), apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
		before := s.versionOf(r.ref(namespace, name))
		if _, err := s.fetch(ctx, r, namespace, name, s.now); err != nil {
			return err
		}
		if now := s.versionOf(r.ref(namespace, name)); now != before || now != obj.GetResourceVersion() && !apierrors.IsAlreadyExists(err) {
			return errStale
		}
	}
	return &refusal{err}
}

func (s *Set) versionOf(ref Ref) string {
	if e := s.cache.byRef[ref]; e != nil {
		return e.obj.GetResourceVersion()
	}
	return ""
}

// store is a write whose reply is the object as it now stands.
func (s *Set) store(ctx context.Context, r *resource, obj metav1.Object, manager string, request *rest.Request) (metav1.Object, error) {
	stored := r.blank()
	if err := s.write(ctx, r, obj, request.Param("fieldManager", manager), stored); err != nil {
		return nil, err
	}
	e := s.remember(r, stored, s.now)
	if deleting(stored) && (len(stored.GetFinalizers()) == 0 || len(obj.GetFinalizers()) == 0) {
		// The reply does not say whether this write let the deletion finish.
		return stored, s.refresh(ctx, e)
	}
	return stored, nil
}

func create[T metav1.Object](ctx context.Context, s *Set, obj T) (T, error) {
	var none T
	r := resourceOf(obj)
	if ns := cached[*corev1.Namespace](s, "", obj.GetNamespace()); ns != nil && deleting(ns) {
		// The server says the same, but only once its own cache has caught up.
		return none, &refusal{fmt.Errorf("%w: %s", errNamespaceTerminating, ns.Name)}
	}
	if ns := s.cache.byRef[namespaces.ref("", obj.GetNamespace())]; r == pods && ns != nil {
		// The namespace's own turn comes last, and admission would wait in real time for its account.
		if err := s.furnish(ctx, ns); err != nil && !refused(err) {
			return none, err
		}
	}
	request := s.client.Post().AbsPath(r.path(obj.GetNamespace(), "", "")).Body(obj)
	created, err := s.store(ctx, r, obj, controllerManager, request)
	if err != nil {
		return none, err
	}
	return created.(T), nil
}

var errNamespaceTerminating = errors.New("the namespace is being deleted")

func update[T metav1.Object](ctx context.Context, s *Set, obj T) (T, error) {
	updated, err := s.put(ctx, obj, "", controllerManager)
	if err != nil {
		var none T
		return none, err
	}
	return updated.(T), nil
}

// save creates an object that has never been stored, and updates any other.
func save[T metav1.Object](ctx context.Context, s *Set, obj T) (err error) {
	if obj.GetUID() == "" {
		_, err = create(ctx, s, obj)
	} else {
		_, err = update(ctx, s, obj)
	}
	return err
}

func (s *Set) put(ctx context.Context, obj metav1.Object, subresource, manager string) (metav1.Object, error) {
	r := resourceOf(obj)
	request := s.client.Put().AbsPath(r.path(obj.GetNamespace(), obj.GetName(), subresource)).Body(obj)
	return s.store(ctx, r, obj, manager, request)
}

// updateStatus treats a status that fails validation as a fault: it cannot be the user's doing.
func (s *Set) updateStatus(ctx context.Context, obj metav1.Object, manager string) error {
	_, err := s.put(ctx, obj, "status", manager)
	var no *refusal
	if errors.As(err, &no) && apierrors.IsInvalid(err) {
		return fmt.Errorf("writing the status: %w", no.error)
	}
	return err
}

// patchMetadata replaces one field of any object's metadata, unless the object has changed.
func (s *Set) patchMetadata(ctx context.Context, e *entry, field string, value any) error {
	patch, err := json.Marshal(map[string]map[string]any{
		"metadata": {"resourceVersion": e.obj.GetResourceVersion(), field: value},
	})
	if err != nil {
		return err
	}
	sent := &metav1.ObjectMeta{Namespace: e.ref.Namespace, Name: e.ref.Name, ResourceVersion: e.obj.GetResourceVersion()}
	request := s.client.Patch(types.MergePatchType).AbsPath(e.resource.path(e.ref.Namespace, e.ref.Name, "")).Body(patch)
	_, err = s.store(ctx, e.resource, sent, controllerManager, request)
	return err
}

func (s *Set) setOwners(ctx context.Context, e *entry, owners []metav1.OwnerReference) error {
	if len(owners) == 0 {
		owners = nil
	}
	return s.patchMetadata(ctx, e, "ownerReferences", owners)
}

func (s *Set) removeFinalizer(ctx context.Context, e *entry, finalizer string) error {
	if e == nil || !hasFinalizer(e.obj, finalizer) {
		return nil
	}
	return s.patchMetadata(ctx, e, "finalizers", filter(e.obj.GetFinalizers(), func(f string) bool { return f != finalizer }))
}

func hasFinalizer(obj metav1.Object, finalizer string) bool {
	return slices.Contains(obj.GetFinalizers(), finalizer)
}

// delete asks for an object's deletion, unless it is gone or has changed.
func (s *Set) delete(ctx context.Context, e *entry, policy metav1.DeletionPropagation) error {
	if e == nil || e.removed {
		return nil
	}
	options := metav1.DeleteOptions{
		PropagationPolicy: &policy,
		Preconditions:     &metav1.Preconditions{UID: ptr.To(e.obj.GetUID()), ResourceVersion: ptr.To(e.obj.GetResourceVersion())},
	}
	lingers := len(e.obj.GetFinalizers()) > 0 || policy != metav1.DeletePropagationBackground ||
		e.resource == namespaces || e.resource == crds
	if e.resource == pods {
		if s.hasStopped(e) {
			options.GracePeriodSeconds = ptr.To[int64](0)
		} else {
			lingers = true
		}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	request := s.client.Delete().AbsPath(e.resource.path(e.ref.Namespace, e.ref.Name, "")).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	if err := s.write(ctx, e.resource, e.obj, request, nil); err != nil {
		return err
	}
	if lingers {
		return s.refresh(ctx, e)
	}
	s.forget(e)
	return nil
}

// deleteAll deletes objects of a modelled kind in the background, but for those already on their way.
func deleteAll[T metav1.Object](ctx context.Context, s *Set, doomed ...T) error {
	for _, obj := range doomed {
		if deleting(obj) {
			continue
		}
		if err := s.delete(ctx, s.entryOf(obj), metav1.DeletePropagationBackground); err != nil {
			return err
		}
	}
	return nil
}

// filter returns a new slice, nil if nothing is kept.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
