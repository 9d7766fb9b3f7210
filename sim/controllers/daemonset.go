package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	labelsutil "k8s.io/kubernetes/pkg/util/labels"
)

// A fleet is a DaemonSet's pods by node.
type fleet struct {
	set   *appsv1.DaemonSet
	posts []post
	// stranded are the pods whose node is gone.
	stranded []*corev1.Pod
	hash     string
	now      time.Time
}

// A post is one node, with the DaemonSet's pods on it, oldest first.
type post struct {
	node string
	// wanted is whether the node should have a pod, and tolerated whether it may keep one.
	wanted, tolerated bool
	pods              []*corev1.Pod
}

func (s *Set) syncDaemonSet(ctx context.Context, e *entry, set *appsv1.DaemonSet) error {
	if deleting(set) {
		return nil
	}
	all, err := gather[*corev1.Pod](ctx, s, e, set.Spec.Selector, nil)
	if err != nil {
		return err
	}
	l, err := s.recordTemplate(ctx, e, set.Spec.Selector, &set.Spec.Template, set.Status.CollisionCount,
		func(revision *appsv1.ControllerRevision, collisions *int32) {
			hash := controller.ComputeHash(&set.Spec.Template, collisions)
			revision.Name = set.Name + "-" + hash
			revision.Labels = labelsutil.CloneAndAddLabel(set.Spec.Template.Labels, appsv1.DefaultDaemonSetUniqueLabelKey, hash)
		})
	if err != nil {
		return err
	}
	allNodes, _, err := s.nodes(ctx)
	if err != nil {
		return err
	}
	s.await(e, nodes.ref("", ""))
	f := newFleet(set, allNodes, all, revisionOf(l.latest), s.now)
	failure := s.staffFleet(ctx, f)
	// The status can wait if a pod has changed, as that brings the set back here.
	if e.queued && failure == nil || failure != nil && !refused(failure) {
		return failure
	}
	s.awaitAvailable(e, all, set.Spec.MinReadySeconds)
	status := f.status()
	status.CollisionCount = l.collisions
	if !equality.Semantic.DeepEqual(status, set.Status) {
		set = set.DeepCopy()
		set.Status = status
		return cmp.Or(s.updateStatus(ctx, set, controllerManager), failure)
	}
	used := revisionsOf(all)
	inUse := func(revision *appsv1.ControllerRevision) bool { return used.Has(revisionOf(revision)) }
	// A DaemonSet's limit counts the old revisions that are in use too.
	limit := *set.Spec.RevisionHistoryLimit - count(l.all[:len(l.all)-1], inUse)
	return cmp.Or(s.pruneRevisions(ctx, l, max(0, limit), inUse), failure)
}

func (s *Set) staffFleet(ctx context.Context, f fleet) error {
	vacant, doomed := f.upkeep()
	if len(vacant)+len(doomed) == 0 {
		vacant, doomed = f.rollingUpdate()
	}
	if err := deleteAll(ctx, s, doomed...); err != nil {
		return err
	}
	generation, _ := daemonutil.GetTemplateGeneration(f.set)
	for _, node := range vacant {
		template := daemonutil.CreatePodTemplate(f.set.Spec.Template, generation, f.hash)
		template.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(template.Spec.Affinity, node)
		if err := s.createPod(ctx, newPod(f.set, &template)); err != nil {
			return err
		}
	}
	return nil
}

func newFleet(set *appsv1.DaemonSet, allNodes []*corev1.Node, all []*corev1.Pod, hash string, now time.Time) fleet {
	f := fleet{set: set, posts: make([]post, len(allNodes)), hash: hash, now: now}
	byNode := make(map[string]*post, len(allNodes))
	for i, node := range allNodes {
		f.posts[i].node, byNode[node.Name] = node.Name, &f.posts[i]
		f.posts[i].wanted, f.posts[i].tolerated = daemon.NodeShouldRunDaemonPod(logr.Discard(), asReady(node), set)
	}
	for _, pod := range all {
		node, err := daemonutil.GetTargetNodeName(pod)
		switch p := byNode[node]; {
		case err != nil || deleting(pod) && podutil.IsPodTerminal(pod):
		case p == nil:
			f.stranded = append(f.stranded, pod)
		default:
			p.pods = append(p.pods, pod)
		}
	}
	return f
}

