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
	own, others := sortOut(s, owner, selector.String(), matches)
	if deleting(owner.obj) {
		return own, nil
	}
	var none T
	strays := objects[T](s.cache.uncontrolled[resourceOf(none).ref(owner.ref.Namespace, "")])
	strays = filter(strays, func(obj T) bool { return !deleting(obj) && matches(obj) })
	if len(others)+len(strays) == 0 {
		return own, nil
	}
	for _, obj := range others {
		if err := s.setOwners(ctx, s.entryOf(obj), ownersExcept(obj, owner.obj.GetUID())); err != nil {
			return nil, err
		}
	}
	for _, obj := range strays {
		if err := s.adopt(ctx, owner, s.entryOf(obj)); err != nil {
			return nil, err
		}
	}
	own, _ = sortOut(s, owner, selector.String(), matches)
	return own, nil
}

// A membership says that one state of an object is an owner's, under a selector. A rollout asks that of every pod at each step.
type membership struct {
	obj      metav1.Object
	owner    *entry
	selector string
}

// sortOut parts the objects that an owner controls into those that match and the others.
func sortOut[T metav1.Object](s *Set, owner *entry, selector string, matches func(T) bool) (own, others []T) {
	dependents := s.cache.dependents[owner.obj.GetUID()]
	own = make([]T, 0, len(dependents))
	for _, e := range dependents {
		obj, isOfType := e.obj.(T)
		switch known := (membership{e.obj, owner, selector}); {
		case !isOfType:
		case e.member == known:
			own = append(own, obj)
		case obj.GetNamespace() != owner.ref.Namespace || !metav1.IsControlledBy(obj, owner.obj):
		case matches(obj):
			own, e.member = append(own, obj), known
		default:
			others = append(others, obj)
		}
	}
	return own, others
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
