package controllers

import (
	"context"
	"slices"
	"sort"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/kubernetes/pkg/controller"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
)

// shrunk gives the sizes that the old ReplicaSets can go down to now, oldest
// first. Unavailable pods go before available ones, since losing them costs nothing.
func shrunk(d *appsv1.Deployment, current *appsv1.ReplicaSet, old []*appsv1.ReplicaSet) []int32 {
	sizes := make([]int32, len(old))
	for i, rs := range old {
		sizes[i] = *rs.Spec.Replicas
	}
	needed := deploymentutil.MinAvailable(d)
	spare := deploymentutil.GetReplicaCountForReplicaSets(old) + current.Status.AvailableReplicas - needed
	if spare <= 0 {
		return sizes
	}
	for i, rs := range old {
		cut := max(0, min(spare, sizes[i]-rs.Status.AvailableReplicas))
		sizes[i], spare = sizes[i]-cut, spare-cut
	}
	spare = deploymentutil.GetAvailableReplicaCountForReplicaSets(old) + current.Status.AvailableReplicas - needed
	for i := range old {
		cut := max(0, min(spare, sizes[i]))
		sizes[i], spare = sizes[i]-cut, spare-cut
	}
	return sizes
}

// shared spreads a change of replicas over the sets of an unfinished rollout, in
// proportion to their sizes. It orders the sets, and gives their new sizes.
func shared(d *appsv1.Deployment, active []*appsv1.ReplicaSet) []int32 {
	change := -deploymentutil.GetReplicaCountForReplicaSets(active)
	if *d.Spec.Replicas > 0 {
		change += *d.Spec.Replicas + deploymentutil.MaxSurge(*d)
	}
	if change > 0 {
		sort.Sort(controller.ReplicaSetsBySizeNewer(active))
	} else {
		sort.Sort(controller.ReplicaSetsBySizeOlder(active))
	}
	sizes := make([]int32, len(active))
	var given int32
	for i, rs := range active {
		share := deploymentutil.GetReplicaSetProportion(logr.Discard(), rs, *d, change, given)
		sizes[i], given = *rs.Spec.Replicas+share, given+share
	}
	if len(sizes) > 0 {
		sizes[0] = max(0, sizes[0]+change-given)
	}
	return sizes
}

// wasScaled reports whether spec.replicas has changed since the ReplicaSets were last sized.
func (r *rollout) wasScaled() bool {
	return slices.ContainsFunc(controller.FilterActiveReplicaSets(r.all()), func(rs *appsv1.ReplicaSet) bool {
		desired, ok := deploymentutil.GetDesiredReplicasAnnotation(logr.Discard(), rs)
		return ok && desired != *r.d.Spec.Replicas
	})
}

// followScale meets spec.replicas without taking the rollout any further.
func (r *rollout) followScale(ctx context.Context) error {
	if only := deploymentutil.FindActiveOrLatest(r.current, slices.Clone(r.old)); only != nil {
		return r.resize(ctx, only, *r.d.Spec.Replicas)
	}
	if deploymentutil.IsSaturated(r.d, r.current) {
		return r.resizeAll(ctx, r.old, make([]int32, len(r.old)))
	}
	if !deploymentutil.IsRollingUpdate(r.d) {
		return nil
	}
	active := controller.FilterActiveReplicaSets(r.all())
	for i, size := range shared(r.d, active) {
		if err := r.setSize(ctx, active[i], size); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) resizeAll(ctx context.Context, sets []*appsv1.ReplicaSet, sizes []int32) error {
	for i, rs := range sets {
		if err := r.resize(ctx, rs, sizes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) resize(ctx context.Context, rs *appsv1.ReplicaSet, size int32) error {
	if size == *rs.Spec.Replicas {
		return nil
	}
	return r.setSize(ctx, rs, size)
}

// setSize also records the Deployment's own size on the set, even if the set's does not change.
func (r *rollout) setSize(ctx context.Context, rs *appsv1.ReplicaSet, size int32) error {
	rs = rs.DeepCopy()
	desired := *r.d.Spec.Replicas
	if !deploymentutil.SetReplicasAnnotations(rs, desired, desired+deploymentutil.MaxSurge(*r.d)) && size == *rs.Spec.Replicas {
		return nil
	}
	rs.Spec.Replicas, r.moved = &size, true
	_, err := update(ctx, r.set, rs)
	return err
}
