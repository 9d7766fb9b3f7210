package released_test

import (
	"errors"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/deploy/merge"
	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/sim"
)

func theme(colour string) *unstructured.Unstructured {
	return object("{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: " + colour + "}}")
}

var _ = Describe("applier.md", func() {
	var config *rest.Config
	var deployer *applier.Applier
	var events []string
	BeforeEach(func() {
		config, events = sim.Start(GinkgoT()), nil
		deployer = must(applier.NewForConfig(config, applier.Config{
			FieldManager: "deployer", Attempts: 8, Clock: clock.RealClock{}, NodePorts: utilnet.PortRange{Base: 30000, Size: 2768},
			OpenAPI: discovery.NewDiscoveryClientForConfigOrDie(config).OpenAPIV3(),
			OnEvent: func(event applier.Event) { events = append(events, event.Message) },
		}))
	})
	outcomes := func(results applier.Results, err error) (words []string) {
		GinkgoHelper()
		for _, result := range must(results, err) {
			Expect(result.Err).NotTo(HaveOccurred())
			Expect(result.Warnings).To(BeEmpty())
			Expect(result.Unverified).To(BeFalse())
			words = append(words, string(result.Outcome))
		}
		return words
	}

	It("applies, prunes and deletes", func(ctx SpecContext) {
		options := applier.Options{Inventory: applier.Inventory{Name: "shop"}, Prune: true}
		Expect(outcomes(deployer.Apply(ctx, []client.Object{theme("blue"), web(1)}, options))).To(ConsistOf("created", "created"))
		manifests := []*unstructured.Unstructured{theme("red")}
		Expect(outcomes(deployer.Apply(ctx, applier.Objects(manifests), options))).To(ConsistOf("configured", "removed"))
		Expect(outcomes(deployer.Delete(ctx, applier.Objects(manifests), applier.DeleteOptions{}))).To(ConsistOf("removed"))
		Expect(events).NotTo(BeEmpty())
	})

	It("takes every strategy and option", func(ctx SpecContext) {
		for _, strategy := range []applier.Strategy{applier.ServerSide, applier.ClientSide, applier.Replace, applier.ForceReplace} {
			results := must(deployer.Apply(ctx, []client.Object{theme("blue")}, applier.Options{
				Strategy: strategy, Namespace: string(strategy), OverrideNamespace: true, CreateNamespace: true,
				Force: true, TakeOver: []string{"helm"}, RecreateImmutable: true, RecreateUnchanged: true, AllowDataLoss: true,
				DryRun: false, ContinueOnError: true, DeleteTimeout: time.Minute, ServeTimeout: time.Minute,
			}))
			Expect(results[len(results)-1].Live.GetNamespace()).To(BeEquivalentTo(strategy))
		}
	})

	It("classifies an error", func(ctx SpecContext) {
		other := must(applier.New(must(client.New(config, client.Options{})), applier.Config{FieldManager: "other"}))
		must(other.Apply(ctx, []client.Object{theme("red")}, applier.Options{}))
		_, err := deployer.Apply(ctx, []client.Object{theme("blue")}, applier.Options{})
		failure, _ := errors.AsType[*applier.Error](err)
		Expect(failure.Class).To(BeEquivalentTo("conflict"))
		Expect(failure.Conflicts).To(HaveLen(1))

		_, err = deployer.Apply(ctx, []client.Object{web(-1)}, applier.Options{})
		failure, _ = errors.AsType[*applier.Error](err)
		Expect(failure.Fields).To(ConsistOf(HaveSuffix("spec.replicas")))

		_, err = deployer.Apply(ctx, []client.Object{theme("blue")}, applier.Options{Namespace: "missing"})
		Expect(err).To(MatchError(applier.ErrNoNamespace))
		Expect(err).NotTo(Or(MatchError(applier.ErrDataLoss), MatchError(applier.ErrNotOurs)))
		_, terminating := errors.AsType[*applier.TerminatingError](err)
		Expect(terminating).To(BeFalse())
	})

	It("reconciles for an owner", func(ctx SpecContext) {
		owner := must(deployer.Apply(ctx, []client.Object{theme("blue")}, applier.Options{}))[0].Live
		options := applier.ReconcileOptions{
			Options:       applier.Options{RecreateImmutable: true, Prune: true, DeleteTimeout: -1},
			PruneKinds:    []schema.GroupKind{{Group: "apps", Kind: "Deployment"}, {Kind: "Service"}},
			PruneSelector: labels.Everything(),
			Rules: map[schema.GroupKind][]applier.Rule{deploymentKind.GroupKind(): {
				applier.Overwrite("spec", "template", "metadata"), applier.Preserve("spec", "replicas"),
				applier.TypedRule(func(next, _, _ *appsv1.Deployment) error { next.Spec.MinReadySeconds = 7; return nil }),
			}},
		}
		must(deployer.Reconcile(ctx, owner, []client.Object{web(1)}, options))
		results := must(deployer.Reconcile(ctx, owner, []client.Object{web(2)}, options))
		Expect(results.Live()[results[0].Live.GetUID()].Object["spec"]).To(And(
			HaveKeyWithValue("replicas", int64(1)), HaveKeyWithValue("minReadySeconds", int64(7))))
	})
})

