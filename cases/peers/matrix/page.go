package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const introduction = `# Conformance

How other people's tools fare in [the catalogue](catalogue.md), by profile. A cell gives the scenarios passed with each strategy that the tool has.
✅ is a profile passed, ❌ one with a failure, and ➖ one that the tool does not support, or supports only in part.

`

const method = `
## Method

` + "`make matrix`" + ` writes this page from the memory backend, and ` + "`make matrix BACKEND=envtest`" + ` from a real API server.
[Subjects](subjects.md) says how each tool is run, and what is done to be fair to it.

- A **required** scenario is a matter of safety: data lost, a false "ready", a false success.
  An **optional** one is a convenience, or a policy on which good tools differ.
- The built-in subject passes everything. It was written together with the catalogue, so it has no column.
- The wait scenarios apply on the server side. For Helm 3, which cannot, the harness does those applies, as it does for kstatus.
- For ` + "`deploy-script`" + `, Helm runs as ` + "`helm-atomic`" + ` and ` + "`helm3-atomic`" + ` do.
- ` + "`make matrix`" + ` also leaves every result, with its requests, in ` + "`bin/matrix.json`" + `, which ` + "`applysim report`" + ` can show.
`

// pageOf depends on statuses alone, which are the same in every run.
func pageOf(run reports.Run, catalogue []*scenario.Scenario, findings []finding) ([]byte, error) {
	page := bytes.NewBufferString(introduction)
	writeProfiles(page, catalogue, bySubject(run.Results, isPeers))
	page.WriteString("\n## What users should know\n")
	if err := writeFindings(page, findings, run.Results); err != nil {
		return nil, err
	}
	page.WriteString(method)
	for _, optional := range []bool{false, true} {
		writeFailures(page, optional, bySubject(run.Results, isPeers))
	}
	return page.Bytes(), nil
}

func isPeers(result reports.Result) bool { return result.Subject != subject.Builtin().Name }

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

// writeFailures has a row for each scenario that any tool fails, which names the strategies that it fails with.
func writeFailures(page *bytes.Buffer, optional bool, tools [][]reports.Result) {
	rows, files := map[string][][]string{}, map[string]string{}
	for column, results := range tools {
		for _, result := range results {
			if result.Status != reports.Failed || result.Optional != optional {
				continue
			}
			if rows[result.Scenario] == nil {
				rows[result.Scenario], files[result.Scenario] = make([][]string, len(tools)), result.File
			}
			rows[result.Scenario][column] = append(rows[result.Scenario][column], strings.TrimSuffix(result.Strategy, "-side"))
		}
	}
	fmt.Fprintf(page, "\n## Failures of %s scenarios\n\n|Scenario|", map[bool]string{false: "required", true: "optional"}[optional])
	for _, results := range tools {
		page.WriteString(results[0].Subject + "|")
	}
	page.WriteString("\n|---|" + strings.Repeat("---|", len(tools)) + "\n")
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintf(page, "|[%s](../%s)|", name, files[name])
		for _, strategies := range rows[name] {
			slices.Sort(strategies)
			page.WriteString(strings.Join(strategies, ", ") + "|")
		}
		page.WriteString("\n")
	}
}
