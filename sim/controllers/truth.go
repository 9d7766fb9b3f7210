package controllers

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Truth settles, and then says what is really so about an object: from its pods
// and the set's own knowledge, and not from a status that may be stale. An object
// with no notion of readiness is [Ready] once it exists, and any object that is
// being deleted is [Progressing] until it is [Absent]. The error is a [*Gap] if
// the answer rests on a controller that is not simulated.
func (s *Set) Truth(ctx context.Context, of Ref) (Truth, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(ctx, of)
	if err != nil {
		return Truth{}, err
	}
	if e == nil {
		if end, expired := s.expired[of]; expired {
			return Truth{State: Absent, Finished: end.State, Reason: strings.TrimSuffix("ended, and its time to live ran out: "+end.Reason, ": ")}, nil
		}
		return Truth{State: Absent, Reason: "does not exist"}, nil
	}
	truth, err := s.truthOf(ctx, e)
	if err != nil {
		return Truth{}, fmt.Errorf("controllers: %s: %w", of, err)
	}
	switch {
	case deleting(e.obj):
		truth.State, truth.Reason = Progressing, "is being deleted"
		truth.Finished = s.expired[e.ref].State
		if finalizers := e.obj.GetFinalizers(); len(finalizers) > 0 {
			truth.Reason += ", held by " + strings.Join(finalizers, ", ")
		}
	case s.lagging(e) && truth.State != Paused:
		truth.State, truth.Reason = Progressing, fmt.Sprintf("its controller has yet to see generation %d", e.obj.GetGeneration())
	case truth.State == Ready:
		truth.Reason = ""
	}
	return truth, nil
}

// find asks the server only if the cache may be wrong.
func (s *Set) find(ctx context.Context, ref Ref) (*entry, error) {
	if ref.Kind == "" || ref.Name == "" {
		return nil, fmt.Errorf("controllers: %q lacks a kind or a name", ref)
	}
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	if e := s.cache.byRef[ref]; e != nil && !s.watching && e.resource != crds {
		return e, nil
	}
	r, err := s.resolve(schema.GroupVersionKind{Group: ref.Group, Kind: ref.Kind})
	if err != nil {
		return nil, fmt.Errorf("controllers: %w", err)
	}
	switch {
	case r == nil:
		return nil, nil
	case !r.namespaced:
		ref.Namespace = ""
	case ref.Namespace == "":
		return nil, fmt.Errorf("controllers: %s lacks a namespace", ref)
	}
	if _, err := s.fetch(ctx, r, ref.Namespace, ref.Name, s.clock.Now()); err != nil {
		return nil, fmt.Errorf("controllers: %w", err)
	}
	if s.agenda.busy() {
		defer s.inbox.ring() // A background loop must hear of any new alarm.
	}
	err = s.settle(ctx)
	return s.cache.byRef[ref], err
}

func (s *Set) truthOf(ctx context.Context, e *entry) (Truth, error) {
	if sc := s.scripts[e.ref]; sc != nil {
		return Truth{State: cmp.Or(sc.state, Progressing), Reason: "so says its script"}, nil
	}
	if gap := s.readinessGap(e); gap != nil {
		return Truth{}, gap
	}
	switch obj := e.obj.(type) {
	case *appsv1.Deployment:
		return s.deploymentTruth(e, obj), nil
	case *appsv1.ReplicaSet:
		own := s.cache.podsOf(obj)
		return s.census(*obj.Spec.Replicas, own.active(), obj.Spec.MinReadySeconds, own).truth(*obj.Spec.Replicas, e.refusal), nil
	case *appsv1.StatefulSet:
		return s.statefulSetTruth(e, obj)
	case *appsv1.DaemonSet:
		return s.daemonSetTruth(ctx, e, obj)
	case *batchv1.Job:
		return s.jobTruth(e, obj), nil
	case *corev1.Pod:
		return podTruth(obj, s.whyUnready(obj)), nil
	case *corev1.PersistentVolumeClaim:
		if obj.Status.Phase == corev1.ClaimLost {
			return Truth{State: Failed, Reason: "has lost its volume"}, nil
		}
		return readyIf(obj.Status.Phase == corev1.ClaimBound, cmp.Or(s.behaviours[e.ref].Stuck, "is not bound")), nil
	case *corev1.Service:
		waits := obj.Spec.Type == corev1.ServiceTypeLoadBalancer && len(obj.Status.LoadBalancer.Ingress) == 0
		return readyIf(!waits, cmp.Or(s.behaviours[e.ref].Stuck, "has no address")), nil
	case *networkingv1.Ingress:
		return readyIf(len(obj.Status.LoadBalancer.Ingress) > 0, cmp.Or(s.behaviours[e.ref].Stuck, "has no address")), nil
	case *crd:
		if clash := obj.nameClash(); clash != nil {
			return Truth{State: Failed, Reason: clash.Reason + ": " + clash.Message}, nil
		}
		return readyIf(obj.established(), "is not established"), nil
	}
	return Truth{State: Ready}, nil
}

func readyIf(ready bool, otherwise string) Truth {
	if ready {
		return Truth{State: Ready}
	}
	return Truth{State: Progressing, Reason: otherwise}
}

func podTruth(pod *corev1.Pod, whyUnready string) Truth {
	if pod.Status.Phase == corev1.PodFailed {
		return Truth{State: Failed, Reason: whyUnready}
	}
	return readyIf(pod.Status.Phase == corev1.PodSucceeded || podutil.IsPodReady(pod), whyUnready)
}

// podReason says why a pod is not ready.
func podReason(pod *corev1.Pod) string {
	for _, container := range allContainerStatuses(pod) {
		if waiting := container.State.Waiting; waiting != nil {
			return waiting.Reason
		}
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("exit code %d", ended.ExitCode)
		}
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReady} {
		if _, condition := podutil.GetPodCondition(&pod.Status, kind); condition != nil && condition.Reason != "" {
			return condition.Reason
		}
	}
	return string(pod.Status.Phase)
}
