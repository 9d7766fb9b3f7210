package explore

import (
	"context"
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore/internal/threeway"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// tried plays steps as if they had been generated.
func tried(ctx context.Context, who subject.Subject, steps []string) trial {
	GinkgoHelper()
	options := inMemory(who)
	draft := *caseOf(scenario.ServerSide, append(slices.Clone(steps), "apply: {files: [$flags.yaml]}\n  expect: {mayFail: true}")...).Scenario
	draft.Steps = draft.Steps[:len(steps)]
	for i := range draft.Steps {
		draft.Steps[i] = inPlace(draft.Steps[i])
	}
	draft.Steps = options.leftOpen(draft.Steps)
	outcome, err := options.try(ctx, testCase{Scenario: draft, checkLaws: true})
	Expect(err).NotTo(HaveOccurred())
	return outcome
}

// waiting reads the Deployment once, since a verdict with no reading behind it fails without any law, and then pays it no heed.
func waiting(wait subject.WaiterFunc) subject.Subject {
	who := subject.Builtin()
	who.Waiter = subject.WaiterFunc(func(ctx context.Context, request subject.WaitRequest) error {
		if _, err := appsv1.NewForConfigOrDie(request.Config).Deployments("default").Get(ctx, "shop", metav1.GetOptions{}); err != nil {
			return &subject.HarnessError{Err: err}
		}
		return wait(ctx, request)
	})
	return who
}

var (
	sleeper = waiting(func(_ context.Context, request subject.WaitRequest) error {
		for began := request.Clock.Now(); request.Clock.Since(began) < request.Timeout; {
			request.Clock.Sleep(time.Minute)
		}
		return subject.ErrTimeout
	})
	quitter = waiting(func(context.Context, subject.WaitRequest) error { return errors.New("shop has failed") })
	dawdler = waiting(func(_ context.Context, request subject.WaitRequest) error {
		request.Clock.Sleep(2 * time.Minute)
		return nil
	})
	neverRecreates = misreading(func(request *subject.ApplyRequest) { request.Recreate = false })
)

const (
	applyShop   = "apply: {files: [$shop.yaml]}"
	awaitShop   = "wait: {objects: [Deployment/shop], timeout: 12m}"
	stickShop   = "pods: {of: Deployment/shop, stuck: ImagePullBackOff}"
	applyConfig = "apply: {files: [$settings.yaml]}"
)

var _ = DescribeTable("a law that is broken becomes an expectation, which a sound subject meets",
	func(ctx SpecContext, name string, who subject.Subject, steps ...string) {
		finding := tried(ctx, who, steps).finding
		Expect(finding).To(HaveField("Check", name))
		Expect(statusOf(ctx, *finding, who)).To(Equal(reports.Failed))
		Expect(statusOf(ctx, *finding, subject.Builtin())).To(Equal(reports.Passed))
		Expect(tried(ctx, subject.Builtin(), steps).finding).To(BeNil())
	},
	func(name string, _ subject.Subject, _ ...string) string { return name },
	Entry(nil, "converges", neverRecreates,
		"apply: {files: [$readers.yaml]}", "apply: {files: [$readers.yaml], onImmutable: recreate, overlay: {RoleBinding/readers: {roleRef: {name: writer}}}}"),
	Entry(nil, "conflicts-are-refused", misreading(func(request *subject.ApplyRequest) { request.Force = true }),
		applyConfig, "edit: {object: ConfigMap/settings, patch: {data: {colour: red}}}", applyConfig),
	Entry(nil, "dropped-fields-go", misreading(func(request *subject.ApplyRequest) {
		_ = unstructured.SetNestedField(request.Objects[0].Object, "large", "data", "size")
	}), applyConfig, "apply: {files: [$settings.yaml], overlay: {ConfigMap/settings: {data: {size: null}}}}"),
	Entry(nil, "pruning-is-complete", misreading(func(request *subject.ApplyRequest) { request.Prune = false }),
		"apply: {files: [$settings.yaml, $flags.yaml]}", "apply: {files: [$settings.yaml], prune: true}"),
	Entry(nil, "waiter-is-not-hung", sleeper, applyShop, awaitShop),
	Entry(nil, "waiter-is-not-blind", sleeper, stickShop, applyShop, awaitShop),
	Entry(nil, "waiter-is-not-late", dawdler, applyShop, awaitShop),
	Entry(nil, "no-false-alarm", quitter, applyShop, awaitShop),
	Entry(nil, "blocker-is-named", sleeper, stickShop, applyShop, "wait: {objects: [Deployment/shop], timeout: 2m}"),
)

var _ = DescribeTable("the laws are silent",
	func(ctx SpecContext, who subject.Subject, steps ...string) {
		outcome := tried(ctx, who, steps)
		Expect(outcome.finding).To(BeNil())
		last := outcome.asGenerated.Steps[len(steps)-1]
		Expect(len(last.Errors) > 0 || last.Wait.Verdict == "failed").To(BeTrue(), "the step did fail")
	},
	Entry("on a fault that never stops", subject.Builtin(), "fault: {verb: write, status: 500, times: 50}", applyConfig),
	Entry("on a change that admission forbids", subject.Builtin(), "apply: {files: [$uploads.yaml]}",
		"apply: {files: [$uploads.yaml], overlay: {PersistentVolumeClaim/uploads: {spec: {resources: {requests: {storage: 3Gi}}}}}}"),
	Entry("on a node port that only a real create would refuse", subject.Builtin(), "apply: {files: [$front.yaml]}",
		"apply: {files: [$front.yaml], strategy: force-replace, overlay: {Service/front: {spec: {type: NodePort, ports: [{port: 80, nodePort: 2}]}}}}"),
	Entry("on a kind that nobody defines", subject.Builtin(), "apply: {files: [$carts.yaml]}"),
	Entry("on a waiter that gives up early on pods that are stuck", quitter, stickShop, applyShop, awaitShop),
)

var _ = DescribeTable("the lawful result of a merge",
	func(recorded, desired, live, result string) {
		parse := func(spec string) scenario.Content {
			return manifests("{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: " + spec + "}")[0].Object.Object
		}
		expect := threeway.Expect(&scenario.Merge{Recorded: parse(recorded), Desired: parse(desired), Live: parse(live)})
		if result == "" {
			Expect(expect).To(BeNil())
		} else {
			Expect(expect).To(Equal(&scenario.Expect{Result: parse(result)}))
		}
	},
	Entry("drops what was recorded, and keeps what was not",
		"{replicas: 1, paused: true}", "{replicas: 2}", "{replicas: 1, paused: true, minReadySeconds: 3}", "{replicas: 2, minReadySeconds: 3}"),
	Entry("stores no null", "{replicas: 1}", "{replicas: 1, paused: null, strategy: null}", "{replicas: 1, paused: true}", "{replicas: 1}"),
	Entry("pairs items by key, with others' last",
		"{template: {spec: {containers: [{name: a}, {name: b}]}}}", "{template: {spec: {containers: [{name: b, image: x}]}}}",
		"{template: {spec: {containers: [{name: a}, {name: b}, {name: c}]}}}", "{template: {spec: {containers: [{name: b, image: x}, {name: c}]}}}"),
	Entry("is open where someone else has set part of a union",
		"{strategy: {type: RollingUpdate}}", "{strategy: {type: Recreate}}", "{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}", ""),
	Entry("is open where others' items stand before the desired ones",
		"{template: {spec: {containers: [{name: a}]}}}", "{template: {spec: {containers: [{name: a}]}}}", "{template: {spec: {containers: [{name: c}, {name: a}]}}}", ""),
)

var _ = It("does not hold it against a subject that a null takes others' fields along", func(ctx SpecContext) {
	outcome := tried(ctx, subject.Builtin(), []string{
		applyConfig, "edit: {object: ConfigMap/settings, patch: {metadata: {labels: {team: amber}}}}",
		"apply: {strategy: client-side, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: null}}]}",
	})
	Expect(outcome.finding).To(BeNil())
	Expect(outcome.asGenerated.Steps[2].Changes[0].Fields).To(ContainElement(reports.FieldChange{Path: ".metadata.labels", Before: `{"team":"amber"}`}))
})
