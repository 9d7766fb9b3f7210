package controllers_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/controllers"
)

var errLost = errors.New("the reply was lost")

// losing sends a request and drops its reply.
func losing(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	if response, err := next.RoundTrip(r); err == nil {
		_ = response.Body.Close()
	}
	return nil, errLost
}

func verbatim(*unstructured.Unstructured) {}

var _ = Describe("Observe", func() {
	generated := func() *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "p-"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
		}
	}
	running := ConsistOf(HaveField("Status.Phase", corev1.PodRunning))

	DescribeTable("reads a generated name from the reply, and lists nothing", func(encoding string) {
		w := inMemory()
		w.interfere = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			Expect(r.URL.Path).NotTo(HaveSuffix("/pods"))
			return next.RoundTrip(r)
		}
		config := w.set.Observe(w.direct)
		config.ContentType, config.AcceptContentTypes = encoding, encoding
		created, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(w.namespace).Create(w.ctx, generated(), metav1.CreateOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(created.Name).To(HavePrefix("p-"))
		w.settle()
		Expect(w.pods()).To(running)
	},
		Entry(nil, "application/json"), Entry(nil, "application/yaml"), Entry(nil, "application/vnd.kubernetes.protobuf"),
	)

	DescribeTable("notices a write whose reply is lost", func(wrap func(*world, func(*rest.Config) *rest.Config) *rest.Config) {
		w := inMemory()
		config := wrap(w, func(config *rest.Config) *rest.Config {
			config = rest.CopyConfig(config)
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) { return losing(r, next) })
			})
			return config
		})
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(w.namespace).Create(w.ctx, generated(), metav1.CreateOptions{})
		Expect(err).To(MatchError(errLost))
		w.settle()
		Expect(w.pods()).To(running)
	},
		Entry("before it gets here", func(w *world, lossy func(*rest.Config) *rest.Config) *rest.Config {
			return w.set.Observe(lossy(w.direct))
		}),
		Entry("after it has passed", func(w *world, lossy func(*rest.Config) *rest.Config) *rest.Config {
			return lossy(w.set.Observe(w.direct))
		}),
	)

	It("notices a subresource and a collection", func() {
		w := inMemory()
		w.create(web)
		w.settle()
		scale := &unstructured.Unstructured{}
		Expect(w.SubResource("scale").Get(w.ctx, w.blank(web), scale)).To(Succeed())
		scale.Object["spec"] = map[string]any{"replicas": int64(1)}
		Expect(w.SubResource("scale").Update(w.ctx, w.blank(web), client.WithSubResourceBody(scale))).To(Succeed())
		Expect(w.truth(web).Total).To(Equal(1))
		first := w.pods()[0].Name
		Expect(w.DeleteAllOf(w.ctx, &corev1.Pod{}, client.InNamespace(w.namespace))).To(Succeed())
		w.settle()
		Expect(w.pods()).To(ConsistOf(HaveField("Name", Not(Equal(first)))))
	})
})

