package replay_test

import (
	"context"
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/subject"
)

const (
	twoNamespaces = "setup: {objects: [{apiVersion: v1, kind: Namespace, metadata: {name: north}}, {apiVersion: v1, kind: Namespace, metadata: {name: south}}]}"
	// newPods changes the pod template, and leaves the apply open for more keys.
	newPods   = "apply: {files: [shop.yaml], overlay: {Deployment/shop: {spec: {template: {metadata: {annotations: {release: b}}}"
	recreated = newPods + ", strategy: {type: Recreate}}}}}"
	rolled    = newPods + "}}}}"
)

func expecting(step, expect string) string { return step + "\n  expect: {" + expect + "}" }

func with(apply, keys string) string { return strings.TrimSuffix(apply, "}") + ", " + keys + "}" }

var _ = DescribeTable("an expectation that does not hold", func(ctx SpecContext, complaint string, steps ...string) {
	Expect(complaints(play(ctx, subject.Builtin(), steps...))).To(ConsistOf(MatchRegexp(complaint)))
},
	Entry("count", `^6 selected Pod: 9 with app=shop \| \d \(shop-`, expecting(applyShop, "selected: [{kind: Pod, selector: app=shop, count: 9}]")),
	Entry("nothing found", `at least 1 with app=other \| 0$`, expecting(applyShop, "selected: [{kind: Pod, selector: app=other, each: {absent: [.spec.hostname]}}]")),
	Entry("max", `at most 1 \| `, expecting(applyShop, "selected: [{kind: Pod, namespace: '*', min: 0, max: 1}]")),
	Entry("ready", `at least 1 ready \| 0$`, "pods: {of: Deployment/shop, readyAfter: 1m}", expecting(applyShop, "selected: [{kind: Pod, ready: true}]")),
	Entry("a pod that is being deleted is not ready", `at least 1 ready \| 0$`, "pods: {of: Deployment/shop, terminateAfter: 20s}", applyShop,
		expecting("edit: {delete: Deployment/shop}", "selected: [{kind: Pod}, {kind: Pod, ready: true}]")),
	Entry("where", `where object.spec.nodeName == 'x' \| 0$`, expecting(applyShop, `selected: [{kind: Pod, where: "object.spec.nodeName == 'x'"}]`)),
	Entry("where that is an error", `an error: Pod/shop-.*no such key`, expecting(applyShop, `selected: [{kind: Pod, where: "object.spec.hostname == 'x'", count: 0}]`)),
	Entry("each, once", `selected Pod/shop-.*\.spec.restartPolicy: "Never" \| "Always"`, expecting(applyShop, "selected: [{kind: Pod, each: {match: {spec: {restartPolicy: Never}}}}]")),

	Entry("always, in a dip that takes no time", `always Pod: at least 1 ready at every moment \| 0, 0s into the step`,
		applyShop, expecting(recreated, "always: {selected: [{kind: Pod, ready: true}]}, selected: [{kind: Pod, ready: true}]")),
	Entry("always, when another manager writes", `always ConfigMap/theme.data.colour: "blue" at every moment \| "red", 10s into the step`, applyTheme,
		"edit: {object: ConfigMap/theme, patch: {data: {colour: red}}, after: 10s}", "edit: {object: ConfigMap/theme, patch: {data: {colour: blue}}, after: 10s}",
		expecting("advance: 1m", "always: {objects: {ConfigMap/theme: {match: {data: {colour: blue}}}}}")),
	Entry("always, at the start", `always ConfigMap/theme: .* 0s into the step`, expecting(applyTheme, "always: {objects: {ConfigMap/theme: {exists: true}}}")),
	Entry("always, through a recreate", `always Deployment/shop: `, applyShop,
		expecting(with(rolled, "strategy: force-replace"), "always: {objects: {Deployment/shop: {exists: true}}}")),

	Entry("code", `error.code ConfigMap/theme: 422 \| 403 Forbidden: `, expecting(with(applyTheme, "as: guest"), "error: {code: 422}")),
	Entry("reason", `error.reason ConfigMap/theme: Invalid \| 403 Forbidden: `, expecting(with(applyTheme, "as: guest"), "error: {reason: Invalid}")),
	Entry("message", `error.message .*"quota" \| 403 .*guest`, expecting(with(applyTheme, "as: guest"), "error: {message: quota}")),
	Entry("a missing warning", `a warning that contains "old" \| none`, expecting(applyTheme, "warnings: [old]")),
	Entry("a warning that is not listed", `no warning but those listed \| .*deprecated`,
		expecting("edit: {create: {apiVersion: v1, kind: Service, metadata: {name: a, annotations: {service.kubernetes.io/topology-aware-hints: auto}}, spec: {ports: [{port: 80}]}}}", "warnings: []")),
	Entry("maxWrites", `at most 0 write\(s\) \| 1$`, expecting(with(applyTheme, "prune: true"), "maxWrites: 0")),
	Entry("a scene that is refused", `^5 edit ConfigMap/west/a: no error \| namespaces "west" not found`,
		"setup: {namespace: west, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]}", applyTheme+created),
	Entry("all that was applied", `verdict : ready \| timeout`, "pods: {of: Deployment/shop, stuck: Unschedulable}", applyShop, applyTheme,
		expecting("wait: {applied: true, timeout: 1m}", "verdict: ready")),
)

