package scenarios_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/scenario"
)

func TestScenarios(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios")
}

func scenarioOf(name, header, options, more string) *scenario.Scenario {
	GinkgoHelper()
	parsed, err := scenario.Parse(name+".scenario.yaml", fmt.Appendf(nil, `version: 1
name: %s
%s
steps:
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}], %s}
    expect: {outcomes: {ConfigMap/a: created}}
%s`, name, header, options, more))
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

var _ = DescribeTable("a scenario's profile follows from what it asks",
	func(strategy scenario.Strategy, header, options, more string, profile scenarios.Profile) {
		Expect(scenarios.ProfileOf(scenarioOf("a", header, options, more), strategy)).To(Equal(profile))
	},
	Entry(nil, scenario.ServerSide, "", "", "", scenarios.Apply),
	Entry(nil, scenario.ServerSide, "needs: [custom-resources]", "force: true", "", scenarios.Apply),
	Entry(nil, scenario.ClientSide, "tags: [round-trip]", "", "", scenarios.RoundTrip),
	Entry(nil, scenario.ServerSide, "tags: [round-trip]", "prune: true", "", scenarios.Prune),
	Entry(nil, scenario.ClientSide, "needs: [apply-waits]", "", "", scenarios.DeployScript),
	Entry(nil, scenario.ClientSide, "needs: [rolls-back, apply-waits]", "", "", scenarios.DeployScript),
	Entry(nil, scenario.Replace, "", "", "", scenarios.Replace),
	Entry(nil, scenario.Reconcile, "", "prune: true", "", scenarios.Operator),
	Entry(nil, scenario.ServerSide, "", "", "  - wait: {objects: [ConfigMap/a]}", scenarios.Wait),
	Entry(nil, scenario.ServerSide, "", "", "  - wait: {objects: [ConfigMap/a], deleted: true}", scenarios.WaitDeleted),
	Entry(nil, scenario.ClientSide, "", "", "  - wait: {objects: [ConfigMap/a]}", scenarios.Profile("")),
	Entry(nil, scenario.ServerSide, "", "prune: true, dryRun: true", "", scenarios.Profile("")),
	Entry(nil, scenario.ServerSide, "level: optional", "", "", scenarios.Profile("")),
)

var _ = DescribeTable("a profile passes only as a whole",
	func(verdict string, ofSecond ...reports.Status) {
		results := []reports.Result{{Scenario: "a", Strategy: "server-side", Status: reports.Passed}}
		for _, status := range ofSecond {
			results = append(results, reports.Result{Scenario: "b", Strategy: "server-side", Status: status, Standing: reports.Known})
		}
		tallies := scenarios.Apply.Tally([]*scenario.Scenario{scenarioOf("a", "", "", ""), scenarioOf("b", "", "", "")}, results)
		Expect(tallies).To(HaveExactElements(HaveField("Verdict()", verdict)))
	},
	Entry("all passed", "passed", reports.Passed),
	Entry("one did not run", "incomplete"),
	Entry("one met a fault on one backend", "incomplete", reports.Errored, reports.Passed),
	Entry("one is a known failure", "failed", reports.Failed),
	Entry("one is unsupported", "unsupported", reports.Unsupported),
)
