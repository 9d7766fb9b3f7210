package scenarios_test

import (
	"fmt"

	"github.com/applysim/applysim/scenarios"
)

func ExampleCatalogue() {
	all, err := scenarios.Catalogue()
	if err != nil {
		panic(err)
	}
	for _, each := range all {
		if each.Name == "autoscaler-holds-replicas" {
			fmt.Println(each.File(), each.Strategies)
		}
	}
	// Output: scenarios/conflicts/autoscaler-holds-replicas.scenario.yaml [server-side]
}
