package waiter

import (
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/applysim/applysim/deploy/internal/condition"
)

// unobserved is the status of an object whose controller has yet to see its spec.
func unobserved(generation, observed int64) Status {
	return pending("its controller has not observed generation %d yet (observedGeneration is %d)", generation, observed)
}

// isStale is for kinds whose controller always writes observedGeneration.
func isStale(generation, observed int64) bool { return observed < max(generation, 1) }

// counts are a workload's pods, as its status gives them.
type counts struct {
	wanted, total, available, terminating int32
	updated, mustBeUpdated                int32
}

func (c counts) judge() Status {
	switch {
	case c.updated < c.mustBeUpdated:
		return pending("%d/%d updated, %d/%d available", c.updated, c.mustBeUpdated, min(c.available, c.wanted), c.wanted)
	case c.total > c.wanted:
		return pending("%d pods remain where %d are wanted, %d available", c.total, c.wanted, c.available)
	case c.total < c.wanted || c.available < c.wanted:
		return pending("%d/%d available", min(c.available, c.total), c.wanted)
	case c.wanted == 0 && c.terminating > 0:
		return pending("%d terminating where none is wanted", c.terminating)
	}
	return ready("%d/%d available", c.wanted, c.wanted)
}

type deploymentCheck struct {
	replicaSets []*unstructured.Unstructured
}

func (d deploymentCheck) check(deployment *appsv1.Deployment) Status {
	now := deployment.Status
	if isStale(deployment.Generation, now.ObservedGeneration) {
		return unobserved(deployment.Generation, now.ObservedGeneration)
	}
	wanted := ptr.Deref(deployment.Spec.Replicas, 1)
	status := counts{
		wanted: wanted, total: now.Replicas, available: now.AvailableReplicas, terminating: ptr.Deref(now.TerminatingReplicas, 0),
		updated: now.UpdatedReplicas, mustBeUpdated: wanted,
	}.judge()
	if status.State == Ready {
		return status
	}
	if deployment.Spec.Paused {
		return failed("is paused with %s", status.Reason)
	}
	var missed *appsv1.DeploymentCondition
	for _, c := range now.Conditions {
		switch {
		case c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded":
			missed = &c
		case c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse,
			c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue:
			status.Reason += "; " + condition.Join(c.Reason, c.Message)
		}
	}
	if missed == nil {
		return status
	}
	if d.blamesEarlierRollout(missed.Message) {
		// The controller never rewrites the condition, so the deadline is ours to keep.
		status.Reason += ", and no progress since an earlier rollout failed"
		status.patience = time.Duration(ptr.Deref(deployment.Spec.ProgressDeadlineSeconds, 600)) * time.Second
		return status
	}
	status = failed("%s: it exceeded its progress deadline with %s", missed.Reason, status.Reason)
	status.provisional = true
	return status
}

// blamesEarlierRollout reports whether a missed deadline belongs to a ReplicaSet
// other than the current one. After a rollback the controller advances
// observedGeneration but keeps the condition until some pod makes progress, and
// the name in its message is all that dates it. A message that names no
// ReplicaSet is believed.
func (d deploymentCheck) blamesEarlierRollout(message string) bool {
	var newest, blamed int
	for _, replicaSet := range d.replicaSets {
		revision, _ := strconv.Atoi(replicaSet.GetAnnotations()["deployment.kubernetes.io/revision"])
		newest = max(newest, revision)
		if strings.Contains(message, strconv.Quote(replicaSet.GetName())) {
			blamed = revision
		}
	}
	return blamed > 0 && blamed < newest
}

func checkStatefulSet(set *appsv1.StatefulSet) Status {
	now := set.Status
	if isStale(set.Generation, now.ObservedGeneration) {
		return unobserved(set.Generation, now.ObservedGeneration)
	}
	pods := counts{wanted: ptr.Deref(set.Spec.Replicas, 1), total: now.Replicas, available: now.ReadyReplicas, updated: now.UpdatedReplicas}
	if set.Spec.MinReadySeconds > 0 {
		pods.available = now.AvailableReplicas
	}
	// Under OnDelete no pod is updated until someone deletes it.
	if strategy := set.Spec.UpdateStrategy; strategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		pods.mustBeUpdated = pods.wanted
		if strategy.RollingUpdate != nil {
			pods.mustBeUpdated -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
		}
	}
	return pods.judge()
}

func checkDaemonSet(set *appsv1.DaemonSet) Status {
	now := set.Status
	if isStale(set.Generation, now.ObservedGeneration) {
		return unobserved(set.Generation, now.ObservedGeneration)
	}
	pods := counts{wanted: now.DesiredNumberScheduled, total: now.DesiredNumberScheduled, available: now.NumberAvailable, updated: now.UpdatedNumberScheduled}
	if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		pods.mustBeUpdated = pods.wanted
	}
	return pods.judge()
}

func checkReplicaSet(set *appsv1.ReplicaSet) Status {
	now := set.Status
	if isStale(set.Generation, now.ObservedGeneration) {
		return unobserved(set.Generation, now.ObservedGeneration)
	}
	status := counts{
		wanted: ptr.Deref(set.Spec.Replicas, 1), total: now.Replicas, available: now.AvailableReplicas, terminating: ptr.Deref(now.TerminatingReplicas, 0),
	}.judge()
	for _, c := range now.Conditions {
		if status.State == Pending && c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			status.Reason += "; " + condition.Join(c.Reason, c.Message)
		}
	}
	return status
}

func checkReplicationController(controller *corev1.ReplicationController) Status {
	now := controller.Status
	if isStale(controller.Generation, now.ObservedGeneration) {
		return unobserved(controller.Generation, now.ObservedGeneration)
	}
	return counts{wanted: ptr.Deref(controller.Spec.Replicas, 1), total: now.Replicas, available: now.AvailableReplicas}.judge()
}

func checkJob(job *unstructured.Unstructured) Status {
	conditions := condition.Of(job)
	// FailureTarget is final too; Failed follows once the pods have stopped.
	for _, name := range []string{"Failed", "FailureTarget"} {
		if c := conditions.Find(name); c.Status == "True" {
			return failed("has failed: %s", c.String())
		}
	}
	if conditions.Find("Complete").Status == "True" {
		return ready("is complete")
	}
	if suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend"); suspended {
		return pending("is suspended") // Queueing systems resume Jobs by themselves.
	}
	count := func(name string) int64 {
		n, _ := condition.Integer(job.Object, "status", name)
		return n
	}
	return pending("is not complete: %d active, %d succeeded, %d failed", count("active"), count("succeeded"), count("failed"))
}
