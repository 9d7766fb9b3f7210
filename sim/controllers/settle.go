package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// maxPods is the most pods that one workload may ask for.
	maxPods = 10_000
	// One moment may take freeSteps, and stepsPerObject for each object and each pod asked for.
	freeSteps      = 2_000
	stepsPerObject = 50
	// A refused write is tried again after firstRetry, doubling up to lastRetry.
	firstRetry = time.Second
	lastRetry  = 1000 * time.Second
)

var (
	// ErrRestless means that the controllers kept finding work without time passing.
	ErrRestless = errors.New("the controllers never run out of work")
	// ErrTooManyPods means that a workload asks for more pods than are simulated.
	ErrTooManyPods = fmt.Errorf("more than the limit of %d pods for one workload", maxPods)
)

func (s *Set) settle(ctx context.Context) error {
	until := s.clock.Now()
	if !s.inbox.pending() && !s.agenda.busy() && !s.agenda.dueBy(until) {
		return nil
	}
	defer clear(s.cache.gone)
	notices := s.inbox.take()
	start := until
	if len(notices) > 0 {
		start = earlier(start, notices[0].at)
	}
	if alarm, ok := s.agenda.nextAlarm(); ok {
		start = earlier(start, alarm)
	}
	s.now = later(s.now, start)
	until = later(until, s.now)
	if err := s.catchUp(ctx, notices, until); err != nil {
		return fmt.Errorf("controllers: %w", err)
	}
	var faults []error
	for {
		s.agenda.ringAlarms(s.now)
		if err := s.work(ctx, &faults); err != nil {
			return fmt.Errorf("controllers: %w", errors.Join(append(faults, err)...))
		}
		if !s.agenda.dueBy(until) {
			break
		}
		alarm, _ := s.agenda.nextAlarm()
		s.now = later(s.now, alarm)
	}
	s.now = until
	if len(faults) > 0 {
		return fmt.Errorf("controllers: %w", errors.Join(faults...))
	}
	return nil
}

// work empties the queue at one moment. A fault of one object joins faults and
// does not hold up the others; the error is for what ends the whole round.
func (s *Set) work(ctx context.Context, faults *[]error) error {
	allowed := freeSteps
	for steps := 1; s.agenda.busy(); steps++ {
		e := s.agenda.take()
		if steps == freeSteps {
			allowed += stepsPerObject * s.size()
		}
		if steps > allowed {
			s.agenda.abandon()
			return fmt.Errorf("%w: still busy with %s after %d steps", ErrRestless, e.ref, allowed)
		}
		var unanswered *noAnswer
		switch err := s.step(ctx, e); {
		case err == nil:
			e.refusals, e.refusal = 0, ""
		case errors.Is(err, errStale):
			s.agenda.add(e)
		case refused(err):
			s.retryLater(e, err)
		case errors.As(err, &unanswered):
			s.agenda.add(e)
			return fmt.Errorf("%s: %w", e.ref, err)
		default:
			if reason := apierrors.ReasonForError(err); reason != metav1.StatusReasonUnknown && reason != metav1.StatusReasonInvalid {
				s.retryLater(e, err) // The server may do better next time.
			}
			*faults = append(*faults, fmt.Errorf("%s: %w", e.ref, err))
		}
	}
	return nil
}

// step gives one object to every controller that cares for it.
func (s *Set) step(ctx context.Context, e *entry) error {
	s.agenda.clearAlarm(e)
	if e.removed || s.waitUntil(e, e.notBefore) {
		return nil
	}
	if changed, err := s.collectGarbage(ctx, e); changed || err != nil {
		return err
	}
	if err := s.playScript(ctx, e); err != nil || e.removed {
		return err
	}
	if s.lagging(e) {
		s.agenda.setAlarm(e, e.lagUntil)
		return nil
	}
	if wanted := podsAskedFor(e.obj); wanted > maxPods && !deleting(e.obj) {
		return fmt.Errorf("asks for %d pods: %w", wanted, ErrTooManyPods)
	}
	return s.sync(ctx, e)
}

