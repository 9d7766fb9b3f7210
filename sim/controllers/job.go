package controllers

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/utils/ptr"
)

const (
	jobTrackingFinalizer = batchv1.JobTrackingFinalizer
	// A failed pod is replaced after firstReplacement, doubling up to lastReplacement.
	firstReplacement = 10 * time.Second
	lastReplacement  = 10 * time.Minute
)

// A jobRun is one look at a Job and its pods.
type jobRun struct {
	set   *Set
	entry *entry
	// job is a copy, whose status is worked on and then saved.
	job *batchv1.Job
	// pods leaves out those that have succeeded and are counted.
	pods []*corev1.Pod
	// tallied are the pods whose fate the status holds. Once that is saved they can be let go.
	tallied                            []*corev1.Pod
	succeededIndexes, abandonedIndexes sets.Set[int]
}

func (s *Set) syncJob(ctx context.Context, e *entry, stored *batchv1.Job) error {
	if ending := jobEnding(stored); ending != nil {
		return s.expireJob(ctx, e, stored, ending)
	}
	if managedElsewhere(stored) {
		return nil
	}
	own, err := s.gatherPods(ctx, e, stored.Spec.Selector)
	if err != nil {
		return err
	}
	if e.ledger == nil {
		e.ledger = &jobLedger{seen: sets.New[*entry](), streaks: map[int]streak{}}
	}
	r := &jobRun{set: s, entry: e, job: stored.DeepCopy(), pods: slices.Clone(own.uncounted)}
	r.tally()
	r.noteSuspension()
	var failure error
	if verdict := r.verdict(); verdict != nil {
		failure = r.finish(ctx, *verdict)
	} else if !deleting(stored) {
		failure = r.staff(ctx)
	}
	if failure != nil && !refused(failure) {
		return failure
	}
	status, own := &r.job.Status, s.cache.podsOf(stored)
	status.Active, status.Ready, status.Terminating = own.active(), ptr.To(int32(len(own.ready))), ptr.To(own.terminating)
	if !equality.Semantic.DeepEqual(*status, stored.Status) {
		if err := s.updateStatus(ctx, r.job, controllerManager); err != nil {
			return err
		}
	}
	return cmp.Or(r.release(ctx, r.tallied), failure)
}

// expireJob deletes a finished Job when its time to live is up.
func (s *Set) expireJob(ctx context.Context, e *entry, job *batchv1.Job, ending *batchv1.JobCondition) error {
	for _, pod := range controlledBy[*corev1.Pod](s, job) {
		if s.untracked(pod) {
			s.agenda.add(s.entryOf(pod))
		}
	}
	ttl := job.Spec.TTLSecondsAfterFinished
	if ttl == nil || deleting(job) || s.waitUntil(e, ending.LastTransitionTime.Add(seconds(*ttl))) {
		return nil
	}
	s.expired[e.ref] = s.jobTruth(e, job)
	return s.delete(ctx, e, metav1.DeletePropagationForeground)
}

func (r *jobRun) noteSuspension() {
	status, suspended := &r.job.Status, ptr.Deref(r.job.Spec.Suspend, false)
	switch was := jobCondition(r.job, batchv1.JobSuspended) != nil; {
	case jobCondition(r.job, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet) != nil:
	case suspended && !was:
		r.setCondition(batchv1.JobSuspended, true, "JobSuspended", "Job suspended")
		status.StartTime = nil
	case !suspended && was:
		r.setCondition(batchv1.JobSuspended, false, "JobResumed", "Job resumed")
		status.StartTime = ptr.To(r.set.stamp())
	case !suspended && status.StartTime == nil:
		status.StartTime = ptr.To(r.set.stamp())
	}
}

// finish records the verdict, stops what still runs, and ends the Job once every pod is accounted for.
func (r *jobRun) finish(ctx context.Context, verdict batchv1.JobCondition) error {
	if jobCondition(r.job, verdict.Type) == nil {
		r.setCondition(verdict.Type, true, verdict.Reason, verdict.Message)
		return nil
	}
	active, failed := activePods(r.pods), verdict.Type == batchv1.JobFailureTarget
	if !failed {
		return r.end(r.dismiss(ctx, active), batchv1.JobComplete, verdict)
	}
	// These keep their finalizer, and so are counted as failed.
	return r.end(deleteAll(ctx, r.set, active...), batchv1.JobFailed, verdict)
}

