package controllers

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/component-helpers/apps/poddisruptionbudget"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// evictionTimeout is how long a pod that was cleared for eviction, and is still there, counts as disrupted.
const evictionTimeout = 2 * time.Minute

// syncBudget keeps a PodDisruptionBudget's status. The server allows evictions by
// what that says, and takes each one off without telling an observer.
func (s *Set) syncBudget(ctx context.Context, e *entry) error {
	if err := s.refresh(ctx, e); err != nil || e.removed {
		return err
	}
	s.await(e, Ref{Namespace: e.ref.Namespace})
	stored := e.obj.(*policyv1.PodDisruptionBudget)
	selector, err := metav1.LabelSelectorAsSelector(stored.Spec.Selector)
	if err != nil {
		return err
	}
	covered := filter(objects[*corev1.Pod](s.instances(pods, stored.Namespace)), func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
	budget := stored.DeepCopy()
	status := &budget.Status
	expected, desired, err := s.budgetNeeds(ctx, budget.Spec, covered)
	switch {
	case refused(err):
		status.DisruptionsAllowed = 0
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse,
			Reason: policyv1.SyncFailedReason, Message: err.Error(), ObservedGeneration: status.ObservedGeneration,
		})
	case err != nil:
		return err
	default:
		status.ObservedGeneration, status.ExpectedPods, status.DesiredHealthy = budget.Generation, expected, desired
		status.DisruptedPods = s.stillDisrupted(e, status.DisruptedPods, covered)
		status.CurrentHealthy = count(covered, func(pod *corev1.Pod) bool {
			return !deleting(pod) && !hasKey(status.DisruptedPods, pod.Name) && podutil.IsPodReady(pod)
		})
		if status.DisruptionsAllowed = max(0, status.CurrentHealthy-desired); expected <= 0 {
			status.DisruptionsAllowed = 0
		}
		poddisruptionbudget.UpdateDisruptionAllowedCondition(budget)
	}
	// Upstream's helpers stamp a transition with the wall clock.
	allowed := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
	if !meta.IsStatusConditionPresentAndEqual(stored.Status.Conditions, allowed.Type, allowed.Status) {
		allowed.LastTransitionTime = s.stamp()
	}
	if equality.Semantic.DeepEqual(*status, stored.Status) {
		return nil
	}
	return s.updateStatus(ctx, budget, controllerManager)
}

// budgetNeeds gives the number of pods that there should be, and how many of them must be healthy.
func (s *Set) budgetNeeds(ctx context.Context, spec policyv1.PodDisruptionBudgetSpec, covered []*corev1.Pod) (expected, desired int32, err error) {
	limit := spec.MaxUnavailable
	if limit == nil {
		limit = spec.MinAvailable
	}
	switch {
	case limit == nil:
		return 0, 0, nil
	case spec.MaxUnavailable == nil && limit.Type == intstr.Int:
		return int32(len(covered)), limit.IntVal, nil
	}
	if expected, err = s.expectedScale(ctx, covered); err != nil {
		return 0, 0, err
	}
	scaled, err := intstr.GetScaledValueFromIntOrPercent(limit, int(expected), true)
	if spec.MaxUnavailable != nil {
		return expected, max(0, expected-int32(scaled)), err
	}
	return expected, int32(scaled), err
}

// expectedScale adds up the replicas of the pods' controllers. It is a refusal if one has no scale.
func (s *Set) expectedScale(ctx context.Context, covered []*corev1.Pod) (total int32, err error) {
	counted := map[types.UID]bool{}
	for _, pod := range covered {
		ref := metav1.GetControllerOfNoCopy(pod)
		if ref == nil {
			continue
		}
		owner := s.cache.byUID[ref.UID]
		if owner != nil && owner.resource == replicaSets {
			if above := metav1.GetControllerOfNoCopy(owner.obj); above != nil && above.Kind == deployments.kind {
				owner = s.cache.byUID[above.UID]
			}
		}
		if owner == nil {
			return 0, &refusal{fmt.Errorf("found no controllers for pod %q", pod.Name)}
		}
		if counted[owner.obj.GetUID()] {
			continue
		}
		counted[owner.obj.GetUID()] = true
		switch owner.obj.(type) {
		case *appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet:
			total += int32(podsAskedFor(owner.obj))
			continue
		}
		scale, err := s.readScale(ctx, owner.resource, pod.Namespace, owner.ref.Name)
		if refused(err) {
			return 0, &refusal{fmt.Errorf("%s does not implement the scale subresource", owner.resource.GroupResource())}
		}
		if err != nil {
			return 0, err
		}
		total += scale.Spec.Replicas
	}
	return total, nil
}

// stillDisrupted keeps the pods that the server has cleared for eviction and has yet to delete.
func (s *Set) stillDisrupted(e *entry, cleared map[string]metav1.Time, covered []*corev1.Pod) map[string]metav1.Time {
	kept, evictedAt := map[string]metav1.Time{}, map[string]time.Time{}
	for _, pod := range covered {
		if !hasKey(cleared, pod.Name) || deleting(pod) {
			continue
		}
		since, seen := e.evictedAt[pod.Name]
		if !seen {
			since = s.now
		}
		if s.waitUntil(e, since.Add(evictionTimeout)) {
			kept[pod.Name], evictedAt[pod.Name] = cleared[pod.Name], since
		}
	}
	e.evictedAt = evictedAt
	return kept
}
