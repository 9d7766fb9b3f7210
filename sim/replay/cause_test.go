package replay_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func fromFile(ctx context.Context, keys string) subject.Subject {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), "tool.yaml")
	Expect(os.WriteFile(file, []byte("{version: 1, name: tool, features: [server-side], apply: ['false'], "+keys+"}"), 0o600)).To(Succeed())
	loaded, err := subject.Load(ctx, file)
	Expect(err).NotTo(HaveOccurred())
	return loaded
}

var _ = DescribeTable("a label that a tool puts on pods", func(ctx SpecContext, bookkeeping string, declared bool) {
	stamping := withApplier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		Expect(unstructured.SetNestedField(request.Objects[0].Object, "a", "spec", "template", "metadata", "labels", "tool.example/release")).To(Succeed())
		return subject.Builtin().Applier.Apply(ctx, request)
	})
	stamping.BookkeepingPath = fromFile(ctx, "bookkeeping: ['"+bookkeeping+"']").BookkeepingPath
	found := complaints(play(ctx, stamping, expecting(applyShop, "outcomes: {Deployment/shop: created}")))
	if declared {
		Expect(found).To(BeEmpty())
	} else {
		Expect(found).To(ConsistOf(ContainSubstring("add 'Deployment/* .spec.template.metadata.labels.tool.example/release'")))
	}
},
	Entry("is declared as the failure shows", "Deployment/* .spec.template.metadata.labels.tool.example/release", true),
	Entry("is declared with a wildcard", ".spec.template.metadata.labels.tool.example/*", true),
	Entry("is declared by its parent", ".spec.template.metadata", true),
	Entry("is not declared by a path of another kind", "StatefulSet/* .spec.template", false),
	Entry("is not declared by the start of its name", ".spec.template.metadata.labels.tool", false),
	Entry("is not declared by its object", "Deployment/*", false),
)

var _ = It("calls options that a tool cannot combine unsupported, and does not run it", func(ctx SpecContext) {
	tool := fromFile(ctx, "options: {force: [], prune: []}, incompatible: [[force, prune]]")
	Expect(play(ctx, tool, with(applyTheme, "force: true, prune: true")+created).Status).To(Equal(reports.Unsupported))
	Expect(play(ctx, tool, with(applyTheme, "force: true")+created).Status).To(Equal(reports.Failed))
})

var _ = It("lets an operator write only the kinds that it declares", func(ctx SpecContext) {
	operator := subject.Operator{
		Name: "copier", For: corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		New: func(cluster client.Client, _ subject.ApplyRequest) (reconcile.Reconciler, error) {
			return reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
				return reconcile.Result{}, client.IgnoreAlreadyExists(cluster.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "copy", Namespace: "default"}}))
			}), nil
		},
	}
	step := with(applyTheme, "strategy: "+string(scenario.Reconcile)) + created
	Expect(complaints(play(ctx, subject.FromOperator(operator), step))).To(ConsistOf(And(ContainSubstring("Secret/copy"), ContainSubstring("Operator.Owns"))))
	operator.Owns = []schema.GroupKind{{Kind: "Secret"}}
	Expect(complaints(play(ctx, subject.FromOperator(operator), step))).To(BeEmpty())
})

var _ = Describe("an object that moves to another API version", func() {
	const (
		head = "apply: {objects: [{kind: HorizontalPodAutoscaler, metadata: {name: api}, apiVersion: autoscaling/"
		spec = ", spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, maxReplicas: 9"
		old  = head + "v1" + spec + ", targetCPUUtilizationPercentage: 60}}]}"
		next = head + "v2" + spec + ", behavior: {scaleDown: {stabilizationWindowSeconds: 30}}}}]}"
	)

	It("is the same object, and is checked in the version that has the fields", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(),
			old+expectOf("HorizontalPodAutoscaler/api", "match: {spec: {targetCPUUtilizationPercentage: 60}}"),
			expecting(next, "outcomes: {HorizontalPodAutoscaler/api: configured}"),
		))).To(BeEmpty())
		Expect(complaints(play(ctx, subject.Builtin(), next, old+expectOf("HorizontalPodAutoscaler/api", "absent: [.spec.metrics]")))).
			To(ConsistOf(ContainSubstring("absent HorizontalPodAutoscaler/api.spec.metrics")))
	})
})

var _ = It("applies a control character that JSON allows and YAML does not", func(ctx SpecContext) {
	const odd = `{apiVersion: v1, kind: ConfigMap, metadata: {name: odd}, data: {a: "\u0080\u0085"}}`
	Expect(complaints(play(ctx, subject.Builtin(), "edit: {apply: "+odd+"}", "apply: {objects: ["+odd+"]}"+expectOf("ConfigMap/odd", `match: {data: {a: "\u0080\u0085"}}`)))).To(BeEmpty())
})
