package operator_test

import (
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/docs/examples/operator"
	"github.com/applysim/applysim/sim/subject"
)

var sites = subject.FromOperator(subject.Operator{
	Name: "site-operator",
	For:  operator.SiteKind,
	Setup: func(manager ctrl.Manager) error {
		tool, err := applier.New(manager.GetClient(), applier.Config{FieldManager: "site-operator"})
		if err != nil {
			return err
		}
		return operator.Reconciler{Client: manager.GetClient(), Applier: tool}.SetupWithManager(manager)
	},
})

func TestScenarios(t *testing.T) {
	cases.Run(t, cases.Suite{Paths: []string{"testdata"}, Subject: sites})
}

func TestFaults(t *testing.T) {
	cases.Explore(t, cases.Exploration{Subject: sites, Manifests: []string{"testdata/sites.yaml"}, Count: 10})
}
