package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

const (
	crashLoopBackOff = "CrashLoopBackOff"
	// containersNotReady, as a reason to be stuck, is a pod that runs and fails its readiness probe.
	containersNotReady = "ContainersNotReady"
	// A failed container restarts at once, then after firstRestart, doubling up to lastRestart.
	firstRestart = 10 * time.Second
	lastRestart  = 5 * time.Minute
	// terminatedExitCode is that of a process ended by SIGTERM.
	terminatedExitCode = 143
)

// A podLife is the kubelet's memory of a pod.
type podLife struct {
	PodBehaviour
	images []string
	// runsAt is when the present run of the containers begins. It is zero until the pod has a node.
	runsAt   time.Time
	restarts int32
	// reported is the last report. The kubelet writes only when it has something new
	// to say, so a status that a test has written by hand stands until then.
	reported podReport
}

type podStage int

const (
	stageWaiting podStage = iota + 1
	stageRunning
	stageCrashed
	stageEnded
)

// A podReport is all that a pod's status depends on.
type podReport struct {
	stage      podStage
	stuck      string
	lacks      lack
	restarts   int32
	exitCode   int32
	generation int64
	gatesOpen  bool
}

func (s *Set) syncPod(ctx context.Context, e *entry, pod *corev1.Pod) error {
	if s.untracked(pod) {
		return s.removeFinalizer(ctx, e, jobTrackingFinalizer)
	}
	if e.life == nil || !slices.Equal(e.life.images, imagesOf(pod)) {
		e.life = &podLife{PodBehaviour: s.behaviourOf(e).of(pod), images: imagesOf(pod)}
		if pod.Status.Phase == corev1.PodRunning && pod.Status.ObservedGeneration == pod.Generation {
			e.life.ReadyAfter = 0 // It ran before these controllers did.
		}
	}
	switch {
	case deleting(pod):
		return s.stopPod(ctx, e, pod)
	case podutil.IsPodTerminal(pod):
		return nil
	}
	if err := s.provideEphemeralClaims(ctx, pod); err != nil {
		return err
	}
	if pod.Spec.NodeName == "" {
		return s.schedule(ctx, e, pod)
	}
	if e.life.runsAt.IsZero() {
		switch lacks, err := s.missingConfig(ctx, e, pod); {
		case err != nil:
			return err
		case lacks != lack{}:
			return s.reportPod(ctx, e, pod, podReport{stage: stageWaiting, stuck: lacks.reason, lacks: lacks})
		}
		e.life.runsAt = s.now.Add(e.life.ReadyAfter)
	}
	report, next := e.life.advance(pod.Spec.RestartPolicy, s.jobOf(pod) != nil, s.now)
	if !next.IsZero() {
		s.agenda.setAlarm(e, next)
	}
	return s.reportPod(ctx, e, pod, report)
}

// advance gives the pod's state at a moment, and the time of its next change if there is one.
// Only a Job counts restarts, so any other pod that crashes is left crashed.
func (l *podLife) advance(policy corev1.RestartPolicy, ofJob bool, now time.Time) (podReport, time.Time) {
	report := podReport{stage: stageWaiting, stuck: l.Stuck, restarts: l.restarts, exitCode: l.ExitCode}
	endsAt := l.runsAt.Add(l.RunFor)
	var next time.Time
	switch {
	case l.Stuck == crashLoopBackOff:
		report.stage, report.restarts, report.exitCode = stageCrashed, 1, max(l.ExitCode, 1)
	case l.Stuck == containersNotReady:
		report.stage = stageRunning
	case l.Stuck != "":
	case now.Before(l.runsAt):
		next = l.runsAt
	case policy == corev1.RestartPolicyAlways && l.ExitCode == 0:
		report.stage = stageRunning
	case now.Before(endsAt):
		report.stage, next = stageRunning, endsAt
	case policy == corev1.RestartPolicyNever || l.ExitCode == 0:
		report.stage = stageEnded
	case !ofJob:
		report.stage, report.restarts = stageCrashed, 1
	default:
		restartAt := endsAt
		if l.restarts > 0 {
			restartAt = endsAt.Add(backoff(firstRestart, lastRestart, int(l.restarts)))
		}
		if !now.Before(restartAt) {
			l.restarts, l.runsAt = l.restarts+1, restartAt
			return l.advance(policy, ofJob, now)
		}
		report.stage, next = stageCrashed, restartAt
	}
	return report, next
}

func (s *Set) reportPod(ctx context.Context, e *entry, pod *corev1.Pod, report podReport) error {
	report.generation, report.gatesOpen = pod.Generation, gatesOpen(pod)
	if report == e.life.reported {
		return nil
	}
	if err := s.updateStatus(ctx, withStatus(pod, report, s.stamp()), kubelet); err != nil {
		return err
	}
	e.life.reported = report
	return nil
}

// stopPod sees a deleted pod out.
func (s *Set) stopPod(ctx context.Context, e *entry, pod *corev1.Pod) error {
	grace := seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, 0))
	report := e.life.reported
	if !s.hasStopped(e) && s.waitUntil(e, e.deletedAt.Add(min(e.life.TerminateAfter, grace))) {
		return nil // It stays ready, as a pod does until its probe fails or its containers exit.
	}
	if len(pod.Finalizers) > 0 && !podutil.IsPodTerminal(pod) {
		report.stage, report.exitCode = stageEnded, terminatedExitCode
		return s.reportPod(ctx, e, pod, report)
	}
	if grace == 0 {
		return nil
	}
	e.life.TerminateAfter = 0
	return s.delete(ctx, e, metav1.DeletePropagationBackground)
}

// hasStopped reports whether a pod needs no grace period, which spares its deletion a second request.
func (s *Set) hasStopped(e *entry) bool {
	return e.life != nil && e.life.TerminateAfter <= 0 || podutil.IsPodTerminal(e.obj.(*corev1.Pod))
}

func gatesOpen(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		_, condition := podutil.GetPodCondition(&pod.Status, gate.ConditionType)
		return condition == nil || condition.Status != corev1.ConditionTrue
	})
}
