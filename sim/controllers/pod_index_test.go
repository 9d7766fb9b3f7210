package controllers

import (
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
)

func randomPod(random *rand.Rand, serial int, owner metav1.Object) *corev1.Pod {
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	pod := &corev1.Pod{}
	pod.Name, pod.CreationTimestamp = strconv.Itoa(serial), metav1.Unix(int64(serial+1), 0)
	pod.OwnerReferences = []metav1.OwnerReference{controllerRef(owner)}
	pod.Labels = map[string]string{"tier": one("a", "a", "b")}
	pod.Annotations = map[string]string{corev1.PodDeletionCost: one("0", "0", "0", "5")}
	pod.Spec.NodeName = one("", "x", "x", "y", "z")
	pod.Status.Phase = corev1.PodPhase(one("Pending", "Running", "Running", "Running", "Failed"))
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionStatus(one("True", "True", "False"))}
	if since := random.Int64N(6); since > 0 {
		ready.LastTransitionTime = metav1.Unix(since, 0)
	}
	if pod.Status.Conditions = []corev1.PodCondition{ready}; random.IntN(8) == 0 {
		pod.DeletionTimestamp = &pod.CreationTimestamp
	}
	return pod
}

var _ = It("counts and ranks a ReplicaSet's pods from its index as upstream does from them all", func() {
	random, now := rand.New(rand.NewPCG(1, 1)), time.Unix(5, 0)
	s, d := &Set{cache: newCache()}, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{UID: "d"}}
	rs := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{UID: "rs", OwnerReferences: []metav1.OwnerReference{controllerRef(d)}}}
	s.cache.dependents.file(d.UID, &entry{obj: rs}, true)
	slots := make([]*corev1.Pod, 30)
	for range 1_000 {
		slot := random.IntN(len(slots))
		if slots[slot] != nil {
			s.cache.filePod(slots[slot], false)
		}
		if slots[slot] = nil; random.IntN(5) > 0 {
			slots[slot] = randomPod(random, slot, rs)
			s.cache.filePod(slots[slot], true)
		}
		all := filter(slots, func(pod *corev1.Pod) bool { return pod != nil })
		active, index := activePods(all), s.cache.podsOf(rs)
		tierA := labels.SelectorFromSet(labels.Set{"tier": "a"})
		inTierA := func(pod *corev1.Pod) bool { return tierA.Matches(labels.Set(pod.Labels)) }
		Expect([]int32{index.active(), int32(len(index.ready)), index.terminating, index.available(2, now), index.activeMatching(tierA)}).To(Equal([]int32{
			int32(len(active)), count(active, podutil.IsPodReady), controller.CountTerminatingPods(all),
			count(active, func(pod *corev1.Pod) bool { return available(pod, 2, now) }), count(active, inTierA),
		}))
		Expect(index.allMatch(tierA)).To(Equal(int(count(all, inTierA)) == len(all)))

		ranked := controller.ActivePodsWithRanks{Pods: slices.Clone(active)}
		for _, pod := range active {
			ranked.Rank = append(ranked.Rank, int(count(active, func(other *corev1.Pod) bool { return other.Spec.NodeName == pod.Spec.NodeName })))
		}
		sort.Sort(ranked)
		if wanted := random.IntN(len(active) + 1); wanted > 0 {
			Expect(s.leastValuable(rs, index, wanted)).To(Equal(ranked.Pods[:wanted]))
		}
	}
})
