package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/scenario"
)

// A finding is what a user of a tool should know, and the scenario whose failure shows it.
type finding struct{ subject, scenario, text string }

// writeProfiles has a row for each profile that any tool takes part in.
func writeProfiles(page *bytes.Buffer, catalogue []*scenario.Scenario, tools [][]reports.Result) {
	page.WriteString("| Profile |")
	for _, results := range tools {
		fmt.Fprintf(page, " %s %s |", results[0].Subject, results[0].SubjectVersion)
	}
	page.WriteString("\n|---|" + strings.Repeat("---|", len(tools)) + "\n")
	for _, name := range scenarios.Profile("").Choices() {
		var cells []string
		for _, results := range tools {
			cells = append(cells, cellOf(scenarios.Profile(name).Tally(catalogue, results)))
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != noPart }) {
			fmt.Fprintf(page, "| `%s` | %s |\n", name, strings.Join(cells, " | "))
		}
	}
}

const noPart = "➖"

func cellOf(tallies []scenarios.Tally) string {
	var lines []string
	for _, tally := range tallies {
		if tally.Passed+tally.Failed > 0 {
			mark := map[string]string{string(reports.Passed): "✅", string(reports.Failed): "❌", string(reports.Unsupported): noPart}[tally.Verdict()]
			lines = append(lines, fmt.Sprintf("%s %s %d/%d", mark, tally.Strategy, tally.Passed, tally.Total))
		}
	}
	if len(lines) == 0 {
		return noPart
	}
	return strings.Join(lines, "<br>")
}

// writeFindings refuses one that the results do not bear out, so that the page cannot outlive a tool's fix.
func writeFindings(page *bytes.Buffer, findings []finding, results []reports.Result) error {
	for i, each := range findings {
		at := slices.IndexFunc(results, func(result reports.Result) bool {
			return result.Subject == each.subject && result.Scenario == each.scenario && result.Status == reports.Failed
		})
		if at < 0 {
			return fmt.Errorf("%s did not fail %s: take that finding out of findings.go", each.subject, each.scenario)
		}
		if i == 0 || findings[i-1].subject != each.subject {
			fmt.Fprintf(page, "\n**%s**\n\n", each.subject)
		}
		fmt.Fprintf(page, "- %s ([%s](../%s))\n", each.text, each.scenario, results[at].File)
	}
	return nil
}
