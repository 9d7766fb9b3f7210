package controllers

import (
	"cmp"
	"context"
	"errors"
	"sort"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/utils/ptr"
)

func (s *Set) syncReplicaSet(ctx context.Context, e *entry, rs *appsv1.ReplicaSet) error {
	own, err := s.gatherPods(ctx, e, rs.Spec.Selector)
	if err != nil {
		return err
	}
	// The counts are those from before any pod is made or deleted.
	status := appsv1.ReplicaSetStatus{
		ObservedGeneration:   rs.Generation,
		Replicas:             own.active(),
		FullyLabeledReplicas: own.activeMatching(labels.SelectorFromValidatedSet(rs.Spec.Template.Labels)),
		ReadyReplicas:        int32(len(own.ready)),
		AvailableReplicas:    own.available(rs.Spec.MinReadySeconds, s.now),
		TerminatingReplicas:  ptr.To(own.terminating),
	}
	if next := status.AvailableReplicas; next < status.ReadyReplicas {
		s.awaitAvailable(e, own.ready[next:next+1], rs.Spec.MinReadySeconds)
	}
	missing := int(*rs.Spec.Replicas - status.Replicas)
	var failure error
	if missing != 0 && !deleting(rs) {
		// The status can wait: each change of a pod brings the set back here.
		if failure = s.resize(ctx, rs, own, missing); !refused(failure) {
			return failure
		}
	}
	status.Conditions = withReplicaFailure(rs.Status.Conditions, failure, missing > 0, s.stamp())
	if equality.Semantic.DeepEqual(status, rs.Status) {
		return failure
	}
	rs = rs.DeepCopy()
	rs.Status = status
	return cmp.Or(s.updateStatus(ctx, rs, controllerManager), failure)
}

func (s *Set) resize(ctx context.Context, rs *appsv1.ReplicaSet, own *podIndex, missing int) error {
	if missing < 0 {
		return deleteAll(ctx, s, s.leastValuable(rs, own, -missing)...)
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
func (s *Set) leastValuable(rs *appsv1.ReplicaSet, own *podIndex, wanted int) []*corev1.Pod {
	crowd := map[string]int{}
	if owner := metav1.GetControllerOfNoCopy(rs); owner != nil {
		for _, sibling := range objects[*appsv1.ReplicaSet](s.cache.dependents[owner.UID]) {
			for node, pods := range s.cache.podsOf(sibling).byNode {
				crowd[node] += len(pods)
			}
		}
	}
	// With no Now, ties are broken by age and not by UID, which differs between runs.
	var ranked controller.ActivePodsWithRanks
	for node, pods := range own.byNode {
		for _, pod := range pods[:min(wanted, len(pods))] {
			ranked.Pods, ranked.Rank = append(ranked.Pods, pod), append(ranked.Rank, crowd[node])
		}
	}
	sort.Sort(ranked)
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
