package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	labelsutil "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"
)

// revisionHistoryChars is the room that upstream allows the revision-history annotation.
const revisionHistoryChars = 2000

// A rollout is one look at a Deployment and its ReplicaSets.
type rollout struct {
	set   *Set
	entry *entry
	// d is a copy that gathers conditions and the revision until it is saved.
	d *appsv1.Deployment
	// current runs the Deployment's template and may be nil. old are the rest, oldest first.
	current *appsv1.ReplicaSet
	old     []*appsv1.ReplicaSet
	// moved is whether a ReplicaSet was made or resized, so that another look will follow.
	moved bool
	// announced is whether d holds news that the next look could not work out again.
	announced bool
}

func (s *Set) syncDeployment(ctx context.Context, e *entry, stored *appsv1.Deployment) error {
	owned, err := gather[*appsv1.ReplicaSet](ctx, s, e, stored.Spec.Selector, nil)
	if err != nil {
		return err
	}
	r := &rollout{set: s, entry: e, d: stored.DeepCopy(), current: s.currentReplicaSet(e, owned)}
	r.old = filter(owned, func(rs *appsv1.ReplicaSet) bool { return rs != r.current })
	if err := r.promoteCurrent(ctx); err != nil {
		return err
	}
	if deleting(stored) {
		return r.save(ctx, r.counts())
	}
	r.notePause()
	if stored.Spec.Paused || r.wasScaled() {
		failure := r.followScale(ctx)
		if failure == nil && stored.Spec.Paused {
			failure = r.pruneHistory(ctx)
		}
		if failure != nil {
			return failure
		}
		return r.save(ctx, r.counts())
	}
	advance := r.recreate
	if deploymentutil.IsRollingUpdate(stored) {
		advance = r.roll
	}
	if err := advance(ctx); err != nil {
		if r.announced {
			return cmp.Or(s.updateStatus(ctx, r.d, controllerManager), err)
		}
		return err
	}
	if !r.moved && deploymentutil.DeploymentComplete(stored, &stored.Status) {
		if err := r.pruneHistory(ctx); err != nil {
			return err
		}
	}
	return r.save(ctx, r.progress())
}

// A templateMatch holds while neither spec changes. Comparing templates is slow, and a wait asks at every moment.
type templateMatch struct {
	deployment        *entry
	generation, ofSet int64
	equal             bool
}

// currentReplicaSet is the oldest that runs a Deployment's template, or nil.
func (s *Set) currentReplicaSet(e *entry, owned []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	d := e.obj.(*appsv1.Deployment)
	for _, rs := range owned {
		known := &s.entryOf(rs).template
		if known.deployment != e || known.generation != d.Generation || known.ofSet != rs.Generation {
			*known = templateMatch{e, d.Generation, rs.Generation, deploymentutil.EqualIgnoreHash(&rs.Spec.Template, &d.Spec.Template)}
		}
		if known.equal {
			return rs
		}
	}
	return nil
}

// all may end in nil, which upstream's helpers allow for.
func (r *rollout) all() []*appsv1.ReplicaSet { return append(slices.Clone(r.old), r.current) }

func (r *rollout) nextRevision() string {
	return strconv.FormatInt(deploymentutil.MaxRevision(logr.Discard(), r.old)+1, 10)
}

// promoteCurrent makes the ReplicaSet that has the wanted template the latest revision, as a rollback needs.
func (r *rollout) promoteCurrent(ctx context.Context) error {
	if r.current == nil {
		return nil
	}
	rs := r.current.DeepCopy()
	annotated := deploymentutil.SetNewReplicaSetAnnotations(ctx, r.d, rs, r.nextRevision(), true, revisionHistoryChars)
	if annotated || rs.Spec.MinReadySeconds != r.d.Spec.MinReadySeconds {
		rs.Spec.MinReadySeconds = r.d.Spec.MinReadySeconds
		updated, err := update(ctx, r.set, rs)
		if err != nil {
			return err
		}
		r.current = updated
	}
	r.announced = deploymentutil.SetDeploymentRevision(r.d, rs.Annotations[deploymentutil.RevisionAnnotation])
	if r.progressing() == nil {
		r.announce(corev1.ConditionTrue, deploymentutil.FoundNewRSReason, fmt.Sprintf("Found new replica set %q", rs.Name))
	}
	return nil
}

