package controllers

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// withStatus returns a copy of the pod with the status that a kubelet would give it.
func withStatus(pod *corev1.Pod, report podReport, now metav1.Time) *corev1.Pod {
	pod = pod.DeepCopy()
	status := &pod.Status
	status.ObservedGeneration = pod.Generation
	switch {
	case report.stage == stageEnded && report.exitCode == 0:
		status.Phase = corev1.PodSucceeded
	case report.stage == stageEnded:
		status.Phase = corev1.PodFailed
	case report.stage != stageWaiting:
		status.Phase = corev1.PodRunning
	}
	if pod.Spec.NodeName == "" {
		return pod
	}
	if status.StartTime == nil {
		status.StartTime = &now
	}
	status.HostIP = address(nodeAddresses, pod.Spec.NodeName)
	status.HostIPs = []corev1.HostIP{{IP: status.HostIP}}
	networked := report.stage != stageWaiting || report.stuck != ""
	if networked {
		status.PodIP = address(podAddresses, pod.Namespace, pod.Name)
		if pod.Spec.HostNetwork {
			status.PodIP = status.HostIP
		}
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, status.InitContainerStatuses, now,
		func(c *corev1.Container) podReport { return initReport(c, report) })
	status.ContainerStatuses = containerStatuses(pod.Spec.Containers, status.ContainerStatuses, now,
		func(*corev1.Container) podReport { return report })
	setKubeletConditions(pod, report, networked, now)
	return pod
}

// initReport has init containers succeed at once, and sidecars run as long as their pod.
func initReport(container *corev1.Container, pod podReport) podReport {
	if pod.stage == stageWaiting && (pod.lacks != lack{}) {
		return pod
	}
	if podutil.IsRestartableInitContainer(container) && pod.stage != stageEnded {
		return podReport{stage: stageRunning}
	}
	return podReport{stage: stageEnded}
}

func containerStatuses(containers []corev1.Container, old []corev1.ContainerStatus, now metav1.Time, reportOf func(*corev1.Container) podReport) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for i := range containers {
		container, report := &containers[i], reportOf(&containers[i])
		before := podutil.GetExistingContainerStatus(old, container.Name)
		startedAt := now
		switch {
		case before.State.Running != nil && before.RestartCount == report.restarts:
			startedAt = before.State.Running.StartedAt
		case before.State.Terminated != nil && report.stage == stageEnded:
			statuses = append(statuses, before)
			continue
		}
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, RestartCount: report.restarts}
		ended := &corev1.ContainerStateTerminated{ExitCode: report.exitCode, Reason: "Error", StartedAt: startedAt, FinishedAt: now}
		if report.exitCode == 0 {
			ended.Reason = "Completed"
		}
		switch report.stage {
		case stageRunning:
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: startedAt}
			status.Ready = report.stuck == ""
		case stageCrashed:
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: crashLoopBackOff, Message: "back-off restarting failed container=" + container.Name}
			status.LastTerminationState.Terminated = ended
		case stageEnded:
			status.State.Terminated = ended
		default:
			status.State.Waiting = waitingState(container, report)
		}
		status.Started = ptr.To(status.State.Running != nil)
		statuses = append(statuses, status)
	}
	return statuses
}

func waitingState(container *corev1.Container, report podReport) *corev1.ContainerStateWaiting {
	stuck := report.stuck
	switch stuck {
	case "":
		return &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case "ImagePullBackOff":
		return &corev1.ContainerStateWaiting{Reason: stuck, Message: fmt.Sprintf("Back-off pulling image %q", container.Image)}
	case "ErrImagePull":
		return &corev1.ContainerStateWaiting{Reason: stuck, Message: fmt.Sprintf("failed to pull image %q", container.Image)}
	}
	return &corev1.ContainerStateWaiting{Reason: stuck, Message: report.lacks.message}
}

func setKubeletConditions(pod *corev1.Pod, report podReport, networked bool, now metav1.Time) {
	var unready []string
	for _, container := range pod.Status.ContainerStatuses {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	var reason, message string
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		reason = "PodCompleted"
	case pod.Status.Phase == corev1.PodFailed:
		reason = "PodFailed"
	case len(unready) > 0:
		reason, message = containersNotReady, fmt.Sprintf("containers with unready status: %s", unready)
	}
	setPodCondition(pod, corev1.PodScheduled, true, "", "", now)
	setPodCondition(pod, corev1.PodReadyToStartContainers, networked && report.stage != stageEnded, "", "", now)
	setPodCondition(pod, corev1.PodInitialized, len(pod.Spec.InitContainers) == 0 || report.lacks == lack{}, "", "", now)
	setPodCondition(pod, corev1.ContainersReady, reason == "", reason, message, now)
	if reason == "" && !report.gatesOpen {
		reason, message = "ReadinessGatesNotReady", "the condition of a readiness gate is not true"
	}
	setPodCondition(pod, corev1.PodReady, reason == "", reason, message, now)
}

func setPodCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason, message string, now metav1.Time) {
	condition := corev1.PodCondition{
		Type: kind, Status: conditionStatus(holds), Reason: reason, Message: message,
		ObservedGeneration: pod.Generation, LastTransitionTime: now,
	}
	_, old := podutil.GetPodCondition(&pod.Status, kind)
	if old == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return
	}
	if old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	*old = condition
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
