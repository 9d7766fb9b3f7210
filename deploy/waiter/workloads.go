package waiter

import (
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/applysim/applysim/deploy/internal/condition"
	"github.com/applysim/applysim/deploy/internal/kinds"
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
	if d.blamesEarlierRollout(deployment, missed.Message) {
		// The controller never rewrites the condition, so the deadline is ours to keep.
		status.Reason += ", and no progress since an earlier rollout failed"
		status.patience = time.Duration(ptr.Deref(deployment.Spec.ProgressDeadlineSeconds, 600)) * time.Second
		return status
	}
	status = failed("%s: it exceeded its progress deadline with %s", missed.Reason, status.Reason)
	status.provisional = true
	return status
}

// blamesEarlierRollout reports whether a missed deadline is of some other
// template than the current one. After a fix or a rollback the controller
// advances observedGeneration but keeps the condition until some pod makes
// progress, and the name in its message is all that dates it: that of the
// current ReplicaSet or, while there is none, of the Deployment. A message that
// names neither kind is believed.
func (d deploymentCheck) blamesEarlierRollout(deployment *appsv1.Deployment, message string) bool {
	if len(d.replicaSets) == 0 {
		return false
	}
	current, newest := "", -1
	for _, object := range d.replicaSets {
		var set appsv1.ReplicaSet
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &set) != nil {
			return false
		}
		revision, _ := strconv.Atoi(set.Annotations["deployment.kubernetes.io/revision"])
		if revision > newest && sameTemplate(set.Spec.Template, deployment.Spec.Template) {
			current, newest = set.Name, revision
		}
	}
	if strings.HasPrefix(message, "ReplicaSet ") {
		return !strings.Contains(message, strconv.Quote(current))
	}
	return strings.HasPrefix(message, "Deployment ") && current != ""
}

// sameTemplate changes its arguments, which are copies.
func sameTemplate(a, b corev1.PodTemplateSpec) bool {
	delete(a.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(b.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return equality.Semantic.DeepEqual(a, b)
}

// members are the pods of a StatefulSet or DaemonSet, if they were listed. The
// status of either counts a terminating pod as ready until its probe fails.
type members []*unstructured.Unstructured

func podsOf(workload *unstructured.Unstructured, dependents []*unstructured.Unstructured) members {
	return controlledBy(workload, kinds.Pod, dependents)
}

func (m members) checkStatefulSet(set *appsv1.StatefulSet) Status {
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
	// No terminating pod counts as updated, so a full count settles it. A part does not say which pods it is of.
	status := pods.judge()
	if status.State != Ready || pods.updated >= pods.wanted {
		return status
	}
	if len(m) == 0 && pods.mustBeUpdated > 0 && now.UpdateRevision != "" && now.UpdateRevision == now.CurrentRevision {
		// After a rollback the pods below the partition count as updated too.
		pods.mustBeUpdated = pods.wanted
		status = pods.judge()
	}
	firstUpdated := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start + pods.wanted - pods.mustBeUpdated)
	for _, pod := range m {
		ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.GetName(), set.Name+"-"))
		if Check(pod).blocks() {
			return pending("pod %s is terminating or not Ready", pod.GetName())
		}
		if ordinal >= firstUpdated && pod.GetLabels()[appsv1.ControllerRevisionHashLabelKey] != now.UpdateRevision {
			return pending("pod %s is not updated", pod.GetName())
		}
	}
	if len(m) > 0 && len(m) < int(pods.wanted) {
		return pending("%d/%d pods exist", len(m), pods.wanted)
	}
	status.provisional = true
	return status
}

func (m members) checkDaemonSet(set *appsv1.DaemonSet) Status {
	now := set.Status
	if isStale(set.Generation, now.ObservedGeneration) {
		return unobserved(set.Generation, now.ObservedGeneration)
	}
	pods := counts{wanted: now.DesiredNumberScheduled, total: now.DesiredNumberScheduled, available: now.NumberAvailable, updated: now.UpdatedNumberScheduled}
	if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		pods.mustBeUpdated = pods.wanted
	}
	status := pods.judge()
	if status.State != Ready || pods.wanted == 0 {
		return status
	}
	staying, leaving := sets.New[string](), sets.New[string]()
	for _, pod := range m {
		if node, _, _ := unstructured.NestedString(pod.Object, "spec", "nodeName"); pod.GetDeletionTimestamp() == nil {
			staying.Insert(node)
		} else {
			leaving.Insert(node)
		}
	}
	// A pod that leaves a node where none is wanted holds nothing up.
	if leaving.Len() > 0 && (staying.Len() < int(pods.wanted) || staying.Intersection(leaving).Len() > 0) {
		return pending("pods are still terminating on %d nodes", leaving.Len())
	}
	status.provisional = true
	return status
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
