package main

import (
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
)

var _ = Describe("applysim report", func() {
	var folder, passing, failing string
	BeforeEach(func() {
		folder = GinkgoT().TempDir()
		writeShard := func(index int, status reports.Status) string {
			run := reports.NewRun([]reports.Result{{Scenario: fmt.Sprint("scenario-", index), Subject: "tool", Backend: "memory", Status: status}})
			run.Shard = &reports.Shard{Index: index, Count: 2, Suite: "suite"}
			target := reports.Target{Format: reports.JSON, Path: filepath.Join(folder, fmt.Sprint(index, ".json"))}
			Expect(target.Write(run)).To(Succeed())
			return target.Path
		}
		passing, failing = writeShard(1, reports.Passed), writeShard(2, reports.Failed)
	})

	It("judges the shards as one run, and writes its reports even when that fails", func() {
		merged := filepath.Join(folder, "merged.json")
		Expect(applysim("report", passing, failing, "--report", "json="+merged)).To(SatisfyAll(HaveField("Status", 1), HaveField("Stdout", ContainSubstring("1 passed, 1 failed"))))
		Expect(reports.Read(merged)).To(SatisfyAll(HaveField("Results", HaveLen(2)), HaveField("Shard", BeNil())))
	})

	It("refuses a part of a run, naming the file, and writes nothing", func() {
		Expect(applysim("report", passing, "--report", "html="+filepath.Join(folder, "a.html"))).
			To(Equal(finished{Status: 2, Stderr: passing + ": 1 shard of tool on memory missing: 2/2\n"}))
		Expect(os.ReadDir(folder)).To(HaveLen(2))
	})

	It("records a baseline, and then tolerates what it lists", func() {
		baseline := filepath.Join(folder, "baseline.json")
		Expect(applysim("report", passing, failing, "--save-baseline", baseline).Status).To(BeZero())
		Expect(applysim("report", passing, failing, "--baseline", baseline, "--report", "markdown=-")).To(SatisfyAll(
			HaveField("Status", 0), HaveField("Stdout", HavePrefix("## applysim: PASS: 1 known")), HaveField("Stderr", ContainSubstring("1 passed, 1 failed"))))
	})

	It("answers bad input with status 2", func() {
		for _, arguments := range [][]string{
			{"report"}, {"report", folder}, {"report", passing, failing, "--baseline", passing}, {"report", passing, failing, "--report", "json=" + folder},
		} {
			Expect(applysim(arguments...)).To(SatisfyAll(HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", Not(BeEmpty()))), "%q", arguments)
		}
	})
})
