package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
)

func (r *rollout) progressing() *appsv1.DeploymentCondition {
	return deploymentutil.GetDeploymentCondition(r.d.Status, appsv1.DeploymentProgressing)
}

func (r *rollout) condition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) appsv1.DeploymentCondition {
	now := r.set.stamp()
	return appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now}
}

// announce sets the Progressing condition, which only a Deployment with a deadline has.
func (r *rollout) announce(status corev1.ConditionStatus, reason, message string) {
	if old := r.progressing(); deploymentutil.HasProgressDeadline(r.d) && (old == nil || old.Reason != reason) {
		deploymentutil.SetDeploymentCondition(&r.d.Status, r.condition(appsv1.DeploymentProgressing, status, reason, message))
		r.announced = true
	}
}

// notePause stops the deadline's clock on a pause, and starts it afresh on resuming.
func (r *rollout) notePause() {
	var reason string
	if condition := r.progressing(); condition != nil {
		reason = condition.Reason
	}
	switch {
	case reason == deploymentutil.TimedOutReason:
	case r.d.Spec.Paused:
		r.announce(corev1.ConditionUnknown, deploymentutil.PausedDeployReason, "Deployment is paused")
	case reason == deploymentutil.PausedDeployReason:
		r.announce(corev1.ConditionUnknown, deploymentutil.ResumedDeployReason, "Deployment is resumed")
	}
}

// counts sums up the ReplicaSets, and says whether enough pods are available.
func (r *rollout) counts() appsv1.DeploymentStatus {
	all := r.all()
	status := appsv1.DeploymentStatus{
		ObservedGeneration:  r.d.Generation,
		Replicas:            deploymentutil.GetActualReplicaCountForReplicaSets(all),
		ReadyReplicas:       deploymentutil.GetReadyReplicaCountForReplicaSets(all),
		AvailableReplicas:   deploymentutil.GetAvailableReplicaCountForReplicaSets(all),
		TerminatingReplicas: deploymentutil.GetTerminatingReplicaCountForReplicaSets(all),
		CollisionCount:      r.d.Status.CollisionCount,
		Conditions:          slices.Clone(r.d.Status.Conditions),
	}
	status.UnavailableReplicas = max(0, deploymentutil.GetReplicaCountForReplicaSets(all)-status.AvailableReplicas)
	if r.current != nil {
		status.UpdatedReplicas = r.current.Status.Replicas
	}
	condition := r.condition(appsv1.DeploymentAvailable, corev1.ConditionTrue, deploymentutil.MinimumReplicasAvailable, "Deployment has minimum availability.")
	if status.AvailableReplicas < *r.d.Spec.Replicas-deploymentutil.MaxUnavailable(*r.d) {
		condition = r.condition(appsv1.DeploymentAvailable, corev1.ConditionFalse, deploymentutil.MinimumReplicasUnavailable, "Deployment does not have minimum availability.")
	}
	deploymentutil.SetDeploymentCondition(&status, condition)
	return status
}

// progress is counts with the Progressing and ReplicaFailure conditions brought up to date.
func (r *rollout) progress() appsv1.DeploymentStatus {
	status := r.counts()
	if deploymentutil.HasProgressDeadline(r.d) {
		r.judge(&status)
	} else {
		deploymentutil.RemoveDeploymentCondition(&status, appsv1.DeploymentProgressing)
	}
	for _, rs := range append([]*appsv1.ReplicaSet{r.current}, r.old...) {
		if rs == nil {
			continue
		}
		for _, condition := range rs.Status.Conditions {
			if condition.Type == appsv1.ReplicaSetReplicaFailure {
				deploymentutil.SetDeploymentCondition(&status, deploymentutil.ReplicaSetToDeploymentCondition(condition))
				return status
			}
		}
	}
	deploymentutil.RemoveDeploymentCondition(&status, appsv1.DeploymentReplicaFailure)
	return status
}

func (r *rollout) judge(status *appsv1.DeploymentStatus) {
	subject := fmt.Sprintf("Deployment %q", r.d.Name)
	if r.current != nil {
		subject = fmt.Sprintf("ReplicaSet %q", r.current.Name)
	}
	old := r.progressing()
	finishedBefore := old != nil && old.Reason == deploymentutil.NewRSAvailableReason
	var verdict appsv1.DeploymentCondition
	switch {
	case finishedBefore && status.Replicas == status.UpdatedReplicas:
		return // Scaling, or the loss of a pod, is no new rollout and has no deadline.
	case deploymentutil.DeploymentComplete(r.d, status):
		verdict = r.condition(appsv1.DeploymentProgressing, corev1.ConditionTrue, deploymentutil.NewRSAvailableReason, subject+" has successfully progressed.")
	case deploymentutil.DeploymentProgressing(r.d, status):
		verdict = r.condition(appsv1.DeploymentProgressing, corev1.ConditionTrue, deploymentutil.ReplicaSetUpdatedReason, subject+" is progressing.")
		if old != nil && old.Status == corev1.ConditionTrue {
			verdict.LastTransitionTime = old.LastTransitionTime
		}
		// Even an unchanged reason must move lastUpdateTime, from which the deadline runs.
		deploymentutil.RemoveDeploymentCondition(status, appsv1.DeploymentProgressing)
		r.set.agenda.setAlarm(r.entry, r.deadline(&verdict))
	case old == nil || finishedBefore || old.Reason == deploymentutil.TimedOutReason || r.set.waitUntil(r.entry, r.deadline(old)):
		return
	default:
		verdict = r.condition(appsv1.DeploymentProgressing, corev1.ConditionFalse, deploymentutil.TimedOutReason, subject+" has timed out progressing.")
	}
	deploymentutil.SetDeploymentCondition(status, verdict)
}

// deadline includes the second that the real controller adds, to be sure that it has passed.
func (r *rollout) deadline(progress *appsv1.DeploymentCondition) time.Time {
	return progress.LastUpdateTime.Add(seconds(*r.d.Spec.ProgressDeadlineSeconds) + time.Second)
}

// save skips a status that is about to be overtaken within the same moment.
func (r *rollout) save(ctx context.Context, status appsv1.DeploymentStatus) error {
	overtaken := r.moved && !awaitsController(r.d)
	if !r.announced && (overtaken || equality.Semantic.DeepEqual(status, r.d.Status)) {
		return nil
	}
	r.d.Status = status
	return r.set.updateStatus(ctx, r.d, controllerManager)
}
