package waiter_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/memory"
)

// A rollout is one Deployment on the in-memory server, with its controllers.
type rollout struct {
	clock       *jumpingClock
	controllers *controllers.Set
	deployments dynamic.ResourceInterface
	waiter      *waiter.Waiter
}

func startRollout(ctx context.Context, cleanUp func(func())) rollout {
	clock := &jumpingClock{FakeClock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	cluster, err := memory.New().Start(ctx, backend.Options{Clock: clock})
	Expect(err).NotTo(HaveOccurred())
	cleanUp(func() { Expect(cluster.Close()).To(Succeed()) })
	set, err := controllers.New(cluster.Config(), clock)
	Expect(err).NotTo(HaveOccurred())
	clock.moved = func() { Expect(set.Settle(ctx)).To(Succeed()) }
	w, err := waiter.New(cluster.Config(), waiter.Options{Clock: clock})
	Expect(err).NotTo(HaveOccurred())
	client := dynamic.NewForConfigOrDie(set.Observe(cluster.Config()))
	return rollout{clock, set, client.Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}).Namespace("default"), w}
}

func (r rollout) release(ctx context.Context, image, spec string, pods controllers.PodBehaviour) []waiter.Ref {
	r.controllers.SetPods(controllers.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"}, pods)
	manifest := parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {` + selector +
		`template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: ` + image + `}]}}, ` + spec + `}}`)
	applied, err := r.deployments.Apply(ctx, "web", manifest, metav1.ApplyOptions{FieldManager: "test"})
	Expect(err).NotTo(HaveOccurred())
	Expect(r.controllers.Settle(ctx)).To(Succeed())
	return []waiter.Ref{waiter.RefTo(applied)}
}

var _ = DescribeTable("against the controllers, a slow release, a stuck one and its rollback", func(ctx SpecContext, spec string, rollback time.Duration) {
	r := startRollout(ctx, func(stop func()) { DeferCleanup(stop) })
	release := func(image string, pods controllers.PodBehaviour) waiter.Result {
		return outcome(r.waiter.Wait(ctx, r.release(ctx, image, "progressDeadlineSeconds: 60, "+spec, pods), time.Hour))
	}
	slow := controllers.PodBehaviour{ReadyAfter: 40 * time.Second}
	Expect(release("v1", slow)).To(endedAs(waiter.VerdictReady, 40*time.Second))

	stuck := release("v2", controllers.PodBehaviour{Stuck: "ImagePullBackOff"})
	Expect(stuck.Verdict).To(Equal(waiter.VerdictFailed))
	Expect(stuck.Elapsed).To(BeNumerically("~", 61*time.Second, time.Second))
	Expect(stuck.Explanation()).To(ContainSubstring("ImagePullBackOff"))

	slow.ControllerLag = 10 * time.Second
	Expect(release("v1", slow)).To(endedAs(waiter.VerdictReady, rollback))
},
	Entry("rolling", "replicas: 3", 10*time.Second),
	Entry("recreating", "replicas: 3, strategy: {type: Recreate}", 50*time.Second),
	Entry("with one replica that may be unavailable", "replicas: 1, strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}", 50*time.Second),
)

func BenchmarkTenMinuteWait(b *testing.B) {
	RegisterTestingT(b)
	r := startRollout(b.Context(), b.Cleanup)
	refs := r.release(b.Context(), "v1", "replicas: 3", controllers.PodBehaviour{Stuck: "ImagePullBackOff"})
	r.clock.moved = func() {} // Only the waiter and the server are measured.
	for b.Loop() {
		result, _ := r.waiter.Wait(b.Context(), refs, 10*time.Minute)
		Expect(result.Verdict).To(Equal(waiter.VerdictTimeout))
	}
}