var _ = Describe("Settle", func() {
	It("makes no request when nothing has changed and nothing is due", func() {
		w := inMemory()
		Expect(w.tick()).To(BeFalse())
		Expect(w.requests.Load()).To(BeZero())
		w.behave(web, slow)
		w.create(web)
		w.settle()
		before := w.requests.Load()
		Expect(w.Create(w.ctx, w.manifest("Pod/dry"), client.DryRunAll)).To(Succeed())
		w.advance(9 * time.Second)
		Expect(w.state(web)).To(Equal(progressing))
		Expect(w.requests.Load()).To(Equal(before))
	})

	It("makes requests in proportion to the pods", func() {
		cost := func(replicas int) int64 {
			w := inMemory()
			w.create(web, fmt.Sprintf("spec: {replicas: %d}", replicas))
			w.behave(web, slow)
			w.patch(web, release(2))
			w.until(web, ready)
			return w.requests.Load()
		}
		Expect(cost(40) - cost(20)).To(BeNumerically("<=", 20*10))
	})

	It("gives the same objects for one jump of the clock as for many", func() {
		after := func(steps int) string {
			w := inMemory()
			w.behave(web, graceful)
			w.create(web)
			w.advance(time.Minute)
			w.patch(web, release(2))
			for range steps {
				w.advance(25 * time.Second / time.Duration(steps))
			}
			Expect(w.truth(web).Updated).To(Equal(3))
			return picture(w.user, exactly)
		}
		Expect(after(1)).To(Equal(after(25)))
	})

	It("gives the same bytes on every run", func() {
		run := func() string {
			w := inMemory()
			for _, name := range []string{web, db, agent, task, "PersistentVolumeClaim/data"} {
				w.behave(name, graceful)
				w.create(name)
			}
			w.advance(time.Minute)
			for _, name := range []string{web, db, agent} {
				w.patch(name, release(2))
			}
			w.advance(25 * time.Second)
			return picture(w.user, verbatim)
		}
		Expect(run()).To(Equal(run()))
	})

	It("ends in the same place whichever of its own replies is lost", func() {
		run := func(lost int64) (string, int64) {
			w := inMemory()
			w.interfere = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				if w.requests.Load() == lost {
					return losing(r, next)
				}
				return next.RoundTrip(r)
			}
			w.create(web, "spec: {replicas: 1}")
			w.create(task, "spec: {completions: 2}")
			w.create("PersistentVolumeClaim/data")
			if lost > 0 {
				Expect(w.set.Settle(w.ctx)).To(MatchError(errLost))
			}
			w.settle()
			return picture(w.user, inOutline) + fmt.Sprint(len(w.list("PersistentVolume"))), w.requests.Load()
		}
		want, requests := run(0)
		for lost := range requests {
			got, _ := run(lost + 1)
			Expect(got).To(Equal(want), "with reply %d lost", lost+1)
		}
	})

	It("is safe from many goroutines", func() {
		w := inMemory()
		var writers sync.WaitGroup
		for i := range 8 {
			writers.Go(func() {
				defer GinkgoRecover()
				name := fmt.Sprintf("Deployment/web-%d", i)
				w.create(name)
				w.settle()
				w.patch(name, release(2))
				Expect(w.truth(name)).To(And(HaveField("State", ready), HaveField("Updated", 3)))
			})
		}
		writers.Wait()
		Expect(w.pods()).To(HaveLen(24))
	})

	It("refuses a workload beyond the limit, and serves the others", func() {
		w := inMemory()
		w.create("StatefulSet/huge", "spec: {replicas: 2000000000}")
		w.create(web)
		Expect(w.set.Settle(w.ctx)).To(MatchError(controllers.ErrTooManyPods))
		Expect(w.state(web)).To(Equal(ready))
		Expect(w.state("StatefulSet/huge")).To(Equal(progressing))
	})

	It("gives up on a cluster that undoes its work", func() {
		w := inMemory()
		w.create("ReplicaSet/web", "spec: {replicas: 0}")
		rival := newUser(w.direct, w.namespace)
		w.interfere = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/status") {
				rival.patch("ReplicaSet/web", fmt.Sprintf("metadata: {labels: {turn: t%d}}", w.requests.Load()))
			}
			return next.RoundTrip(r)
		}
		Expect(w.set.Settle(w.ctx)).To(MatchError(controllers.ErrRestless))
	})
})

func inBackground(run func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	DeferCleanup(func() {
		stop()
		Eventually(ended).Should(Receive(BeNil()))
	})
}

var _ = Describe("In the background", func() {
	readyReplicas := func(u user, name string) func() any {
		return func() any { return u.field(name, "status.readyReplicas") }
	}

	It("RunObserved follows a fake clock", func() {
		w := inMemory()
		w.behave(web, slow)
		inBackground(w.set.RunObserved)
		w.create(web)
		Eventually(func() any { return w.field(web, "status.replicas") }).Should(BeEquivalentTo(3))
		Expect(readyReplicas(w.user, web)()).To(BeNil())
		w.clock.Step(10 * time.Second)
		Eventually(readyReplicas(w.user, web)).Should(BeEquivalentTo(3))
	})

	DescribeTable("RunObserved follows the wall clock", func(wall clock.PassiveClock) {
		w := inMemory()
		set, err := controllers.New(w.direct, wall)
		Expect(err).NotTo(HaveOccurred())
		set.SetPods(w.ref(db), behaviour{ReadyAfter: 20 * time.Millisecond})
		inBackground(set.RunObserved)
		u := newUser(set.Observe(w.direct), w.namespace)
		u.create(db)
		Eventually(readyReplicas(u, db)).Should(BeEquivalentTo(3))
	},
		Entry("with its timers", clock.RealClock{}),
		Entry("without", struct{ clock.PassiveClock }{clock.RealClock{}}),
	)

	DescribeTable("Run serves what exists, what is written directly and what is defined later", func(start func() *world) {
		w := start()
		w.namespace = "shop"
		w.create("Namespace/shop")
		w.create(web)
		w.settle()
		before := w.pods()

		u := newUser(w.direct, "shop")
		u.create(db)
		successor, err := controllers.New(w.direct, nil)
		Expect(err).NotTo(HaveOccurred())
		inBackground(successor.Run)
		Eventually(readyReplicas(u, db)).Should(BeEquivalentTo(3))
		for _, pod := range before {
			Expect(u.pods()).To(ContainElement(HaveField("UID", pod.UID)))
		}
		Expect(u.pods()).To(HaveLen(6))

		u.create(widgets)
		Eventually(func() error { return u.Create(u.ctx, u.manifest(widget)) }).Should(Succeed())
		u.patch(db, u.ownedBy(widget))
		u.remove(widget, foreground)
		Eventually(u.get).WithArguments(widget).Should(BeNil())
		Eventually(u.pods).Should(HaveLen(3))

		u.remove("Namespace/shop", background)
		Eventually(u.get).WithArguments("Namespace/shop").Should(BeNil())
		Expect(u.list("ReplicaSet")).To(BeEmpty())
	},
		Entry("in memory", inMemory),
		Entry("on envtest", Label("envtest"), inEnvtest),
	)
})
