package controllers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sort"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/utils/ptr"
)

func (s *Set) syncReplicaSet(ctx context.Context, e *entry, rs *appsv1.ReplicaSet) error {
	all, err := gather[*corev1.Pod](ctx, s, e, rs.Spec.Selector, nil)
	if err != nil {
		return err
	}
	active := activePods(all)
	missing := int(*rs.Spec.Replicas) - len(active)
	var failure error
	if missing != 0 && !deleting(rs) {
		// The status can wait: each change of a pod brings the set back here.
		if failure = s.resize(ctx, rs, active, missing); !refused(failure) {
			return failure
		}
	}
	templateLabels := labels.SelectorFromValidatedSet(rs.Spec.Template.Labels)
	fullyLabeled := int32(len(active))
	if !maps.Equal(rs.Spec.Template.Labels, rs.Spec.Selector.MatchLabels) {
		fullyLabeled = count(active, func(pod *corev1.Pod) bool { return templateLabels.Matches(labels.Set(pod.Labels)) })
	}
	status := appsv1.ReplicaSetStatus{
		ObservedGeneration:   rs.Generation,
		Replicas:             int32(len(active)),
		FullyLabeledReplicas: fullyLabeled,
		ReadyReplicas:        count(active, podutil.IsPodReady),
		AvailableReplicas:    s.countAvailable(e, active, rs.Spec.MinReadySeconds),
		TerminatingReplicas:  ptr.To(controller.CountTerminatingPods(all)),
		Conditions:           withReplicaFailure(rs.Status.Conditions, failure, missing > 0, s.stamp()),
	}
	if equality.Semantic.DeepEqual(status, rs.Status) {
		return failure
	}
	rs = rs.DeepCopy()
	rs.Status = status
	return cmp.Or(s.updateStatus(ctx, rs, controllerManager), failure)
}

func (s *Set) resize(ctx context.Context, rs *appsv1.ReplicaSet, active []*corev1.Pod, missing int) error {
	if missing < 0 {
		return deleteAll(ctx, s, s.leastValuable(rs, active, -missing)...)
	}
	for range missing {
		if err := s.createPod(ctx, newPod(rs, &rs.Spec.Template)); err != nil {
			return err
		}
	}
	return nil
}

// leastValuable takes some pods in upstream's order, which among equals prefers to empty a
// node that is crowded with pods of the same Deployment.
func (s *Set) leastValuable(rs *appsv1.ReplicaSet, active []*corev1.Pod, wanted int) []*corev1.Pod {
	crowd := map[string]int{}
	if owner := metav1.GetControllerOfNoCopy(rs); owner != nil {
		for _, sibling := range objects[*appsv1.ReplicaSet](s.cache.dependents[owner.UID]) {
			for _, pod := range activePods(controlledBy[*corev1.Pod](s, sibling)) {
				crowd[pod.Spec.NodeName]++
			}
		}
	}
	// With no Now, ties are broken by age and not by UID, which differs between runs.
	ranked := controller.ActivePodsWithRanks{Pods: slices.Clone(active)}
	for _, pod := range active {
		ranked.Rank = append(ranked.Rank, crowd[pod.Spec.NodeName])
	}
	if wanted > 1 {
		sort.Sort(ranked)
	}
	// A rollout takes one at a time, for which a sort is too dear.
	for i := 1; wanted == 1 && i < ranked.Len(); i++ {
		if ranked.Less(i, 0) {
			ranked.Swap(i, 0)
		}
	}
	return ranked.Pods[:wanted]
}

func withReplicaFailure(old []appsv1.ReplicaSetCondition, failure error, creating bool, now metav1.Time) []appsv1.ReplicaSetCondition {
	others := filter(old, func(c appsv1.ReplicaSetCondition) bool { return c.Type != appsv1.ReplicaSetReplicaFailure })
	switch {
	case failure == nil || errors.Is(failure, errNamespaceTerminating):
		return others
	case len(others) < len(old):
		return old // The first failure's message stands.
	}
	reason := "FailedDelete"
	if creating {
		reason = "FailedCreate"
	}
	return append(others, appsv1.ReplicaSetCondition{
		Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue,
		Reason: reason, Message: failure.Error(), LastTransitionTime: now,
	})
}
