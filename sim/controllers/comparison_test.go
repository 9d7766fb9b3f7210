package controllers_test

import (
	"context"
	"fmt"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

const (
	// realPatience is well above the longest real timer in a story, a Job's backoff of ten seconds.
	realPatience = time.Minute
	// The real controllers are at rest when their queues are empty and nothing has been written for a while.
	// Those of Jobs, claims and autoscalers put work off for a second, which no queue shows.
	shortRest, longRest = 200 * time.Millisecond, 1500 * time.Millisecond
)

var worksLate = regexp.MustCompile(`"kind": "(Job|PersistentVolumeClaim|HorizontalPodAutoscaler)"`)

// Each story is told on three clusters. Our controllers on the memory backend must
// match the same on envtest exactly, and the real controller manager whenever that is at rest.
var _ = Describe("Beside the real controller manager", Ordered, ContinueOnFailure, Label("envtest"), func() {
	var theirs *rest.Config
	var manager *controllerManager
	var onEnvtest *world
	var compared int

	BeforeAll(func() {
		envtest.Require(GinkgoT(), "kube-apiserver", "etcd", "kube-controller-manager")
		servers, err := envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(servers.Close)
		cluster, err := servers.Start(context.Background(), backend.Options{Server: admitting})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Close)
		theirs = cluster.Config()
		addNodes(newUser(theirs, ""))
		newUser(theirs, "").create(externalMetrics, externalMetricsSpec)
		manager = startControllerManager(theirs)
		onEnvtest = newWorldOn(servers, admitting)
		addNodes(onEnvtest.user)
	})

	AfterAll(func() { AddReportEntry("settled states compared", compared) })

	for i, s := range append(stories, platformStories...) {
		It(s.name, func() {
			t := &telling{memory: withAccounts(), envtest: onEnvtest, real: newUser(theirs, ""), manager: manager}
			t.begin(fmt.Sprintf("story-%d", i))
			s.tell(t)
			compared += t.compared
		})
	}
})

func addNodes(u user) {
	for _, name := range []string{"a", "b", "c"} {
		u.create("Node/"+name, "metadata: {labels: {zone: "+name+"}}")
		u.patch("Node/"+name, "spec: {taints: null}")
	}
}

// A telling is one story on all three clusters.
type telling struct {
	memory, envtest *world
	real            user
	kubelet         scriptedKubelet
	compared        int
	manager         *controllerManager
	// moreKinds are compared besides those of every story.
	moreKinds []string
}

func (t *telling) begin(namespace string) {
	t.memory.namespace, t.envtest.namespace, t.real.namespace = namespace, namespace, namespace
	t.memory.clock.SetTime(t.envtest.clock.Now())
	t.kubelet = scriptedKubelet{user: t.real}
	addNodes(t.memory.user)
	t.create("Namespace/" + namespace)
}

// behave holds for the story's one workload.
func (t *telling) behave(name string, b behaviour) {
	t.memory.behave(name, b)
	t.envtest.behave(name, b)
	t.kubelet.behaviour = b
}

func (t *telling) quietly(act func(user)) {
	GinkgoHelper()
	for _, w := range []*world{t.memory, t.envtest} {
		act(w.user)
		w.settle()
	}
	act(t.real)
}

func (t *telling) do(act func(user)) {
	GinkgoHelper()
	t.quietly(act)
	t.compare()
}

func (t *telling) create(name string, overlays ...string) {
	GinkgoHelper()
	t.do(func(u user) { u.create(name, overlays...) })
}

func (t *telling) patch(name, patch string) {
	GinkgoHelper()
	t.do(func(u user) { u.patch(name, patch) })
}

// pass lets virtual time go by for the pods.
func (t *telling) pass(by time.Duration) {
	GinkgoHelper()
	t.memory.advance(by)
	t.envtest.advance(by)
	t.compare()
}

// play compares after each step of ten seconds, until no pod has anything to do.
func (t *telling) play() {
	GinkgoHelper()
	const step = 10 * time.Second
	for {
		if next, due := t.memory.set.Next(); !due || next.Sub(t.memory.clock.Now()) > step {
			return
		}
		t.pass(step)
	}
}

// outcome compares only the end of an act. It is for the real controllers' own
// timers, whose states between do not wait to be looked at.
func (t *telling) outcome(act func(user)) {
	GinkgoHelper()
	t.quietly(act)
	t.pass(time.Hour)
}

// awaitNextSecond makes the next pods younger than the last. The real controllers
// know ages in whole seconds, and break a tie by the pods' random names.
func awaitNextSecond() {
	Eventually(time.Now).Should(BeTemporally(">", time.Now().Truncate(time.Second).Add(time.Second)))
}

// compare waits until the real controllers match ours, and then requires that they come to rest there.
func (t *telling) compare() {
	GinkgoHelper()
	Expect(difference(picture(t.memory.user, exactly, t.moreKinds...), picture(t.envtest.user, exactly, t.moreKinds...))).To(BeEmpty(), "-memory +envtest")
	ours, rest := picture(t.memory.user, inOutline, t.moreKinds...), shortRest
	if worksLate.MatchString(ours) {
		rest = longRest
	}
	var last string
	var changed time.Time
	Eventually(func() string {
		t.kubelet.run(t.memory.clock.Now())
		looked, idle := time.Now(), t.manager.idle()
		var versions []string
		theirs := picture(t.real, func(obj *unstructured.Unstructured) {
			versions = append(versions, obj.GetResourceVersion())
			inOutline(obj)
		}, t.moreKinds...)
		if now := fmt.Sprint(versions); now != last {
			last, changed = now, time.Now()
		}
		if theirs == ours && (!idle || looked.Sub(changed) < rest) {
			return "the real controllers do not come to rest"
		}
		return difference(ours, theirs)
	}, realPatience, shortRest).Should(BeEmpty(), "-ours +real")
	t.compared++
}
