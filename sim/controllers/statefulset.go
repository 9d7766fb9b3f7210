package controllers

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller/history"
	labelsutil "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"
)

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
	if len(set.Spec.VolumeClaimTemplates) > 0 {
		s.await(e, claims.ref(set.Namespace, ""))
	}
	plan := s.planStatefulSet(ctx, set, all, l, nil)
	failure := s.carryOut(ctx, e, plan)
	// The status can wait if a pod has changed, as that brings the set back here.
	if e.queued && failure == nil || failure != nil && !refused(failure) {
		return failure
	}
	if failure != nil {
		plan = s.planStatefulSet(ctx, set, all, l, failure) // The first plan's status counts on its writes.
	}
	s.awaitAvailable(e, all, set.Spec.MinReadySeconds)
	if plan.status.CollisionCount = l.collisions; !equality.Semantic.DeepEqual(plan.status, set.Status) {
		set = set.DeepCopy()
		set.Status = plan.status
		return cmp.Or(s.updateStatus(ctx, set, controllerManager), failure)
	}
	return cmp.Or(deleteAll(ctx, s, plan.unusedRevisions...), failure)
}

// carryOut makes a plan's writes by ordinal, and stops at the first that fails.
// Live pods are deleted last, since upstream gets to them only if all else went well.
func (s *Set) carryOut(ctx context.Context, e *entry, plan *statefulSetPlan) error {
	byOrdinal := func(a, b *corev1.Pod) int { return ordinalOf(plan.set, a) - ordinalOf(plan.set, b) }
	slices.SortFunc(plan.written, byOrdinal)
	slices.SortFunc(plan.doomed, func(a, b *corev1.Pod) int { return byOrdinal(b, a) })
	if err := deleteAll(ctx, s, filter(plan.doomed, podutil.IsPodTerminal)...); err != nil {
		return err
	}
	for _, pod := range plan.written {
		// Whatever is in the way now, its going is the moment to try again.
		s.await(e, pods.ref(pod.Namespace, pod.Name))
		if err := s.saveClaims(ctx, plan, "-"+pod.Name); err != nil {
			return err
		}
		if err := save(ctx, s, pod); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.saveClaims(ctx, plan, ""), plan.obstacle); err != nil {
		return err
	}
	return deleteAll(ctx, s, plan.doomed...)
}

// saveClaims writes those of a plan's claims whose names have the suffix.
func (s *Set) saveClaims(ctx context.Context, plan *statefulSetPlan, suffix string) error {
	var names []string
	for name := range plan.claims {
		if strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if err := save(ctx, s, plan.claims[name]); err != nil {
			return err
		}
		delete(plan.claims, name)
	}
	return nil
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
