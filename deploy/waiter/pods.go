package waiter

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/condition"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// maxPodReasons keeps the explanation of a large workload readable.
const maxPodReasons = 3

func checkPod(pod *corev1.Pod) Status {
	switch observed := pod.Status.ObservedGeneration; {
	case pod.Status.Phase == corev1.PodSucceeded:
		return ready("has succeeded")
	case pod.Status.Phase == corev1.PodFailed:
		return failed("has failed: %s", podReason(pod))
	case observed != 0 && observed < pod.Generation: // Older kubelets do not write it.
		return unobserved(pod.Generation, observed)
	case podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue:
		return ready("is Ready")
	}
	return pending("%s", podReason(pod))
}

func podCondition(pod *corev1.Pod, name corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == name {
			return c
		}
	}
	return corev1.PodCondition{}
}

// podReason picks the most informative cause. It leaves out termination messages,
// which are the container's own output and may hold anything.
func podReason(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return condition.Join(pod.Status.Reason, pod.Status.Message)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := container.State.Waiting, container.State.Terminated
		switch {
		case waiting != nil && waiting.Reason != "" && waiting.Reason != "PodInitializing":
			reason := condition.Join("container "+container.Name, waiting.Reason, waiting.Message)
			if last := container.LastTerminationState.Terminated; last != nil {
				reason += " (last " + describeExit(last) + ")"
			}
			return reason
		case ended != nil && ended.ExitCode != 0:
			return condition.Join("container "+container.Name, describeExit(ended))
		}
	}
	for _, name := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.PodReady} {
		if c := podCondition(pod, name); c.Status == corev1.ConditionFalse {
			return condition.Join("not "+string(name), c.Reason, c.Message)
		}
	}
	return fmt.Sprintf("not Ready, in phase %s", cmp.Or(pod.Status.Phase, corev1.PodPending))
}

func describeExit(exit *corev1.ContainerStateTerminated) string {
	return condition.Join(fmt.Sprintf("exit code %d", exit.ExitCode), exit.Reason)
}

// dependentKinds lists what stands between a workload and its containers.
func dependentKinds(object *unstructured.Unstructured) []schema.GroupKind {
	switch object.GroupVersionKind().GroupKind() {
	case kinds.Deployment:
		return []schema.GroupKind{kinds.ReplicaSet, kinds.Pod}
	case kinds.StatefulSet, kinds.DaemonSet, kinds.ReplicaSet, kinds.ReplicationController, kinds.Job:
		return []schema.GroupKind{kinds.Pod}
	}
	return nil
}

func controlledBy(owner *unstructured.Unstructured, kind schema.GroupKind, candidates []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(candidates), func(candidate *unstructured.Unstructured) bool {
		return candidate == nil || candidate.GroupVersionKind().GroupKind() != kind || !metav1.IsControlledBy(candidate, owner)
	})
}

// explainPods gives each distinct reason once, under its newest pod.
func explainPods(workload *unstructured.Unstructured, dependents []*unstructured.Unstructured) []string {
	pods := controlledBy(workload, kinds.Pod, dependents)
	for _, replicaSet := range controlledBy(workload, kinds.ReplicaSet, dependents) {
		pods = append(pods, controlledBy(replicaSet, kinds.Pod, dependents)...)
	}
	slices.SortFunc(pods, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	var reasons []string
	names := map[string][]string{}
	for _, pod := range pods {
		if status := Check(pod); status.blocks() {
			if names[status.Reason] == nil {
				reasons = append(reasons, status.Reason)
			}
			names[status.Reason] = append(names[status.Reason], pod.GetName())
		}
	}
	var lines []string
	for i, reason := range reasons {
		if i == maxPodReasons {
			return append(lines, fmt.Sprintf("other reasons: %d", len(reasons)-i))
		}
		who := "pod " + names[reason][0]
		if others := len(names[reason]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		lines = append(lines, who+": "+reason)
	}
	return lines
}