func (r *jobRun) end(stopping error, ending batchv1.JobConditionType, verdict batchv1.JobCondition) error {
	if stopping != nil || len(r.tallied) > 0 || slices.ContainsFunc(r.pods, func(pod *corev1.Pod) bool { return !podutil.IsPodTerminal(pod) }) {
		return stopping
	}
	r.setCondition(ending, true, verdict.Reason, verdict.Message)
	if ending == batchv1.JobComplete {
		r.job.Status.CompletionTime = ptr.To(r.set.stamp())
	}
	return nil
}

// staff brings the number of active pods to what the Job has work for.
func (r *jobRun) staff(ctx context.Context) error {
	spec, active := &r.job.Spec, activePods(r.pods)
	wanted := int(*spec.Parallelism)
	switch {
	case ptr.Deref(spec.Suspend, false):
		wanted = 0
	case spec.Completions != nil:
		wanted = max(0, min(wanted, int(*spec.Completions-r.succeeded())))
	case r.succeeded() > 0:
		wanted = len(active) // A work queue is empty once any pod has finished it.
	}
	if misfits := r.misfits(active); len(misfits) > 0 {
		return r.dismiss(ctx, misfits)
	}
	if len(active) > wanted {
		sort.Sort(controller.ActivePods(active))
		return r.dismiss(ctx, active[:len(active)-wanted])
	}
	holding := filter(r.pods, func(pod *corev1.Pod) bool { return !podutil.IsPodTerminal(pod) && !r.countsAsFailed(pod) })
	missing := wanted - len(holding)
	if missing <= 0 || r.backingOff(wholeJob) {
		return nil
	}
	for _, index := range r.openIndexes(holding, missing) {
		if err := r.set.createPod(ctx, r.newPod(index)); err != nil {
			return err
		}
	}
	return nil
}

// dismiss deletes pods without their counting as failed.
func (r *jobRun) dismiss(ctx context.Context, surplus []*corev1.Pod) error {
	if err := r.release(ctx, surplus); err != nil {
		return err
	}
	return deleteAll(ctx, r.set, surplus...)
}

func (r *jobRun) release(ctx context.Context, tracked []*corev1.Pod) error {
	for _, pod := range tracked {
		if err := r.set.removeFinalizer(ctx, r.set.entryOf(pod), jobTrackingFinalizer); err != nil {
			return err
		}
	}
	return nil
}

func (r *jobRun) setCondition(kind batchv1.JobConditionType, holds bool, reason, message string) {
	now := r.set.stamp()
	condition := batchv1.JobCondition{Type: kind, Status: conditionStatus(holds), Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now}
	conditions := &r.job.Status.Conditions
	if at := slices.IndexFunc(*conditions, func(c batchv1.JobCondition) bool { return c.Type == kind }); at >= 0 {
		(*conditions)[at] = condition
	} else {
		*conditions = append(*conditions, condition)
	}
}

// jobCondition gives the first true condition of any of the kinds, or nil.
func jobCondition(job *batchv1.Job, kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && slices.Contains(kinds, condition.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func jobEnding(job *batchv1.Job) *batchv1.JobCondition {
	return jobCondition(job, batchv1.JobComplete, batchv1.JobFailed)
}

func managedElsewhere(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

func (s *Set) jobOf(pod *corev1.Pod) *batchv1.Job {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	if job := cached[*batchv1.Job](s, pod.Namespace, owner.Name); job != nil && job.UID == owner.UID {
		return job
	}
	return nil
}

// untracked reports whether a pod has the tracking finalizer, and no Job that will remove it.
func (s *Set) untracked(pod *corev1.Pod) bool {
	if !hasFinalizer(pod, jobTrackingFinalizer) {
		return false
	}
	job := s.jobOf(pod)
	return job == nil || !managedElsewhere(job) && (deleting(job) || jobEnding(job) != nil)
}
