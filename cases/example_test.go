package cases_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// applyAll stands for the code that you want to test.
func applyAll(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
	cluster, err := client.New(request.Config, client.Options{FieldOwner: request.FieldManager})
	if err != nil {
		return nil, err
	}
	for _, object := range request.Objects {
		object.SetNamespace(request.Namespace)
		if err := cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object)); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func TestYourOwnApplier(t *testing.T) {
	cases.Run(t, cases.Suite{
		Paths:   []string{"../scenarios/conflicts/autoscaler-holds-replicas.scenario.yaml"},
		Subject: subject.Subject{Name: "mine", Applier: subject.ApplierFunc(applyAll), Features: []scenario.Feature{"server-side", "conflicts"}},
		Select:  func(c replay.Case) bool { return c.Strategy == scenario.ServerSide },
	})
}

func ExampleHaveOwners() {
	kind, _ := fieldmanager.SchemaFor(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	fake := fieldmanager.New(kind)
	colour := func(value string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "theme"}, "data": map[string]any{"colour": value},
		}}
	}
	g := gomega.NewGomega(func(message string, _ ...int) { fmt.Println(message) })

	g.Expect(fake.Apply(colour("blue"), "designer", false)).To(gomega.Succeed())
	g.Expect(fake.Apply(colour("red"), "intern", false)).To(cases.ConflictOn(".data.colour", "designer"))
	g.Expect(fake.Live()).To(cases.HaveOwners(".data.colour", "intern"))
	// Output: Expected ConfigMap/theme, in which it is owned by ["designer"], to have .data.colour owned by ["intern"]
}
