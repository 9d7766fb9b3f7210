package controllers

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
)

// A podIndex holds the pods of one controller in the orders that workloads need. It is updated
// as each pod changes, so that a step of a rollout costs the same at any number of replicas.
type podIndex struct {
	byLabels         map[string]*labelled
	all, terminating int32
	// uncounted leaves out the pods that have succeeded and that their Job has counted. It is by age.
	uncounted []*corev1.Pod
	// The rest hold only active pods. ready is by the time they became so, unready by age, and each node's in the order of deletion.
	ready, unready []*corev1.Pod
	byNode         map[string][]*corev1.Pod
}

// labelled counts the pods that have the same labels.
type labelled struct {
	labels      labels.Set
	all, active int32
}

// An owner reference is good only within its namespace.
type podOwner struct {
	namespace string
	uid       types.UID
}

func indexOfPods(pods []*corev1.Pod) *podIndex {
	x := &podIndex{byLabels: map[string]*labelled{}, byNode: map[string][]*corev1.Pod{}}
	for _, pod := range pods {
		x.file(pod, true)
	}
	return x
}

var noPods = &podIndex{}

// podsOf must not be changed.
func (c *cache) podsOf(owner metav1.Object) *podIndex {
	return cmp.Or(c.pods[podOwner{owner.GetNamespace(), owner.GetUID()}], noPods)
}

// filePod adds one state of a pod to its controller's index, or takes it out.
func (c *cache) filePod(pod *corev1.Pod, present bool) {
	if clear(c.overfull); mayHaveGap(pod) {
		c.unusualPods += changeFor(present)
	}
	reference := metav1.GetControllerOfNoCopy(pod)
	if reference == nil {
		return
	}
	owner := podOwner{pod.Namespace, reference.UID}
	if c.pods[owner] == nil {
		c.pods[owner] = indexOfPods(nil)
	}
	if c.pods[owner].file(pod, present); c.pods[owner].all == 0 {
		delete(c.pods, owner)
	}
}

func changeFor(present bool) int32 {
	if present {
		return 1
	}
	return -1
}

func (x *podIndex) file(pod *corev1.Pod, present bool) {
	change := changeFor(present)
	x.all += change
	key := labels.Set(pod.Labels).String()
	alike := cmp.Or(x.byLabels[key], &labelled{labels: pod.Labels})
	if x.byLabels[key], alike.all = alike, alike.all+change; alike.all == 0 {
		delete(x.byLabels, key)
	}
	if controller.IsPodTerminating(pod) {
		x.terminating += change
	}
	if pod.Status.Phase != corev1.PodSucceeded || hasFinalizer(pod, jobTrackingFinalizer) {
		x.uncounted = filed(x.uncounted, pod, present, byAge)
	}
	if !controller.IsPodActive(pod) {
		return
	}
	alike.active += change
	if podutil.IsPodReady(pod) {
		x.ready = filed(x.ready, pod, present, byReadiness)
	} else {
		x.unready = filed(x.unready, pod, present, byAge)
	}
	node := pod.Spec.NodeName
	if x.byNode[node] = filed(x.byNode[node], pod, present, byDeletionOrder); len(x.byNode[node]) == 0 {
		delete(x.byNode, node)
	}
}

// byAge has no ties, since the cache gives each object a creation time of its own.
func byAge(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

// byReadiness puts last a pod whose condition has no time, as that never becomes available.
func byReadiness(a, b *corev1.Pod) int {
	x, y := readySince(a), readySince(b)
	if x.IsZero() != y.IsZero() {
		return y.Compare(x)
	}
	return cmp.Or(x.Compare(y), byAge(a, b))
}

func readySince(pod *corev1.Pod) time.Time {
	return podutil.GetPodReadyCondition(pod.Status).LastTransitionTime.Time
}

// byDeletionOrder is upstream's order among the pods of one node, which share a rank.
func byDeletionOrder(a, b *corev1.Pod) int {
	switch pair := (controller.ActivePodsWithRanks{Pods: []*corev1.Pod{a, b}, Rank: []int{0, 0}}); {
	case a == b:
		return 0
	case pair.Less(0, 1):
		return -1
	}
	return 1
}

func (x *podIndex) active() int32 { return int32(len(x.ready) + len(x.unready)) }

func (x *podIndex) allMatch(selector labels.Selector) bool {
	for _, alike := range x.byLabels {
		if !selector.Matches(alike.labels) {
			return false
		}
	}
	return true
}

func (x *podIndex) activeMatching(selector labels.Selector) (n int32) {
	for _, alike := range x.byLabels {
		if selector.Matches(alike.labels) {
			n += alike.active
		}
	}
	return n
}

// available counts the pods that have been ready for long enough. They come first in ready.
func (x *podIndex) available(minReadySeconds int32, now time.Time) int32 {
	n, _ := slices.BinarySearchFunc(x.ready, now, func(pod *corev1.Pod, now time.Time) int {
		if available(pod, minReadySeconds, now) {
			return -1
		}
		return 1
	})
	return int32(n)
}
