package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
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
	controlled := controlledBy[T](s, owner.obj)
	others := filter(controlled, func(obj T) bool { return !matches(obj) })
	var strays []T
	if !deleting(owner.obj) {
		strays = straysFor(s, owner, matches)
		if err := reassign(ctx, s, owner, others, strays); err != nil {
			return nil, err
		}
	}
	if len(others)+len(strays) == 0 {
		return controlled, nil
	}
	return filter(controlledBy[T](s, owner.obj), matches), nil
}

// gatherPods is gather for an owner that needs only the index. It reads no pod unless one has to change hands.
func (s *Set) gatherPods(ctx context.Context, owner *entry, by *metav1.LabelSelector) (*podIndex, error) {
	selector, err := metav1.LabelSelectorAsSelector(by)
	if err != nil {
		return nil, err
	}
	strays := straysFor(s, owner, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
	if known := s.cache.podsOf(owner.obj); len(strays) == 0 && known.allMatch(selector) {
		return known, nil
	}
	own, err := gather[*corev1.Pod](ctx, s, owner, by, nil)
	return indexOfPods(own), err
}

func straysFor[T metav1.Object](s *Set, owner *entry, matches func(T) bool) []T {
	var none T
	strays := objects[T](s.cache.uncontrolled[resourceOf(none).ref(owner.ref.Namespace, "")])
	return filter(strays, func(obj T) bool { return !deleting(obj) && matches(obj) })
}

func reassign[T metav1.Object](ctx context.Context, s *Set, owner *entry, released, adopted []T) error {
	for _, obj := range released {
		if err := s.setOwners(ctx, s.entryOf(obj), ownersExcept(obj, owner.obj.GetUID())); err != nil {
			return err
		}
	}
	for _, obj := range adopted {
		if err := s.adopt(ctx, owner, s.entryOf(obj)); err != nil {
			return err
		}
	}
	return nil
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
