package waiter_test

import (
	"context"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
)

// clusters are in memory, or on a real server with APPLYSIM_BACKEND=envtest.
var clusters backend.Backend = memory.New()

var _ = BeforeSuite(func() {
	if os.Getenv("APPLYSIM_BACKEND") == "envtest" {
		var err error
		clusters, err = envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(clusters.Close)
	}
})

// A rollout is a cluster with its controllers, and a waiter on their clock.
type rollout struct {
	clock       *jumpingClock
	controllers *controllers.Set
	client      dynamic.Interface
	waiter      *waiter.Waiter
}

func startRollout(ctx context.Context, cleanUp func(func())) rollout {
	clock := &jumpingClock{FakeClock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	cluster, err := clusters.Start(ctx, backend.Options{Clock: clock})
	Expect(err).NotTo(HaveOccurred())
	cleanUp(func() { Expect(cluster.Close()).To(Succeed()) })
	set, err := controllers.New(cluster.Config(), clock)
	Expect(err).NotTo(HaveOccurred())
	clock.moved = func() { Expect(set.Settle(ctx)).To(Succeed()) }
	w, err := waiter.New(cluster.Config(), waiter.Options{Clock: clock})
	Expect(err).NotTo(HaveOccurred())
	return rollout{clock, set, dynamic.NewForConfigOrDie(set.Observe(cluster.Config())), w}
}

func (r rollout) resourceOf(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return r.client.Resource(resource).Namespace("default")
}

func (r rollout) apply(ctx context.Context, manifest *unstructured.Unstructured, pods controllers.PodBehaviour) []waiter.Ref {
	kind := manifest.GroupVersionKind()
	r.controllers.SetPods(controllers.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: "default", Name: manifest.GetName()}, pods)
	applied, err := r.resourceOf(manifest).Apply(ctx, manifest.GetName(), manifest, metav1.ApplyOptions{FieldManager: "test"})
	Expect(err).NotTo(HaveOccurred())
	Expect(r.controllers.Settle(ctx)).To(Succeed())
	return []waiter.Ref{waiter.RefTo(applied)}
}

func (r rollout) release(ctx context.Context, image, spec string, pods controllers.PodBehaviour) []waiter.Ref {
	return r.apply(ctx, parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {`+selector+
		`template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: `+image+`}]}}, `+spec+`}}`), pods)
}

var _ = Describe("a Job that is collected as it finishes", func() {
	var r rollout
	seed := func() *unstructured.Unstructured {
		return parse(`{apiVersion: batch/v1, kind: Job, metadata: {name: seed}, spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: seed}]}}}}`)
	}
	BeforeEach(func() { r = startRollout(context.Background(), func(stop func()) { DeferCleanup(stop) }) })

	DescribeTable("has the outcome that it had", func(ctx SpecContext, pods controllers.PodBehaviour, verdict waiter.Verdict) {
		Expect(outcome(r.waiter.Wait(ctx, r.apply(ctx, seed(), pods), time.Minute))).To(endedAs(verdict, pods.RunFor))
		Expect(r.resourceOf(seed()).Get(ctx, "seed", metav1.GetOptions{})).Error().To(MatchError(apierrors.IsNotFound, "not found"))
	},
		Entry("complete", controllers.PodBehaviour{RunFor: 20 * time.Second}, waiter.VerdictReady),
		Entry("failed", controllers.PodBehaviour{RunFor: 20 * time.Second, ExitCode: 1}, waiter.VerdictFailed),
		Entry("complete before the wait began", controllers.PodBehaviour{}, waiter.VerdictReady),
	)

	It("stays complete while the wait goes on for others", func(ctx SpecContext) {
		refs := append(r.apply(ctx, seed(), controllers.PodBehaviour{RunFor: 4 * time.Second}), r.release(ctx, "v1", "", controllers.PodBehaviour{ReadyAfter: 10 * time.Second})...)
		Expect(outcome(r.waiter.Wait(ctx, refs, time.Minute))).To(endedAs(waiter.VerdictReady, 10*time.Second))
	})

	It("has failed if it was deleted before it finished", func(ctx SpecContext) {
		refs := r.apply(ctx, seed(), controllers.PodBehaviour{RunFor: time.Hour})
		Expect(r.resourceOf(seed()).Delete(ctx, "seed", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})).To(Succeed())
		Expect(outcome(r.waiter.Wait(ctx, refs, time.Minute)).Explanation()).To(And(HavePrefix("failed after 0s"), ContainSubstring("deleted before it finished")))
	})
})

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