func (f fleet) updated(pod *corev1.Pod) bool {
	generation, _ := daemonutil.GetTemplateGeneration(f.set)
	return daemonutil.IsPodUpdated(pod, f.hash, generation)
}

func (f fleet) available(pod *corev1.Pod) bool {
	return pod != nil && available(pod, f.set.Spec.MinReadySeconds, f.now)
}

// generations gives a post's oldest live pod of an old template, and of the wanted one.
func (f fleet) generations(p post) (old, fresh *corev1.Pod) {
	for _, pod := range slices.Backward(activePods(p.pods)) {
		if f.updated(pod) {
			fresh = pod
		} else {
			old = pod
		}
	}
	return old, fresh
}

// upkeep gives the nodes that lack a pod, and the pods that should not be there.
func (f fleet) upkeep() (vacant []string, doomed []*corev1.Pod) {
	surging := daemonutil.AllowsSurge(f.set)
	doomed = slices.Clone(f.stranded)
	for _, p := range f.posts {
		live := activePods(p.pods)
		var kept []*corev1.Pod
		switch old, fresh := f.generations(p); {
		case !p.tolerated || len(live) == 0:
		case !surging:
			kept = live[:1]
		case old != nil && fresh != nil && (f.available(fresh) || !podutil.IsPodReady(old)):
			kept = []*corev1.Pod{fresh}
		default:
			kept = []*corev1.Pod{old, fresh}
		}
		doomed = append(doomed, filter(p.pods, func(pod *corev1.Pod) bool { return !slices.Contains(kept, pod) })...)
		if p.wanted && (len(p.pods) == 0 || surging && len(live) == 0) {
			vacant = append(vacant, p.node)
		}
	}
	return vacant, filter(doomed, func(pod *corev1.Pod) bool { return !deleting(pod) })
}

// rollingUpdate gives the nodes that get a second pod now, or the old pods that go now.
// A pod that is unavailable already is replaced whatever the budget.
func (f fleet) rollingUpdate() (surge []string, doomed []*corev1.Pod) {
	if f.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return nil, nil
	}
	desired := int(count(f.posts, func(p post) bool { return p.wanted }))
	surging := daemonutil.AllowsSurge(f.set)
	budget, _ := daemonutil.UnavailableCount(f.set, desired)
	if surging {
		budget, _ = daemonutil.SurgeCount(f.set, desired)
	}
	budget = max(budget, 1)
	var urgent, healthy []post
	for _, p := range f.posts {
		switch old, fresh := f.generations(p); {
		case !p.wanted && len(p.pods) == 0:
		case old == nil:
			if !surging && !f.available(fresh) {
				budget--
			}
		case fresh != nil:
			budget--
		case f.available(old):
			healthy = append(healthy, p)
		default:
			if urgent = append(urgent, p); !surging {
				budget--
			}
		}
	}
	for _, p := range append(urgent, healthy[:max(0, min(budget, len(healthy)))]...) {
		if old, _ := f.generations(p); surging && p.wanted {
			surge = append(surge, p.node)
		} else {
			doomed = append(doomed, old)
		}
	}
	return surge, doomed
}

// status counts each node's oldest pod, as the real controller does.
func (f fleet) status() appsv1.DaemonSetStatus {
	wanted := filter(f.posts, func(p post) bool { return p.wanted })
	var oldest []*corev1.Pod
	for _, p := range wanted {
		oldest = append(oldest, p.pods[:min(1, len(p.pods))]...)
	}
	status := appsv1.DaemonSetStatus{
		ObservedGeneration:     f.set.Generation,
		DesiredNumberScheduled: int32(len(wanted)),
		CurrentNumberScheduled: int32(len(oldest)),
		NumberMisscheduled:     count(f.posts, func(p post) bool { return !p.wanted && len(p.pods) > 0 }),
		NumberReady:            count(oldest, podutil.IsPodReady),
		NumberAvailable:        count(oldest, f.available),
		UpdatedNumberScheduled: count(oldest, f.updated),
		Conditions:             f.set.Status.Conditions,
	}
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
	return status
}
