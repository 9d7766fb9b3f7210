package explore_test

import (
	"context"
	"fmt"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/explore"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/subject"
)

func Example() {
	// An applier that does nothing, and says that all is well.
	idle := subject.Builtin()
	idle.Applier = subject.ApplierFunc(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { return nil, nil })

	server := memory.New()
	defer server.Close()
	report, err := explore.Random(context.Background(), explore.Generation{Seed: 1, Count: 100}, explore.Options{
		Subject: idle, Backends: []backend.Backend{server}, MaxFindings: 1, Shrinks: explore.DefaultShrinks,
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Findings[0].Check, "in", report.Findings[0].Steps, "step")
	// Output: success-means-stored in 1 step
}
