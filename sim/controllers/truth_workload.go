package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/utils/ptr"
)

// A census counts a workload's live pods.
type census struct {
	Truth
	available int
	// blocker names the newest pod that is not ready, and says why.
	blocker string
}

func (s *Set) census(desired, updated, minReadySeconds int32, all ...*podIndex) census {
	c := census{Truth: Truth{Workload: true, Desired: int(desired), Updated: int(updated)}}
	for _, pods := range all {
		c.Total += int(pods.active())
		c.Ready += len(pods.ready)
		c.available += int(pods.available(minReadySeconds, s.now))
		if len(pods.unready) > 0 {
			newest := pods.unready[len(pods.unready)-1]
			c.blocker = fmt.Sprintf("pod %s: %s", newest.Name, s.whyUnready(newest))
		}
	}
	return c
}

// whyUnready adds what only the kubelet knows: a pod's status does not name a volume's missing source.
func (s *Set) whyUnready(pod *corev1.Pod) string {
	if life := s.entryOf(pod).life; life != nil && life.reported.lacks.message != "" {
		return podReason(pod) + ": " + life.reported.lacks.message
	}
	return podReason(pod)
}

// truth is Ready when there are exactly the pods desired, all available, and enough of them updated.
func (c census) truth(mustBeUpdated int32, refusal string) Truth {
	truth := c.Truth
	truth.State = Ready
	if c.Total != c.Desired || c.available != c.Desired || c.Updated < int(mustBeUpdated) {
		truth.State, truth.Refusal = Progressing, refusal
	}
	truth.Reason = cmp.Or(refusal, c.blocker,
		fmt.Sprintf("wants %d pods and has %d, %d updated and %d available", c.Desired, c.Total, c.Updated, c.available))
	return truth
}

func (s *Set) deploymentTruth(e *entry, d *appsv1.Deployment) Truth {
	owned := controlledBy[*appsv1.ReplicaSet](s, d)
	current := s.currentReplicaSet(e, owned)
	var all []*podIndex
	var updated int32
	refusal, settled := e.refusal, current != nil
	for _, rs := range owned {
		if all = append(all, s.cache.podsOf(rs)); rs == current {
			updated = s.cache.podsOf(rs).active()
		}
		refusal = cmp.Or(refusal, s.entryOf(rs).refusal)
		settled = settled && !s.lagging(s.entryOf(rs))
	}
	truth := s.census(*d.Spec.Replicas, updated, d.Spec.MinReadySeconds, all...).truth(*d.Spec.Replicas, refusal)
	progress := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentProgressing)
	switch {
	case truth.State == Ready && (settled || truth.Desired == 0):
	case d.Spec.Paused:
		truth.State, truth.Reason = Paused, "is paused"
	case progress != nil && progress.Reason == deploymentutil.TimedOutReason:
		truth.State, truth.Reason = Failed, progress.Reason+": "+truth.Reason
	default:
		truth.State = Progressing
	}
	return truth
}

// latestRevision is nil while the template has yet to be recorded.
func (s *Set) latestRevision(owner metav1.Object, template *corev1.PodTemplateSpec) (*appsv1.ControllerRevision, error) {
	data, err := revisionData(template)
	return revisionWith(controlledBy[*appsv1.ControllerRevision](s, owner), data), err
}

func (s *Set) statefulSetTruth(e *entry, set *appsv1.StatefulSet) (Truth, error) {
	latest, err := s.latestRevision(set, &set.Spec.Template)
	if err != nil {
		return Truth{}, err
	}
	all := controlledBy[*corev1.Pod](s, set)
	updated := func(pod *corev1.Pod) bool { return latest != nil && revisionOf(pod) == latest.Name }
	truth := s.census(*set.Spec.Replicas, count(activePods(all), updated), set.Spec.MinReadySeconds, s.cache.podsOf(set)).truth(0, e.refusal)
	rolling := set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType
	behind := func(pod *corev1.Pod) bool {
		seat := ordinalOf(set, pod) - firstOrdinal(set)
		return seat < 0 || seat >= truth.Desired || rolling && seat >= partitionOf(set) && !updated(pod)
	}
	// A pod beyond the last ordinal keeps its name and its claims until it is quite gone.
	if slices.ContainsFunc(all, behind) {
		truth.State = Progressing
	}
	return truth, nil
}

func (s *Set) daemonSetTruth(ctx context.Context, e *entry, set *appsv1.DaemonSet) (Truth, error) {
	latest, err := s.latestRevision(set, &set.Spec.Template)
	if err != nil {
		return Truth{}, err
	}
	allNodes, _, err := s.nodes(ctx)
	if err != nil {
		return Truth{}, err
	}
	var desired int32
	var all []*corev1.Pod
	handingOver := false
	for _, p := range newFleet(set, allNodes, controlledBy[*corev1.Pod](s, set), "", s.now).posts {
		if p.wanted {
			desired, all = desired+1, append(all, p.pods...)
			handingOver = handingOver || len(p.pods) > 1
		}
	}
	updated := func(pod *corev1.Pod) bool { return latest != nil && revisionOf(pod) == revisionOf(latest) }
	mustBeUpdated := desired
	if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		mustBeUpdated = 0
	}
	truth := s.census(desired, count(activePods(all), updated), set.Spec.MinReadySeconds, indexOfPods(all)).truth(mustBeUpdated, e.refusal)
	if handingOver {
		truth.State = Progressing
	}
	return truth, nil
}

func (s *Set) jobTruth(e *entry, job *batchv1.Job) Truth {
	own := s.cache.podsOf(job)
	c := s.census(ptr.Deref(job.Spec.Completions, *job.Spec.Parallelism), own.active(), 0, own)
	truth := c.Truth
	switch failure := jobCondition(job, batchv1.JobFailureTarget, batchv1.JobFailed); {
	case failure != nil:
		truth.State, truth.Reason = Failed, failure.Reason
		for _, pod := range slices.Backward(controlledBy[*corev1.Pod](s, job)) {
			if pod.Status.Phase == corev1.PodFailed {
				truth.Reason += fmt.Sprintf(": pod %s: %s", pod.Name, podReason(pod))
				break
			}
		}
	case jobCondition(job, batchv1.JobComplete) != nil:
		truth.State = Ready
	case ptr.Deref(job.Spec.Suspend, false):
		truth.State, truth.Reason = Paused, "is suspended"
	default:
		truth.State, truth.Reason, truth.Refusal = Progressing, cmp.Or(e.refusal, c.blocker, "has not finished"), e.refusal
	}
	return truth
}
