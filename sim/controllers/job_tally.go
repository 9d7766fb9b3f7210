package controllers

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// wholeJob stands in for an index where a Job has none, or backs off as a whole.
const wholeJob = -1

// A jobLedger remembers failures, which the status counts but does not date.
type jobLedger struct {
	seen    sets.Set[*entry]
	streaks map[int]streak
}

// A streak is the failures since the last success. The ignored ones delay a replacement, and no more.
type streak struct {
	counted, ignored int
	last             time.Time
}

// tally counts each ended pod exactly once, whatever is interrupted: its UID is
// saved as uncounted, then its finalizer is removed, and then it joins the count.
func (r *jobRun) tally() {
	status := &r.job.Status
	if status.UncountedTerminatedPods == nil {
		status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	uncounted := status.UncountedTerminatedPods
	uncounted.Succeeded = r.fold(uncounted.Succeeded, &status.Succeeded)
	uncounted.Failed = r.fold(uncounted.Failed, &status.Failed)
	noted := sets.New(uncounted.Succeeded...).Insert(uncounted.Failed...)
	r.readIndexes()
	for _, pod := range r.pods {
		succeeded := pod.Status.Phase == corev1.PodSucceeded
		if !hasFinalizer(pod, jobTrackingFinalizer) || !succeeded && !r.countsAsFailed(pod) {
			continue
		}
		r.tallied = append(r.tallied, pod)
		switch {
		case noted.Has(pod.UID):
		case !succeeded:
			r.tallyFailure(pod)
		case r.indexed():
			r.succeededIndexes.Insert(indexOf(pod))
			delete(r.entry.ledger.streaks, wholeJob)
		default:
			uncounted.Succeeded = append(uncounted.Succeeded, pod.UID)
			delete(r.entry.ledger.streaks, wholeJob)
		}
	}
	r.writeIndexes()
}

// fold adds the pods that have been let go to a count, and returns the others.
func (r *jobRun) fold(uids []types.UID, total *int32) []types.UID {
	held := filter(uids, func(uid types.UID) bool {
		e := r.set.cache.byUID[uid]
		return e != nil && hasFinalizer(e.obj, jobTrackingFinalizer)
	})
	*total += int32(len(uids) - len(held))
	return held
}

func (r *jobRun) tallyFailure(pod *corev1.Pod) {
	action, _ := failureAction(r.job.Spec.PodFailurePolicy, pod)
	key, limit := wholeJob, r.job.Spec.BackoffLimitPerIndex
	if limit != nil {
		key = indexOf(pod)
	}
	ledger := r.entry.ledger
	failures := ledger.streaks[key]
	if e := r.set.entryOf(pod); !ledger.seen.Has(e) {
		ledger.seen.Insert(e)
		if failures.last = r.set.now; action == batchv1.PodFailurePolicyActionIgnore {
			failures.ignored++
		} else {
			failures.counted++
		}
		ledger.streaks[key] = failures
	}
	if action == batchv1.PodFailurePolicyActionIgnore {
		return
	}
	uncounted := r.job.Status.UncountedTerminatedPods
	uncounted.Failed = append(uncounted.Failed, pod.UID)
	if limit != nil && (action == batchv1.PodFailurePolicyActionFailIndex || failures.counted > int(*limit)) {
		r.abandonedIndexes.Insert(key)
	}
}

// countsAsFailed takes in a pod that is still terminating, unless the Job is to wait for its end.
func (r *jobRun) countsAsFailed(pod *corev1.Pod) bool {
	patient := ptr.Deref(r.job.Spec.PodReplacementPolicy, "") == batchv1.Failed
	return pod.Status.Phase == corev1.PodFailed || deleting(pod) && !patient && pod.Status.Phase != corev1.PodSucceeded
}

func (r *jobRun) succeeded() int32 {
	return r.job.Status.Succeeded + int32(len(r.job.Status.UncountedTerminatedPods.Succeeded))
}

// backingOff reports whether failures delay the next pod, and if so has the Job looked at when they no longer do.
func (r *jobRun) backingOff(index int) bool {
	failures, ok := r.entry.ledger.streaks[index]
	return ok && r.set.waitUntil(r.entry, failures.last.Add(backoff(firstReplacement, lastReplacement, failures.counted+failures.ignored)))
}

// verdict is the FailureTarget or SuccessCriteriaMet condition that the Job has earned, or nil.
func (r *jobRun) verdict() *batchv1.JobCondition {
	if earlier := jobCondition(r.job, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget); earlier != nil {
		return earlier
	}
	if reason, message := r.failure(); reason != "" {
		return &batchv1.JobCondition{Type: batchv1.JobFailureTarget, Reason: reason, Message: message}
	}
	if rule := r.metSuccessRule(); rule >= 0 {
		return &batchv1.JobCondition{Type: batchv1.JobSuccessCriteriaMet, Reason: batchv1.JobReasonSuccessPolicy, Message: fmt.Sprintf("Matched rules at index %d", rule)}
	}
	if r.succeeded() >= ptr.Deref(r.job.Spec.Completions, 1) && len(activePods(r.pods)) == 0 {
		return &batchv1.JobCondition{Type: batchv1.JobSuccessCriteriaMet, Reason: batchv1.JobReasonCompletionsReached, Message: "Reached expected number of succeeded pods"}
	}
	return nil
}

func (r *jobRun) failure() (reason, message string) {
	spec, status := &r.job.Spec, &r.job.Status
	for _, pod := range filter(r.pods, r.countsAsFailed) {
		if action, why := failureAction(spec.PodFailurePolicy, pod); action == batchv1.PodFailurePolicyActionFailJob {
			return batchv1.JobReasonPodFailurePolicy, why
		}
	}
	abandoned := int32(len(r.abandonedIndexes))
	switch {
	case status.Failed+int32(len(status.UncountedTerminatedPods.Failed)) > *spec.BackoffLimit || r.restartedTooOften():
		return batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit"
	case spec.ActiveDeadlineSeconds != nil && status.StartTime != nil && !r.set.waitUntil(r.entry, status.StartTime.Add(seconds(*spec.ActiveDeadlineSeconds))):
		return batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline"
	case spec.MaxFailedIndexes != nil && abandoned > *spec.MaxFailedIndexes:
		return batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes"
	case abandoned > 0 && abandoned+r.succeeded() >= *spec.Completions:
		return batchv1.JobReasonFailedIndexes, "Job has failed indexes"
	}
	return "", ""
}

func (r *jobRun) restartedTooOften() bool {
	var restarts int32
	for _, pod := range r.pods {
		if pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && !podutil.IsPodTerminal(pod) {
			for _, container := range allContainerStatuses(pod) {
				restarts += container.RestartCount
			}
		}
	}
	return restarts >= max(1, *r.job.Spec.BackoffLimit)
}

// failureAction gives what the first matching rule says about a failed pod, and why it matched.
func failureAction(policy *batchv1.PodFailurePolicy, pod *corev1.Pod) (batchv1.PodFailurePolicyAction, string) {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount, ""
	}
	for i, rule := range policy.Rules {
		matching := fmt.Sprintf("matching %s rule at index %d", rule.Action, i)
		for _, container := range allContainerStatuses(pod) {
			if exitMatches(rule.OnExitCodes, container) {
				return rule.Action, fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d %s",
					container.Name, pod.Namespace, pod.Name, container.State.Terminated.ExitCode, matching)
			}
		}
		for _, pattern := range rule.OnPodConditions {
			if _, condition := podutil.GetPodCondition(&pod.Status, pattern.Type); condition != nil && condition.Status == pattern.Status {
				return rule.Action, fmt.Sprintf("Pod %s/%s has condition %s %s", pod.Namespace, pod.Name, pattern.Type, matching)
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

func exitMatches(want *batchv1.PodFailurePolicyOnExitCodesRequirement, container corev1.ContainerStatus) bool {
	ended := container.State.Terminated
	if want == nil || ended == nil || ended.ExitCode == 0 || ptr.Deref(want.ContainerName, container.Name) != container.Name {
		return false
	}
	return slices.Contains(want.Values, ended.ExitCode) == (want.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
}

func allContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}