func (r *rollout) createCurrent(ctx context.Context) error {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	hash := controller.ComputeHash(&r.d.Spec.Template, r.d.Status.CollisionCount)
	template := r.d.Spec.Template.DeepCopy()
	template.Labels = labelsutil.CloneAndAddLabel(template.Labels, hashLabel, hash)
	stem := r.d.Name[:min(len(r.d.Name), validation.DNS1123SubdomainMaxLength-len(hash)-1)]
	rs := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.d.Namespace, Name: stem + "-" + hash,
			Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{controllerRef(r.d)},
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas:        ptr.To[int32](0),
			MinReadySeconds: r.d.Spec.MinReadySeconds,
			Selector:        labelsutil.CloneSelectorAndAddLabel(r.d.Spec.Selector, hashLabel, hash),
			Template:        *template,
		},
	}
	size, err := deploymentutil.NewRSNewReplicas(r.d, append(slices.Clone(r.old), rs), rs)
	if err != nil {
		return err
	}
	rs.Spec.Replicas = &size
	revision := r.nextRevision()
	deploymentutil.SetNewReplicaSetAnnotations(ctx, r.d, rs, revision, false, revisionHistoryChars)
	switch r.current, err = create(ctx, r.set, rs); {
	case err == nil:
		r.announce(corev1.ConditionTrue, deploymentutil.NewReplicaSetReason, fmt.Sprintf("Created new replica set %q", rs.Name))
		deploymentutil.SetDeploymentRevision(r.d, revision)
		r.moved, r.announced = true, true
	case apierrors.IsAlreadyExists(err):
		r.d.Status.CollisionCount = ptr.To(ptr.Deref(r.d.Status.CollisionCount, 0) + 1)
		r.announced = true
	case refused(err) && !errors.Is(err, errNamespaceTerminating):
		r.announce(corev1.ConditionFalse, deploymentutil.FailedRSCreateReason, fmt.Sprintf("Failed to create new replica set %q: %v", rs.Name, err))
	}
	return err
}

// roll takes the next step of a rolling update: up if there is room to surge, else down.
func (r *rollout) roll(ctx context.Context) error {
	if r.current == nil {
		return r.createCurrent(ctx)
	}
	size, err := deploymentutil.NewRSNewReplicas(r.d, r.all(), r.current)
	if err != nil {
		return err
	}
	if err := r.resize(ctx, r.current, min(size, *r.d.Spec.Replicas)); err != nil || r.moved {
		return err
	}
	return r.resizeAll(ctx, r.old, shrunk(r.d, r.current, r.old))
}

// recreate starts no new pod while an old one lives.
func (r *rollout) recreate(ctx context.Context) error {
	if err := r.resizeAll(ctx, r.old, make([]int32, len(r.old))); err != nil || r.moved {
		return err
	}
	for _, rs := range r.old {
		if rs.Status.Replicas > 0 {
			return nil
		}
		for _, pod := range controlledBy[*corev1.Pod](r.set, rs) {
			if !podutil.IsPodTerminal(pod) {
				// Before 1.35 a ReplicaSet does not count its terminating pods, so it does not change when one goes.
				r.set.await(r.set.entryOf(r.d), r.set.entryOf(pod).ref)
				return nil
			}
		}
	}
	if r.current == nil {
		return r.createCurrent(ctx)
	}
	return r.resize(ctx, r.current, *r.d.Spec.Replicas)
}

func (r *rollout) pruneHistory(ctx context.Context) error {
	if !deploymentutil.HasRevisionHistoryLimit(r.d) || r.moved {
		return nil
	}
	history := filter(r.old, func(rs *appsv1.ReplicaSet) bool { return !deleting(rs) })
	sort.Sort(deploymentutil.ReplicaSetsByRevision(history))
	surplus := history[:max(0, len(history)-int(*r.d.Spec.RevisionHistoryLimit))]
	return deleteAll(ctx, r.set, filter(surplus, func(rs *appsv1.ReplicaSet) bool {
		return *rs.Spec.Replicas == 0 && rs.Status.Replicas == 0 && !awaitsController(rs)
	})...)
}
