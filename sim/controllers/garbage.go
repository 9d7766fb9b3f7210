package controllers

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// An ownerState is what an owner reference turns out to point at.
type ownerState int

const (
	// ownerPresent also stands for an owner that cannot be looked up, which is never a reason to delete.
	ownerPresent ownerState = iota
	ownerAbsent
	// ownerWaiting is an owner whose foreground deletion waits for its dependents.
	ownerWaiting
)

// collectGarbage does the garbage collector's work for one object, as an owner
// and as a dependent, and reports whether that changed the object.
func (s *Set) collectGarbage(ctx context.Context, e *entry) (bool, error) {
	before := e.obj
	var err error
	switch {
	case !deleting(before):
		err = s.followOwners(ctx, e)
	case hasFinalizer(before, metav1.FinalizerOrphanDependents):
		err = s.orphanDependents(ctx, e)
	case waitsForDependents(before) && !s.blocked(e):
		err = s.removeFinalizer(ctx, e, metav1.FinalizerDeleteDependents)
	}
	return e.removed || e.obj != before, err
}

// followOwners deletes an object that has no owner left, and otherwise drops its dead references.
func (s *Set) followOwners(ctx context.Context, e *entry) error {
	owners := e.obj.GetOwnerReferences()
	var present []metav1.OwnerReference
	awaited := false
	for _, owner := range owners {
		state, err := s.ownerState(ctx, e, owner)
		if err != nil {
			return err
		}
		if state == ownerPresent {
			present = append(present, owner)
		}
		awaited = awaited || state == ownerWaiting
	}
	dependents := s.cache.dependents[e.obj.GetUID()]
	switch {
	case len(present) == len(owners):
		return nil
	case len(present) > 0:
		return s.setOwners(ctx, e, present)
	case awaited && len(dependents) > 0:
		if slices.ContainsFunc(dependents, func(d *entry) bool { return waitsForDependents(d.obj) }) {
			// This may be a cycle, in which each would wait for the other for ever.
			if err := s.setOwners(ctx, e, unblocked(owners)); err != nil {
				return err
			}
		}
		return s.delete(ctx, e, metav1.DeletePropagationForeground)
	case hasFinalizer(e.obj, metav1.FinalizerOrphanDependents):
		return s.delete(ctx, e, metav1.DeletePropagationOrphan)
	case hasFinalizer(e.obj, metav1.FinalizerDeleteDependents):
		return s.delete(ctx, e, metav1.DeletePropagationForeground)
	}
	return s.delete(ctx, e, metav1.DeletePropagationBackground)
}

func (s *Set) ownerState(ctx context.Context, dependent *entry, ref metav1.OwnerReference) (ownerState, error) {
	if s.cache.gone[ref.UID] && s.served.byKind[kindOf(ref)] == nil {
		return ownerAbsent, nil // It went with its CRD.
	}
	r, err := s.resolve(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if err != nil {
		return ownerPresent, err
	}
	if _, served := s.mapper.ByKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)); r == nil || !served {
		s.await(dependent, crds.ref("", ""))
		return ownerPresent, s.discoveryError()
	}
	namespace := ""
	if r.namespaced {
		if namespace = dependent.ref.Namespace; namespace == "" {
			return ownerPresent, nil
		}
	}
	owner := s.cache.byRef[r.ref(namespace, ref.Name)]
	if (owner == nil || owner.obj.GetUID() != ref.UID) && !s.cache.gone[ref.UID] {
		// Nothing is deleted on the cache's word alone.
		if owner, err = s.fetch(ctx, r, namespace, ref.Name, s.now); err != nil {
			return ownerPresent, err
		}
	}
	switch {
	case owner == nil || owner.obj.GetUID() != ref.UID:
		return ownerAbsent, nil
	case waitsForDependents(owner.obj):
		return ownerWaiting, nil
	}
	return ownerPresent, nil
}

func (s *Set) orphanDependents(ctx context.Context, e *entry) error {
	uid := e.obj.GetUID()
	for _, dependent := range slices.Clone(s.cache.dependents[uid]) {
		if err := s.setOwners(ctx, dependent, ownersExcept(dependent.obj, uid)); err != nil {
			return err
		}
	}
	return s.removeFinalizer(ctx, e, metav1.FinalizerOrphanDependents)
}

// blocked reports whether a dependent holds up the foreground deletion of e.
func (s *Set) blocked(e *entry) bool {
	uid := e.obj.GetUID()
	for _, dependent := range s.cache.dependents[uid] {
		for _, owner := range dependent.obj.GetOwnerReferences() {
			if owner.UID == uid && ptr.Deref(owner.BlockOwnerDeletion, false) {
				return true
			}
		}
	}
	return false
}

func waitsForDependents(obj metav1.Object) bool {
	return deleting(obj) && hasFinalizer(obj, metav1.FinalizerDeleteDependents)
}

func unblocked(owners []metav1.OwnerReference) []metav1.OwnerReference {
	owners = slices.Clone(owners)
	for i := range owners {
		if owners[i].BlockOwnerDeletion != nil {
			owners[i].BlockOwnerDeletion = ptr.To(false)
		}
	}
	return owners
}

func kindOf(ref metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}
