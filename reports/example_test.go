package reports_test

import (
	"fmt"

	"github.com/applysim/applysim/reports"
)

func Example() {
	failure := reports.Result{
		Scenario: "autoscaler", Strategy: "client-side", File: "autoscaler.scenario.yaml", Status: reports.Failed,
		Steps: []reports.Step{{Verb: "apply", Line: 9, Status: reports.Failed, Mismatches: []reports.Mismatch{
			{Check: "match", Line: 12, Object: "Deployment/web", Path: ".spec.replicas", Expected: "5", Actual: "2"},
		}}},
	}
	run := reports.NewRun([]reports.Result{{Scenario: "create", Status: reports.Passed}, failure})

	fmt.Print(reports.Explain(failure))
	fmt.Println(reports.Judge(run, nil))
	fmt.Println(reports.Judge(run, reports.BaselineOf(run)))
	// Output:
	// autoscaler [client-side] failed
	//   autoscaler.scenario.yaml:9: step 1 (apply)
	//     autoscaler.scenario.yaml:12: match: Deployment/web .spec.replicas
	//       expected: 5
	//       actual:   2
	// FAIL: 1 failure
	// PASS: 1 known shortcoming tolerated
}
