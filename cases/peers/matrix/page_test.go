package main

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
)

func TestMatrix(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "matrix")
}

var _ = Describe("the page", func() {
	page := func(backend, message string) string {
		result := func(name, strategy string, status reports.Status) reports.Result {
			made := reports.Result{Scenario: name, About: "It holds.", File: name + ".yaml", Subject: "tool", SubjectVersion: "v1", Strategy: strategy, Backend: backend, Status: status}
			if status == reports.Failed {
				made.Steps = []reports.Step{{Mismatches: []reports.Mismatch{{Check: "exists", Actual: message}}}}
			}
			return made
		}
		text, err := pageOf(reports.NewRun([]reports.Result{
			result("kept", "client-side", reports.Failed), result("kept", "server-side", reports.Failed),
			result("kept", "reconcile", reports.Unsupported), result("pruned", "server-side", reports.Unsupported),
		}))
		Expect(err).NotTo(HaveOccurred())
		return string(text)
	}

	It("has a row for each failed scenario, and no column for a strategy that a tool lacks", func() {
		Expect(page("memory", "")).To(And(
			ContainSubstring("| [kept](../kept.yaml) | required | It holds. | client-side: `exists`<br>server-side: `exists` |\n"),
			ContainSubstring("➖ unsupported"), Not(ContainSubstring("reconcile"))))
	})

	It("does not depend on the backend or on a server's wording", func() {
		Expect(page("memory", "uid 1")).To(Equal(page("envtest", "uid 2")))
	})
})
