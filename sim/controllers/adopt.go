package controllers

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// adoptersOf gives the kinds that take in uncontrolled objects of a resource.
func adoptersOf(r *resource) []*resource {
	switch r {
	case pods:
		return []*resource{replicaSets, statefulSets, daemonSets, jobs}
	case replicaSets:
		return []*resource{deployments}
	case revisions:
		return []*resource{statefulSets, daemonSets}
	}
	return nil
}

// controlledBy gives the objects of type T that owner controls, oldest first.
func controlledBy[T metav1.Object](s *Set, owner metav1.Object) []T {
	return slices.DeleteFunc(objects[T](s.cache.dependents[owner.GetUID()]), func(obj T) bool {
		return obj.GetNamespace() != owner.GetNamespace() || !metav1.IsControlledBy(obj, owner)
	})
}

// gather gives the objects of type T that are the owner's, after releasing those
// that no longer match and adopting uncontrolled ones that do. fits may be nil.
func gather[T metav1.Object](ctx context.Context, s *Set, owner *entry, by *metav1.LabelSelector, fits func(T) bool) ([]T, error) {
	selector, err := metav1.LabelSelectorAsSelector(by)
	if err != nil {
		return nil, err
	}
	matches := func(obj T) bool { return selector.Matches(labels.Set(obj.GetLabels())) && (fits == nil || fits(obj)) }
	if !deleting(owner.obj) {
		uid := owner.obj.GetUID()
		for _, obj := range filter(controlledBy[T](s, owner.obj), func(obj T) bool { return !matches(obj) }) {
			if err := s.setOwners(ctx, s.entryOf(obj), ownersExcept(obj, uid)); err != nil {
				return nil, err
			}
		}
		var none T
		strays := objects[T](s.cache.uncontrolled[resourceOf(none).ref(owner.ref.Namespace, "")])
		for _, obj := range filter(strays, func(obj T) bool { return !deleting(obj) && matches(obj) }) {
			if err := s.adopt(ctx, owner, s.entryOf(obj)); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(controlledBy[T](s, owner.obj), func(obj T) bool { return !matches(obj) }), nil
}

func (s *Set) adopt(ctx context.Context, owner, stray *entry) error {
	// An owner that has just been deleted would take the stray down with it.
	before := owner.obj
	if err := s.refresh(ctx, owner); err != nil {
		return err
	}
	if owner.removed || owner.obj != before {
		return errStale
	}
	return s.setOwners(ctx, stray, append(ownersExcept(stray.obj, before.GetUID()), controllerRef(before)))
}

func controllerRef(owner metav1.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, resourceOf(owner).groupVersionKind())
}

func ownersExcept(obj metav1.Object, uid types.UID) []metav1.OwnerReference {
	return filter(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID != uid })
}
