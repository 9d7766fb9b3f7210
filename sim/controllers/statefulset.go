package controllers

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller/history"
	labelsutil "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"
)

// A roster is a StatefulSet's pods by their place in it.
type roster struct {
	set *appsv1.StatefulSet
	// seats has a pod, or nil, for each replica. surplus holds the rest, highest ordinal first.
	seats, surplus []*corev1.Pod
	now            time.Time
}

func (s *Set) syncStatefulSet(ctx context.Context, e *entry, set *appsv1.StatefulSet) error {
	all, err := gather(ctx, s, e, set.Spec.Selector, func(pod *corev1.Pod) bool { return ordinalOf(set, pod) >= 0 })
	if err != nil {
		return err
	}
	l, err := s.recordTemplate(ctx, e, set.Spec.Selector, &set.Spec.Template, ptr.To(ptr.Deref(set.Status.CollisionCount, 0)),
		func(revision *appsv1.ControllerRevision, collisions *int32) {
			hash := history.HashControllerRevision(revision, collisions)
			revision.Name = history.ControllerRevisionName(set.Name, hash)
			revision.Labels = labelsutil.CloneAndAddLabel(set.Spec.Template.Labels, history.ControllerRevisionHashLabel, hash)
		})
	if err != nil {
		return err
	}
	current := l.latest
	if at := slices.IndexFunc(l.all, func(r *appsv1.ControllerRevision) bool { return r.Name == set.Status.CurrentRevision }); at >= 0 {
		current = l.all[at]
	}
	var failure error
	if !deleting(set) {
		failure = s.fillRoster(ctx, e, newRoster(set, all, s.now), current, l.latest)
		// The status can wait if a pod has changed, as that brings the set back here.
		if e.queued && failure == nil || failure != nil && !refused(failure) {
			return failure
		}
	}
	status := statefulSetStatus(set, all, current.Name, l)
	status.AvailableReplicas = s.countAvailable(e, all, set.Spec.MinReadySeconds)
	if !equality.Semantic.DeepEqual(status, set.Status) {
		set = set.DeepCopy()
		set.Status = status
		return cmp.Or(s.updateStatus(ctx, set, controllerManager), failure)
	}
	used := revisionsOf(all).Insert(current.Name)
	inUse := func(revision *appsv1.ControllerRevision) bool { return used.Has(revision.Name) }
	return cmp.Or(s.pruneRevisions(ctx, l, *set.Spec.RevisionHistoryLimit, inUse), failure)
}

func (s *Set) fillRoster(ctx context.Context, e *entry, r roster, current, latest *appsv1.ControllerRevision) error {
	if err := s.applyRetention(ctx, r); err != nil {
		return err
	}
	vacant, doomed := r.plan(latest.Name)
	for _, seat := range vacant {
		revision := latest
		if r.heldBack(seat) {
			revision = current
		}
		if err := s.seatPod(ctx, e, r.set, firstOrdinal(r.set)+seat, revision); err != nil {
			return err
		}
	}
	return deleteAll(ctx, s, doomed...)
}

func (s *Set) seatPod(ctx context.Context, e *entry, set *appsv1.StatefulSet, ordinal int, revision *appsv1.ControllerRevision) error {
	template, err := templateIn(revision)
	if err != nil {
		return err
	}
	pod := newPod(set, template)
	pod.Name = set.Name + "-" + strconv.Itoa(ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetRevisionLabel, revision.Name)
	mountClaims(set, pod)
	// Whatever is in the way now, its going is the moment to try again.
	s.await(e, pods.ref(pod.Namespace, pod.Name))
	if err := s.provideClaims(ctx, e, set, pod.Name); err != nil {
		return err
	}
	_, err = create(ctx, s, pod)
	return err
}

func newRoster(set *appsv1.StatefulSet, all []*corev1.Pod, now time.Time) roster {
	r := roster{set: set, seats: make([]*corev1.Pod, *set.Spec.Replicas), now: now}
	for _, pod := range all {
		if seat := ordinalOf(set, pod) - firstOrdinal(set); seat >= 0 && seat < len(r.seats) {
			r.seats[seat] = pod
		} else {
			r.surplus = append(r.surplus, pod)
		}
	}
	slices.SortFunc(r.surplus, func(a, b *corev1.Pod) int { return ordinalOf(set, b) - ordinalOf(set, a) })
	return r
}