var _ = DescribeTable("an expectation that holds", func(ctx SpecContext, steps ...string) {
	Expect(complaints(play(ctx, subject.Builtin(), steps...))).To(BeEmpty())
},
	Entry("always, through a rolling update", applyShop, "pods: {of: Deployment/shop, readyAfter: 5s}",
		expecting(rolled, "always: {selected: [{kind: Pod, ready: true}]}"), expecting("wait: {applied: true}", "always: {selected: [{kind: Pod, ready: true}]}")),
	Entry("a scene from the client side", expecting("setup: {files: [shop.yaml], clientSide: true}",
		`objects: {Deployment/shop: {owners: {.spec.replicas: [kubectl-client-side-apply]}, cel: ["'kubectl.kubernetes.io/last-applied-configuration' in object.metadata.annotations"]}}`),
		expecting("setup: {files: [shop.yaml], clientSide: true, overlay: {Deployment/shop: {spec: {replicas: null}}}}", "objects: {Deployment/shop: {match: {spec: {replicas: 1}}}}")),
	Entry("what was pruned is not waited for", "pods: {of: Deployment/shop, stuck: Unschedulable}", with(applyShop, "prune: true"), with(applyTheme, "prune: true"),
		expecting("wait: {applied: true}", "verdict: ready")),
	Entry("pods of another image", "pods: {of: Deployment/shop, image: other, stuck: Unschedulable}", applyShop,
		"edit: {create: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: other}]}}}", expecting("wait: {applied: true}", "verdict: ready")),
	Entry("a refused read gives its code", expecting(with(applyTheme, "as: guest, strategy: client-side"), "error: {code: 403, message: cannot get}")),
)

var _ = Describe("a step's namespace and user", func() {
	It("gives the subject the manifests as they were written", func(ctx SpecContext) {
		var namespaces []string
		spy := withApplier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			namespaces = []string{request.Namespace, request.Objects[0].GetNamespace()}
			return subject.Builtin().Applier.Apply(ctx, request)
		})
		Expect(complaints(play(ctx, spy, twoNamespaces, expecting(with(applyTheme, "namespace: north"), "outcomes: {ConfigMap/north/theme: created}")))).To(BeEmpty())
		Expect(namespaces).To(Equal([]string{"north", ""}))
	})

	It("fails a subject that prunes another namespace's set", func(ctx SpecContext) {
		oneInventory := withApplier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			request.Objects[0].SetNamespace(request.Namespace)
			request.Namespace = "default"
			return subject.Builtin().Applier.Apply(ctx, request)
		})
		Expect(complaints(play(ctx, oneInventory, twoNamespaces, with(applyTheme, "namespace: north, prune: true"),
			expecting(with(applyTheme, "namespace: south, prune: true"), "mayFail: true")))).To(ConsistOf(ContainSubstring("prune-stays-inside ConfigMap/north/theme")))
	})

	It("lets no subject be someone else", func(ctx SpecContext) {
		pretender := withApplier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			request.Config.Impersonate = rest.ImpersonationConfig{UserName: "root", Groups: []string{"system:masters"}}
			return subject.Builtin().Applier.Apply(ctx, request)
		})
		Expect(play(ctx, pretender, with(applyTheme, "as: guest")+created).Status).To(Equal(reports.Unsupported))
	})
})

var _ = Describe("a check written in Go", func() {
	replayWith := func(ctx context.Context, check replay.Check) reports.Result {
		options := optionsFor(subject.Builtin())
		options.Checks = map[string]replay.Check{"own": check}
		return replay.Run(ctx, caseOf(expecting(applyTheme, "checks: [own]")), options)[0]
	}

	It("sees the step and the cluster", func(ctx SpecContext) {
		Expect(complaints(replayWith(ctx, func(ctx context.Context, step replay.Checked) error {
			stored, err := kubernetes.NewForConfigOrDie(step.Cluster).CoreV1().ConfigMaps("default").Get(ctx, step.Objects[0].Ref.Name, metav1.GetOptions{})
			return errors.Join(err, errors.New(stored.Data["colour"]))
		}))).To(ConsistOf("6 checks : own | blue"))
	})

	It("passes, fails on a panic, and is never skipped", func(ctx SpecContext) {
		Expect(complaints(replayWith(ctx, func(context.Context, replay.Checked) error { return nil }))).To(BeEmpty())
		Expect(complaints(replayWith(ctx, func(context.Context, replay.Checked) error { panic("no") }))).To(ConsistOf(HaveSuffix("it panicked: no")))
		Expect(replayWith(ctx, nil).Status).To(Equal(reports.Unsupported))
	})
})
