package operator_test

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/docs/examples/operator"
	"github.com/applysim/applysim/sim/subject"
)

func TestScenarios(t *testing.T) {
	cases.Run(t, cases.Suite{
		Paths: []string{"testdata"},
		Subject: subject.FromOperator(subject.Operator{
			Name: "site-operator",
			For:  operator.SiteKind,
			New: func(cluster client.Client, request subject.ApplyRequest) (reconcile.Reconciler, error) {
				tool, err := applier.New(cluster, applier.Config{FieldManager: request.FieldManager, Clock: request.Clock})
				return operator.Reconciler{Client: cluster, Applier: tool}, err
			},
		}),
	})
}
