package cases_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// bundler reconciles the owner that the harness provides, whose children are the step's manifests.
func bundler() subject.Subject {
	operator := subject.FromOperator(subject.Operator{
		Name: "bundler", For: rbacv1.SchemeGroupVersion.WithKind("ClusterRole"),
		Prepare: func(context.Context, client.Client, subject.ApplyRequest) error { return nil },
		New: func(_ client.Client, step subject.ApplyRequest) (reconcile.Reconciler, error) {
			return reconcile.Func(func(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
				if request.Name == step.Owner.GetName() {
					_, err = soundApply(ctx, step)
				}
				return result, err
			}), nil
		},
	})
	operator.Features = append(operator.Features, scenario.FeaturePrune, scenario.FeatureRecreate)
	return operator
}

var _ = cases.Describe("the catalogue against a Reconciler", cases.Suite{
	Subject: bundler(),
	Select: func(c replay.Case) bool {
		return c.Strategy == scenario.Reconcile && slices.Contains([]string{"pruning", "immutable"}, c.Scenario.Tags[0]) &&
			c.Scenario.Name != "blocked-recreate-names-the-finalizer"
	},
})

var _ = Describe("a Reconciler", func() {
	It("that changes something on every pass never settles", func(ctx SpecContext) {
		passes := 0
		restless := subject.FromOperator(subject.Operator{
			Name: "restless", For: corev1.SchemeGroupVersion.WithKind("Secret"),
			New: func(cluster client.Client, _ subject.ApplyRequest) (reconcile.Reconciler, error) {
				return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
					secret := &corev1.Secret{}
					if err := cluster.Get(ctx, request.NamespacedName, secret); err != nil {
						return reconcile.Result{}, err
					}
					passes++
					secret.Annotations = map[string]string{"pass": fmt.Sprint(passes)}
					return reconcile.Result{}, cluster.Update(ctx, secret)
				}), nil
			},
		})
		Expect(replayInMemory(ctx, restless, named("string-data-becomes-data"))).To(ContainElement(
			HaveField("Steps", ConsistOf(HaveField("Mismatches", ConsistOf(HaveField("Actual", HavePrefix("it never settles"))))))))
	})
})