// sync runs the controller of the object's own kind.
func (s *Set) sync(ctx context.Context, e *entry) error {
	switch obj := e.obj.(type) {
	case *corev1.Pod:
		return s.syncPod(ctx, e, obj)
	case *appsv1.ReplicaSet:
		return s.syncReplicaSet(ctx, e, obj)
	case *appsv1.Deployment:
		return s.syncDeployment(ctx, e, obj)
	case *appsv1.StatefulSet:
		return s.syncStatefulSet(ctx, e, obj)
	case *appsv1.DaemonSet:
		return s.syncDaemonSet(ctx, e, obj)
	case *batchv1.Job:
		return s.syncJob(ctx, e, obj)
	case *corev1.PersistentVolumeClaim:
		return s.syncClaim(ctx, e, obj)
	case *corev1.PersistentVolume:
		return s.syncVolume(ctx, e, obj)
	case *corev1.Service:
		return s.syncLoadBalancer(ctx, e, obj)
	case *corev1.ResourceQuota:
		return s.syncQuota(ctx, e)
	case *corev1.Namespace:
		return s.syncNamespace(ctx, e, obj)
	case *corev1.Secret:
		return s.syncToken(ctx, e, obj)
	case *rbacv1.ClusterRole:
		return s.syncClusterRole(ctx, e, obj)
	case *crd:
		return s.followCRD(ctx, e)
	}
	if s.scripts[e.ref] != nil {
		return nil // A script may stand in for the controllers below.
	}
	switch obj := e.obj.(type) {
	case *networkingv1.Ingress:
		return s.syncIngress(ctx, e, obj)
	case *policyv1.PodDisruptionBudget:
		return s.syncBudget(ctx, e)
	case *autoscalingv2.HorizontalPodAutoscaler:
		return s.syncAutoscaler(ctx, e, obj)
	}
	return nil
}

// retryLater backs off, but tries at once when something that commonly refuses pods changes.
func (s *Set) retryLater(e *entry, why error) {
	e.refusals++
	e.refusal = why.Error()
	s.agenda.setAlarm(e, s.now.Add(backoff(firstRetry, lastRetry, e.refusals)))
	s.await(e, quotas.ref(e.ref.Namespace, ""))
	s.await(e, accounts.ref(e.ref.Namespace, ""))
	s.await(e, Ref{Kind: "LimitRange", Namespace: e.ref.Namespace})
	s.await(e, namespaces.ref("", e.ref.Namespace))
}

func (s *Set) lagging(e *entry) bool {
	return s.now.Before(e.lagUntil) && !deleting(e.obj)
}

// waitUntil reports whether the moment is yet to come, and if so has e looked at then.
func (s *Set) waitUntil(e *entry, moment time.Time) bool {
	if !s.now.Before(moment) {
		return false
	}
	s.agenda.setAlarm(e, moment)
	return true
}

// stamp is the present as the server will store it, in whole seconds.
func (s *Set) stamp() metav1.Time { return metav1.NewTime(s.now.Truncate(time.Second)) }

func (s *Set) size() int {
	size := len(s.cache.byRef)
	for _, e := range s.cache.byRef {
		size += min(podsAskedFor(e.obj), maxPods)
	}
	return size
}

func podsAskedFor(obj metav1.Object) int {
	switch obj := obj.(type) {
	case *appsv1.ReplicaSet:
		return int(*obj.Spec.Replicas)
	case *appsv1.Deployment:
		return int(*obj.Spec.Replicas)
	case *appsv1.StatefulSet:
		return int(*obj.Spec.Replicas)
	case *batchv1.Job:
		return int(ptr.Deref(obj.Spec.Completions, *obj.Spec.Parallelism))
	}
	return 0
}

// backoff is the pause after the given number of failures in a row.
func backoff(first, limit time.Duration, failures int) time.Duration {
	pause := first
	for ; failures > 1 && pause < limit; failures-- {
		pause *= 2
	}
	return min(pause, limit)
}

// seconds saturates at a century, as the API allows counts that overflow a Duration.
func seconds[N int32 | int64](n N) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(int64(n), century)) * time.Second
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
