package subject_test

import (
	"context"
	"fmt"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A waiter that does not wait is caught at it.
func Example() {
	hasty := subject.Subject{
		Name:   "hasty",
		Waiter: subject.WaiterFunc(func(context.Context, subject.WaitRequest) error { return nil }),
	}
	loaded, err := scenario.Load("../../scenarios/rollouts/first-rollout-is-awaited.scenario.yaml")
	if err != nil {
		panic(err)
	}
	server := memory.New()
	defer server.Close()

	result := replay.Run(context.Background(), replay.Cases(loaded...)[0], replay.Options{Subject: hasty, Backends: []backend.Backend{server}})[0]
	fmt.Println(result.Status, result.Steps[2].Wait.Grade)
	// Output: failed early
}
