package released_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/explore"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade"
)

const themeScenario = "testdata/theme.scenario.yaml"

var deployer = subject.Subject{
	Name:     "deployer",
	Features: []scenario.Feature{scenario.Feature(scenario.ServerSide), scenario.FeatureForce},
	Applier: subject.ApplierFunc(func(ctx context.Context, r subject.ApplyRequest) ([]subject.Claim, error) {
		tool, err := applier.NewForConfig(r.Config, applier.Config{FieldManager: r.FieldManager, Clock: r.Clock})
		if err != nil {
			return nil, &subject.HarnessError{Err: err}
		}
		_, err = tool.Apply(ctx, applier.Objects(r.Objects), applier.Options{Namespace: r.Namespace, Force: r.Force})
		return nil, err
	}),
}

var _ = cases.Describe("go-tests.md", cases.Suite{Paths: []string{themeScenario}})

func TestGoSubject(t *testing.T) {
	baseline := filepath.Join(t.TempDir(), "baseline.json")
	NewWithT(t).Expect(os.WriteFile(baseline, []byte(`{"version": 1, "known": []}`), 0o600)).To(Succeed())
	for _, each := range []cases.Backend{cases.Memory, cases.Envtest, cases.Both} {
		t.Run(string(each), func(t *testing.T) {
			cases.Run(t, cases.Suite{
				Paths: []string{"testdata"}, Subject: deployer, Backend: each, Baseline: baseline,
				Select: func(c replay.Case) bool { return c.Scenario.Name == "theme" && c.Strategy == scenario.ServerSide },
			})
		})
	}
}

func TestReactors(t *testing.T) {
	cases.Run(t, cases.Suite{
		Paths: []string{themeScenario, "testdata/refused.scenario.yaml"},
		Reactors: func(requests *clienttesting.Fake) {
			requests.PrependReactor("patch", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
				return true, nil, apierrors.NewServiceUnavailable("not today")
			})
			requests.PrependReactor("delete", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
				return true, nil, &journal.Fault{LoseReply: true, DropWatch: false}
			})
		},
	})
}

func TestOperator(t *testing.T) {
	widgetKind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	operator := subject.Operator{
		Name: "widget-operator", For: widgetKind, Patience: time.Minute,
		New: func(cluster client.Client, request subject.ApplyRequest) (reconcile.Reconciler, error) {
			tool, err := applier.New(cluster, applier.Config{FieldManager: request.FieldManager, Clock: request.Clock})
			return reconcile.Func(func(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
				owner := &unstructured.Unstructured{}
				owner.SetGroupVersionKind(widgetKind)
				if err := cluster.Get(ctx, r.NamespacedName, owner); err != nil {
					return reconcile.Result{}, err
				}
				child := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"colour": "blue"}}}
				child.SetName(r.Name)
				_, err := tool.Reconcile(ctx, owner, []client.Object{child}, applier.ReconcileOptions{})
				return reconcile.Result{}, err
			}), err
		},
		Prepare: (func(context.Context, client.Client, subject.ApplyRequest) error)(nil),
	}
	cases.Run(t, cases.Suite{Paths: []string{"testdata/widget.scenario.yaml"}, Subject: subject.FromOperator(operator)})
}

var _ = Describe("subjects.md", func() {
	It("gives commands as Go values", func(ctx SpecContext) {
		Expect(subject.Load(ctx, "testdata/tool.yaml")).To(HaveField("Name", "tool"))
		for name, open := range map[string]func(context.Context) (subject.Subject, error){"kubectl": subject.Kubectl, "helm": subject.Helm} {
			// The program need not be installed, and then the error names it.
			found, err := open(ctx)
			Expect(strings.ToLower(fmt.Sprint(found.Name, err))).To(ContainSubstring(name))
		}
	})

	DescribeTable("reads an error that wraps", func(ctx SpecContext, cause error, status reports.Status) {
		broken := deployer
		broken.Applier = subject.ApplierFunc(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) {
			return nil, fmt.Errorf("deployer: %w", cause)
		})
		server := memory.New()
		DeferCleanup(server.Close)
		found := must(explore.Systematic(ctx, replay.Cases(must(scenario.Load(themeScenario))...), explore.Options{Subject: broken, Backends: []backend.Backend{server}}))
		Expect(found.Results).To(HaveExactElements(HaveField("Status", status)))
	},
		Entry("ErrUnsupported", errors.ErrUnsupported, reports.Unsupported),
		Entry("HarnessError", &subject.HarnessError{Err: os.ErrClosed}, reports.Errored),
		Entry("MisconductError", &subject.MisconductError{What: "it hung"}, reports.Failed),
		Entry("ErrTimeout", subject.ErrTimeout, reports.Failed),
	)
})

var _ = It("explore.md finds what a subject gets wrong", func(ctx SpecContext) {
	idle := deployer
	idle.Applier = subject.ApplierFunc(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { return nil, nil })
	server := memory.New()
	DeferCleanup(server.Close)
	Expect(explore.Random(ctx, explore.Generation{Seed: 1, Count: 20}, explore.Options{Subject: idle, Backends: []backend.Backend{server}, MaxFindings: 1})).
		To(HaveField("Findings", HaveLen(1)))
})

var _ = It("upgrade.md checks an upgrade", func(ctx SpecContext) {
	release := func(role string) []scenario.Manifest {
		return must(upgrade.Read("-", strings.NewReader(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web},
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: `+role+`}}`)))
	}
	change := must(upgrade.Check(ctx, upgrade.Options{
		Old: release("view"), New: release("edit"), Namespace: "shop", Definitions: nil, Strategy: scenario.ServerSide, FromStrategy: scenario.ServerSide,
		FieldManager: "deployer", ForceConflicts: true, HelmHooks: true, Backends: nil,
	})).Report.Changes[0]
	Expect(fmt.Sprintln(change.Object, change.Outcome, change.Class, change.Changed)).
		To(Equal(`RoleBinding/shop/web failed immutable [{.roleRef.name "view" "edit"}]` + "\n"))
})

var _ = It("reports.md writes, reads, merges and judges a run", func() {
	failure := reports.Result{Scenario: "autoscaler", Status: reports.Failed, Steps: []reports.Step{{
		Verb: "apply", Line: 9, Status: reports.Failed,
		Mismatches: []reports.Mismatch{{Check: "match", Line: 12, Object: "Deployment/web", Path: ".spec.replicas", Expected: "5", Actual: "2"}},
	}}}
	Expect(reports.Explain(failure)).To(ContainSubstring("match: Deployment/web .spec.replicas"))
	target := reports.Target{Format: reports.JSON, Path: filepath.Join(GinkgoT().TempDir(), "run.json")}
	Expect(target.Write(reports.Run{Results: []reports.Result{{Scenario: "create", Status: reports.Passed}, failure}})).To(Succeed())
	run := must(reports.Merge(must(reports.Read(target.Path))))
	Expect(reports.Judge(run, nil).ExitStatus()).To(Equal(1))

	baseline := reports.BaselineOf(run)
	Expect(baseline).To(BeAssignableToTypeOf(&reports.Baseline{}))
	Expect(reports.Judge(run, baseline).ExitStatus()).To(BeZero())
	for _, format := range []reports.Format{reports.JSON, reports.JUnit, reports.Markdown, reports.Matrix, reports.HTML} {
		var text strings.Builder
		Expect(reports.Write(&text, format, baseline.MarkAll(run))).To(Succeed())
		Expect(strings.ToLower(text.String())).To(ContainSubstring("failed"))
	}
})
