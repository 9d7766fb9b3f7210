package controllers_test

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A scriptedKubelet plays scheduler and kubelet to the real controller manager,
// in the story's virtual time. It shares no code with the kubelet under test.
type scriptedKubelet struct {
	user
	behaviour behaviour
	seen      map[types.UID]*scriptedPod
	busy      bool
}

type scriptedPod struct {
	behaviour
	born, deleted time.Time
}

func (k *scriptedKubelet) run(now time.Time) {
	if k.seen == nil {
		k.seen = map[types.UID]*scriptedPod{}
	}
	for busy := true; busy; {
		busy = k.round(now)
	}
}

// round reports whether it bound a pod, which then needs a status.
func (k *scriptedKubelet) round(now time.Time) bool {
	k.busy = false
	for _, pod := range k.pods() {
		if k.seen[pod.UID] == nil {
			k.seen[pod.UID] = &scriptedPod{behaviour: k.behaviour, born: now}
		}
		// A pod that has changed meanwhile gets its turn next time.
		if err := k.tend(&pod, k.seen[pod.UID], now); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			Expect(err).NotTo(HaveOccurred())
		}
	}
	return k.busy
}

func (k *scriptedKubelet) tend(pod *corev1.Pod, script *scriptedPod, now time.Time) error {
	age := now.Sub(script.born)
	switch {
	case pod.DeletionTimestamp != nil:
		if script.deleted.IsZero() {
			script.deleted = now
		}
		if now.Sub(script.deleted) < script.TerminateAfter {
			return nil
		}
		if !podutil.IsPodTerminal(pod) && len(pod.Finalizers) > 0 {
			return k.report(pod, corev1.PodFailed, false, 143)
		}
		return k.Delete(k.ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case podutil.IsPodTerminal(pod):
		return nil
	case pod.Spec.NodeName == "":
		node, err := daemonutil.GetTargetNodeName(pod)
		if err != nil {
			node = "a"
		}
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Name: node}}
		k.busy = true
		return k.SubResource("binding").Create(k.ctx, pod, binding)
	case script.Stuck != "" || age < script.ReadyAfter:
		return k.report(pod, corev1.PodPending, false, 0)
	case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || age < script.ReadyAfter+script.RunFor:
		return k.report(pod, corev1.PodRunning, true, 0)
	case script.ExitCode == 0:
		return k.report(pod, corev1.PodSucceeded, false, 0)
	}
	return k.report(pod, corev1.PodFailed, false, script.ExitCode)
}

func (k *scriptedKubelet) report(pod *corev1.Pod, phase corev1.PodPhase, ready bool, exitCode int32) error {
	if pod.Status.StartTime != nil && pod.Status.Phase == phase && podutil.IsPodReady(pod) == ready {
		return nil
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = phase, &now
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	podutil.UpdatePodCondition(&pod.Status, &condition)
	if podutil.IsPodTerminal(pod) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: exitCode, FinishedAt: now},
		}}}
	}
	return k.Status().Update(k.ctx, pod, client.FieldOwner("kubelet"))
}
