package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncNamespace furnishes a namespace. It empties a deleted one, pods first, and then lets it go.
func (s *Set) syncNamespace(ctx context.Context, e *entry, ns *corev1.Namespace) error {
	if !deleting(ns) {
		return s.furnish(ctx, e)
	}
	if !slices.Contains(ns.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	if err := s.takeStock(ctx, e); err != nil {
		return err
	}
	s.await(e, Ref{Namespace: ns.Name})
	content := s.instances(pods, ns.Name)
	podsOnly := len(content) > 0
	if !podsOnly {
		content = slices.Clone(s.cache.byNamespace[ns.Name])
	}
	var failure error
	for _, item := range content {
		if deleting(item.obj) {
			continue
		}
		if err := s.delete(ctx, item, metav1.DeletePropagationBackground); refused(err) {
			failure = err
		} else if err != nil {
			return err
		}
	}
	if e.queued {
		return nil // Other controllers go first, and may free what is left.
	}
	ns = ns.DeepCopy()
	if podsOnly {
		content = nil // The real controller does not report what is left until the pods are gone.
	}
	if conditions := deletionConditions(ns.Status.Conditions, content, failure, s.stamp()); !equality.Semantic.DeepEqual(conditions, ns.Status.Conditions) {
		ns.Status.Conditions = conditions
		return s.updateStatus(ctx, ns, controllerManager)
	}
	if podsOnly || len(content) > 0 {
		return failure
	}
	ns.Spec.Finalizers = filter(ns.Spec.Finalizers, func(f corev1.FinalizerName) bool { return f != corev1.FinalizerKubernetes })
	_, err := s.put(ctx, ns, "finalize", controllerManager)
	return err
}

// takeStock lists a namespace's content once, if there may be some that the set has not seen.
func (s *Set) takeStock(ctx context.Context, e *entry) error {
	if e.complete {
		return nil
	}
	all, err := s.discoverAll()
	if err != nil {
		return err
	}
	for _, r := range all {
		if r.namespaced {
			if err := s.fetchAll(ctx, r, e.ref.Name, s.now); err != nil {
				return err
			}
		}
	}
	e.complete = true
	return nil
}

// deletionConditions says what holds a namespace up, in the words that users search for.
func deletionConditions(old []corev1.NamespaceCondition, left []*entry, failure error, now metav1.Time) []corev1.NamespaceCondition {
	byResource, byFinalizer := map[string]int{}, map[string]int{}
	for _, e := range left {
		byResource[e.resource.Resource+"."+e.resource.Group]++
		for _, finalizer := range e.obj.GetFinalizers() {
			byFinalizer[finalizer]++
		}
	}
	conditions := slices.Clone(old)
	set := func(kind corev1.NamespaceConditionType, status corev1.ConditionStatus, reason, message string) {
		condition := corev1.NamespaceCondition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: now}
		at := slices.IndexFunc(conditions, func(c corev1.NamespaceCondition) bool { return c.Type == kind })
		if at < 0 {
			conditions = append(conditions, condition)
			return
		}
		if conditions[at].Status == status {
			condition.LastTransitionTime = conditions[at].LastTransitionTime
		}
		conditions[at] = condition
	}
	const yes, no = corev1.ConditionTrue, corev1.ConditionFalse
	set(corev1.NamespaceDeletionDiscoveryFailure, no, "ResourcesDiscovered", "All resources successfully discovered")
	set(corev1.NamespaceDeletionGVParsingFailure, no, "ParsedGroupVersions", "All legacy kube types successfully parsed")
	if failure != nil {
		set(corev1.NamespaceDeletionContentFailure, yes, "ContentDeletionFailed", "Failed to delete all resource types, 1 remaining: "+failure.Error())
	} else {
		set(corev1.NamespaceDeletionContentFailure, no, "ContentDeleted", "All content successfully deleted, may be waiting on finalization")
	}
	if len(byResource) > 0 {
		set(corev1.NamespaceContentRemaining, yes, "SomeResourcesRemain", "Some resources are remaining: "+tally(byResource, "has"))
	} else {
		set(corev1.NamespaceContentRemaining, no, "ContentRemoved", "All content successfully removed")
	}
	if len(byFinalizer) > 0 {
		set(corev1.NamespaceFinalizersRemaining, yes, "SomeFinalizersRemain", "Some content in the namespace has finalizers remaining: "+tally(byFinalizer, "in"))
	} else {
		set(corev1.NamespaceFinalizersRemaining, no, "ContentHasNoFinalizers", "All content-preserving finalizers finished")
	}
	return conditions
}

func tally(counts map[string]int, word string) string {
	var parts []string
	for name, count := range counts {
		parts = append(parts, fmt.Sprintf("%s %s %d resource instances", name, word, count))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}