var _ = Describe("merge.md", func() {
	replicas := func(count any) map[string]any { return map[string]any{"spec": map[string]any{"replicas": count}} }

	It("merges by each source of schemas", func(ctx SpecContext) {
		builtin, known := merge.BuiltinSchema(deploymentKind)
		Expect(known).To(BeTrue())
		published := discovery.NewDiscoveryClientForConfigOrDie(sim.Start(GinkgoT())).OpenAPIV3()
		crd := object(string(must(os.ReadFile("testdata/crds/widgets.yaml"))))
		for _, each := range []*merge.Schema{
			builtin, merge.Schemaless(), must(merge.CRDSchema(crd.Object, "v1")), must(merge.OpenAPISchema(ctx, published, deploymentKind)),
		} {
			Expect(merge.ThreeWay(each, nil, replicas(int64(2)), replicas(int64(1)), merge.Options{KeepLivePositions: true})).To(Equal(replicas(int64(2))))
		}
		Expect(merge.OpenAPISchema(ctx, published, deploymentKind.GroupVersion().WithKind("Nothing"))).Error().To(MatchError(merge.ErrNoSchema))
	})

	It("returns typed errors", func() {
		_, err := merge.ThreeWay(merge.Schemaless(), replicas(int64(1)), replicas(int64(1)), replicas(int64(2)), merge.Options{DetectConflicts: true})
		conflict, _ := errors.AsType[*merge.ConflictError](err)
		Expect(conflict.Conflicts).To(Equal([]merge.Conflict{{Path: ".spec.replicas", Change: "changed", Recorded: int64(1), Live: int64(2), Merged: int64(1)}}))
		_, err = merge.ThreeWay(merge.Schemaless(), nil, replicas([]string{"a"}), nil, merge.Options{})
		Expect(err).To(BeAssignableToTypeOf(&merge.InputError{}))
	})
})

var _ = Describe("waiter.md", func() {
	It("waits for readiness and for deletion", func(ctx SpecContext) {
		config := sim.Start(GinkgoT())
		applied := must(must(applier.NewForConfig(config, applier.Config{FieldManager: "deployer"})).Apply(ctx, []client.Object{web(1)}, applier.Options{}))[0].Live
		w := must(waiter.New(config, waiter.Options{
			Interval: time.Millisecond, RequestTimeout: time.Minute, Clock: clock.RealClock{}, Progress: func(waiter.Result) {}, DryRun: false,
			Rules: map[schema.GroupKind]waiter.Rule{{Group: "example.com", Kind: "Database"}: {Ready: "true"}},
		}))
		Expect(must(w.Wait(ctx, []waiter.Ref{waiter.RefTo(applied)}, 15*time.Minute)).Verdict).To(BeEquivalentTo("ready"))

		result, err := w.WaitForDeletion(ctx, []waiter.Ref{waiter.RefTo(applied)}, time.Millisecond)
		Expect(result.Verdict).To(BeEquivalentTo("timeout"))
		Expect(err).To(And(BeAssignableToTypeOf(&waiter.Error{}), MatchError(result.Explanation())))
	})

	It("judges with no cluster", func() {
		Expect(waiter.Check(theme("blue"), theme("red")).State).To(Equal(waiter.Unchecked))
		checker := must(waiter.Rule{Ready: `status.phase == "Up"`, Failed: `status.phase == "Corrupt"`}.Compile())
		for phase, state := range map[string]waiter.State{"Up": waiter.Ready, "Corrupt": waiter.Failed, "Starting": waiter.Pending} {
			status := checker.Check(object("{apiVersion: example.com/v1, kind: Database, status: {phase: " + phase + "}}"))
			Expect(status.State).To(Equal(state), status.Reason)
		}
	})
})