// plan gives the seats to fill and the pods to delete now. An ordered set makes
// one change at a time, and none while a pod before it is unwell.
func (r roster) plan(latest string) (vacant []int, doomed []*corev1.Pod) {
	ordered := r.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	for seat, pod := range r.seats {
		if pod == nil {
			vacant = append(vacant, seat)
		} else if podutil.IsPodTerminal(pod) {
			doomed = append(doomed, pod)
		}
		if ordered && !r.well(pod) {
			return vacant, doomed
		}
	}
	if ordered && len(r.surplus) > 0 {
		last := r.surplus[0]
		if r.well(last) || !slices.ContainsFunc(r.surplus[1:], func(pod *corev1.Pod) bool { return !r.well(pod) }) {
			return nil, []*corev1.Pod{last}
		}
		return nil, nil
	}
	return vacant, slices.Concat(doomed, r.surplus, r.outdated(latest))
}

// outdated gives the pods that a rolling update may replace now.
func (r roster) outdated(latest string) []*corev1.Pod {
	strategy := r.set.Spec.UpdateStrategy
	if strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	budget := 1
	if strategy.RollingUpdate != nil && strategy.RollingUpdate.MaxUnavailable != nil {
		allowed, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, len(r.seats), false)
		budget = max(budget, allowed)
	}
	budget -= len(r.seats) - int(count(r.seats, r.well))
	var doomed []*corev1.Pod
	for seat, pod := range slices.Backward(r.seats) {
		switch {
		case seat < partitionOf(r.set) || pod == nil || revisionOf(pod) == latest:
		case !r.well(pod):
			doomed = append(doomed, pod)
		case budget > 0:
			doomed, budget = append(doomed, pod), budget-1
		}
	}
	return doomed
}

func (r roster) well(pod *corev1.Pod) bool {
	return pod != nil && !deleting(pod) && !podutil.IsPodTerminal(pod) && available(pod, r.set.Spec.MinReadySeconds, r.now)
}

// heldBack reports whether a pod made for the seat gets the current revision and not the latest.
func (r roster) heldBack(seat int) bool {
	strategy := r.set.Spec.UpdateStrategy
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
		return seat < int(count(r.seats, func(pod *corev1.Pod) bool {
			return pod != nil && !deleting(pod) && revisionOf(pod) == r.set.Status.CurrentRevision
		}))
	}
	return seat < partitionOf(r.set)
}

func statefulSetStatus(set *appsv1.StatefulSet, all []*corev1.Pod, current string, l lineage) appsv1.StatefulSetStatus {
	running := func(revision string) int32 {
		return count(all, func(pod *corev1.Pod) bool { return !deleting(pod) && revisionOf(pod) == revision })
	}
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation,
		Replicas:           int32(len(all)),
		ReadyReplicas:      count(all, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning && podutil.IsPodReady(pod) }),
		CurrentRevision:    current, CurrentReplicas: running(current),
		UpdateRevision: l.latest.Name, UpdatedReplicas: running(l.latest.Name),
		CollisionCount: l.collisions,
		Conditions:     set.Status.Conditions,
	}
	if wanted := *set.Spec.Replicas; status.Replicas == wanted && status.ReadyReplicas == wanted && status.UpdatedReplicas == wanted {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, wanted
	}
	return status
}

// ordinalOf is negative for a pod whose name is not one of the set's.
func ordinalOf(set *appsv1.StatefulSet, pod *corev1.Pod) int {
	dash := strings.LastIndexByte(pod.Name, '-')
	ordinal, err := strconv.ParseInt(pod.Name[dash+1:], 10, 32)
	if dash < 0 || err != nil || pod.Name[:dash] != set.Name {
		return -1
	}
	return int(ordinal)
}

func firstOrdinal(set *appsv1.StatefulSet) int {
	if set.Spec.Ordinals == nil {
		return 0
	}
	return int(set.Spec.Ordinals.Start)
}

func partitionOf(set *appsv1.StatefulSet) int {
	if set.Spec.UpdateStrategy.RollingUpdate == nil {
		return 0
	}
	return int(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate.Partition, 0))
}
