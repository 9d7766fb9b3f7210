package main

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

func TestMatrix(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "matrix")
}

var _ = Describe("the page", func() {
	kept := finding{"tool", "kept", "It loses things."}
	pageWith := func(backend, message string, findings ...finding) ([]byte, error) {
		result := func(name, strategy string, status reports.Status) reports.Result {
			made := reports.Result{Scenario: name, About: "It holds.", File: name + ".yaml", Subject: "tool", SubjectVersion: "v1", Strategy: strategy, Backend: backend, Status: status}
			if status == reports.Failed {
				made.Steps = []reports.Step{{Mismatches: []reports.Mismatch{{Check: "exists", Actual: message}}}}
			}
			return made
		}
		both := []scenario.Strategy{scenario.ClientSide, scenario.ServerSide}
		catalogue := []*scenario.Scenario{
			{Name: "kept", Level: scenario.Required, Strategies: both},
			{Name: "stored", Level: scenario.Required, Strategies: both, Tags: []string{"round-trip"}},
		}
		return pageOf(reports.NewRun([]reports.Result{
			result("kept", "client-side", reports.Failed), result("kept", "server-side", reports.Failed),
			result("kept", "reconcile", reports.Unsupported), result("pruned", "server-side", reports.Unsupported),
			result("stored", "client-side", reports.Unsupported), result("stored", "server-side", reports.Passed),
		}), catalogue, findings)
	}
	page := func(backend, message string) string {
		text, err := pageWith(backend, message, kept)
		Expect(err).NotTo(HaveOccurred())
		return string(text)
	}

	It("has a row for each failed scenario, with the strategies that fail it", func() {
		Expect(page("memory", "")).To(And(
			ContainSubstring("required scenarios\n\n|Scenario|tool|\n|---|---|\n|[kept](../kept.yaml)|client, server|\n\n"), Not(ContainSubstring("reconcile"))))
	})

	It("opens with the profiles and the findings", func() {
		Expect(page("memory", "")).To(And(
			ContainSubstring("| `round-trip` | ✅ server-side 1/1 |\n| `apply` | ❌ client-side 0/1<br>❌ server-side 0/1 |\n\n"),
			ContainSubstring("- It loses things. ([kept](../kept.yaml))")))
	})

	It("refuses a finding that the results do not show", func() {
		Expect(pageWith("memory", "", finding{"tool", "stored", "It stores nothing."})).Error().To(MatchError(ContainSubstring("tool did not fail stored")))
	})

	It("does not depend on the backend or on a server's wording", func() {
		Expect(page("memory", "uid 1")).To(Equal(page("envtest", "uid 2")))
	})
})
