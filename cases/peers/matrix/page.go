package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const introduction = `# Conformance

How other people's tools fare in [the catalogue](catalogue.md), by profile. A cell gives the scenarios passed with each strategy that the tool has.
✅ is a profile passed, ❌ one with a failure, and ➖ one that the tool does not claim to do, or not all of.

`

const method = `
## Method

` + "`make matrix`" + ` writes this page, and ` + "`make matrix BACKEND=envtest`" + ` writes the same bytes from a real API server.
[Subjects](subjects.md) says how each tool is run, and what is done to be fair to it.

- A **required** scenario is a matter of safety: data lost, a false "ready", a false success.
  An **optional** one is a convenience, or a policy on which good tools differ.
- ` + "`builtin`" + ` was written together with the catalogue, so its column is no comparison of quality.
- A strategy that a tool does not have at all gets no column.
- The wait scenarios apply on the server side. For Helm 3, which cannot, the harness does those applies, as it does for kstatus.
`

// pageOf depends on statuses and on the names of failed checks alone, which are the same in every run.
func pageOf(run reports.Run, catalogue []*scenario.Scenario, findings []finding) ([]byte, error) {
	page := bytes.NewBufferString(introduction)
	writeProfiles(page, catalogue, bySubject(run.Results, isPeers))
	page.WriteString("\n## What users should know\n")
	if err := writeFindings(page, findings, run.Results); err != nil {
		return nil, err
	}
	page.WriteString(method)
	shown := reports.NewRun(withoutIdleColumns(run.Results))
	shown.Kubernetes = run.Kubernetes
	page.WriteString("\n## Failures\n")
	for _, results := range bySubject(shown.Results, isFailure) {
		writeFailures(page, results)
	}
	page.WriteString("\n## All results\n\n")
	err := reports.Write(page, reports.Matrix, shown)
	return page.Bytes(), err
}

func withoutIdleColumns(results []reports.Result) []reports.Result {
	used := map[[2]string]bool{}
	for _, result := range results {
		if result.Status != reports.Unsupported {
			used[[2]string{result.Subject, result.Strategy}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(results), func(result reports.Result) bool { return !used[[2]string{result.Subject, result.Strategy}] })
}

func isPeers(result reports.Result) bool   { return result.Subject != subject.Builtin().Name }
func isFailure(result reports.Result) bool { return result.Status == reports.Failed }

// bySubject groups the wanted results, of which each subject's are next to each other.
func bySubject(results []reports.Result, wanted func(reports.Result) bool) (groups [][]reports.Result) {
	for _, result := range results {
		if !wanted(result) {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1][0].Subject != result.Subject {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], result)
	}
	return groups
}

func writeFailures(page *bytes.Buffer, results []reports.Result) {
	level := map[bool]string{false: "required", true: "optional"}
	slices.SortStableFunc(results, func(a, b reports.Result) int {
		return cmp.Or(cmp.Compare(level[b.Optional], level[a.Optional]), cmp.Compare(a.Scenario, b.Scenario))
	})
	fmt.Fprintf(page, "\n### %s %s\n\n| Scenario | Level | What should hold | Failed checks |\n|---|---|---|---|\n", results[0].Subject, results[0].SubjectVersion)
	for len(results) > 0 {
		first := results[0]
		var failed []string
		for ; len(results) > 0 && results[0].Scenario == first.Scenario; results = results[1:] {
			failed = append(failed, results[0].Strategy+": "+failedChecks(results[0]))
		}
		fmt.Fprintf(page, "| [%s](../%s) | %s | %s | %s |\n", first.Scenario, first.File, level[first.Optional], first.About, strings.Join(failed, "<br>"))
	}
}

func failedChecks(result reports.Result) string {
	var checks []string
	for _, step := range result.Steps {
		for _, mismatch := range step.Mismatches {
			checks = append(checks, "`"+mismatch.Check+"`")
		}
		if step.Wait != nil && step.Status == reports.Failed {
			checks = append(checks, fmt.Sprintf("said %s, graded %s", step.Wait.Verdict, step.Wait.Grade))
		}
	}
	slices.Sort(checks)
	return strings.Join(slices.Compact(checks), ", ")
}
