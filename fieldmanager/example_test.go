package fieldmanager_test

import (
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	schema, err := fieldmanager.SchemaFor(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	check(err)
	fake := fieldmanager.New(schema)

	manifest := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "spec": map[string]any{"replicas": 2},
	}}
	check(fake.Apply(manifest, "deployer", false))
	check(fake.Update(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(5))}}, "autoscaler"))
	fmt.Println(fake.Apply(manifest, "deployer", false))

	before := fake.Live()
	check(fake.Apply(manifest, "deployer", true))
	transfers, err := fieldmanager.Transfers(before, fake.Live())
	check(err)
	for _, transfer := range transfers {
		fmt.Println(transfer.Path, "went from", transfer.From, "to", transfer.To)
	}
	// Output:
	// apply conflicts: .spec.replicas is managed by "autoscaler"
	// .spec.replicas went from [autoscaler] to [deployer]
}
