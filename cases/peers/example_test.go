package peers_test

import (
	"fmt"

	"github.com/applysim/applysim/cases/peers"
	"github.com/applysim/applysim/sim/scenario"
)

func ExampleFlux() {
	flux := peers.Flux()
	fmt.Println(flux.Name, flux.Has(scenario.FeaturePrune), flux.Has(scenario.FeatureConflicts))
	// Output: flux-ssa true false
}
