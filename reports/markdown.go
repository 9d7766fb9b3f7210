package reports

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
)

// GitHub refuses a comment of more than 65,536 characters. These shares of it leave
// room for the headings and the totals.
const (
	explanationBudget = 25_000
	listBudget        = 3_000
	matrixBudget      = 25_000
)

func writeMarkdown(w io.Writer, run Run) error {
	var p page
	verdict, l := judgeAsMarked(run), layOut(run.Results)
	p.line("## applysim: %s\n", verdict)
	if run.Shard != nil {
		p.line("This is shard %d of %d.\n", run.Shard.Index, run.Shard.Count)
	}
	p.totals(run, l)
	if note := uncheckedTimeouts(run.Results); note != "" {
		p.line("\n%s", note)
	}
	p.section("Failures", explanationBudget, slices.Concat(verdict.Failures, verdict.Errors), markdownExplanation)
	p.section("Required, but unsupported", listBudget, verdict.Unsupported, markdownItem)
	p.section("Known, and tolerated by the baseline", listBudget, verdict.Known, markdownKnown)
	p.section("Fixed: take these out of the baseline", listBudget, verdict.Fixed, markdownItem)
	if len(l.Columns) > 1 {
		p.line("\n<details><summary>Results by scenario</summary>\n")
		p.matrix(run, l, matrixBudget)
		p.line("\n</details>")
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func writeMatrix(w io.Writer, run Run) error {
	var p page
	l := layOut(run.Results)
	if run.Interrupted || run.Shard != nil {
		p.line("**These are only some of the results.**\n")
	}
	p.totals(run, l)
	p.line("")
	p.matrix(run, l, math.MaxInt)
	_, err := io.WriteString(w, p.String())
	return err
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func (p *page) totals(run Run, l layout) {
	if run.Kubernetes != "" {
		p.line("%s, on Kubernetes %s.\n", run.Summary.counts(), code(run.Kubernetes))
	} else {
		p.line("%s.\n", run.Summary.counts())
	}
	p.WriteString(tableRow("Subject", "Version", "Strategy", "Passed", "Failed", "Unsupported", "Errored"))
	p.line("|---|---|---|--:|--:|--:|--:|")
	for _, c := range l.Columns {
		p.line("| %s | %s | %s | %d | %d | %d | %d |", code(c.Subject), code(c.Version), code(c.Setting()),
			c.Summary.Passed, c.Summary.Failed, c.Summary.Unsupported, c.Summary.Errored)
	}
}

func (p *page) section(heading string, budget int, results []Result, format func(Result) string) {
	if len(results) == 0 {
		return
	}
	p.line("\n### %s\n", heading)
	omitted := 0
	for _, result := range results {
		if text := format(result); len(text) <= budget {
			budget -= len(text)
			p.WriteString(text)
		} else {
			omitted++
		}
	}
	if omitted > 0 {
		p.line("\n%d more did not fit here. The HTML and JSON reports have them all.", omitted)
	}
}

func markdownItem(result Result) string {
	return "- " + joinPresent(": ", code(title(result)), code(excerpt(result.Reason, 0, longestField))) + "\n"
}

func markdownKnown(result Result) string {
	result.Reason = firstCause(result)
	return markdownItem(result)
}

func markdownExplanation(result Result) string {
	explanation := Explain(result)
	if len(explanation) > explanationBudget/4 {
		explanation = excerpt(explanation, 0, explanationBudget/5) + "\n"
	}
	return fencedAs("text", explanation) + "\n"
}

func (p *page) matrix(run Run, l layout, budget int) {
	header := []string{"Scenario", "Level"}
	for _, c := range l.Columns {
		header = append(header, joinPresent("<br>", code(c.Subject), code(c.Version), code(c.Setting())))
	}
	p.WriteString(tableRow(header...))
	p.line("|%s", strings.Repeat("---|", len(header)))

	lines, size := make([]string, len(l.Rows)), 0
	for i, row := range l.Rows {
		cells := []string{code(row.First.Scenario), levelOf(row.First)}
		for _, at := range row.Cells {
			if at == noResult {
				cells = append(cells, "")
			} else {
				cells = append(cells, markdownCell(run.Results[at]))
			}
		}
		lines[i] = tableRow(cells...)
		size += len(lines[i])
	}
	// When not all rows fit, those that hold only passes are the first to go.
	crowded, omitted := size > budget, 0
	for i, row := range l.Rows {
		onlyPasses := !slices.ContainsFunc(row.Cells, func(at int) bool { return at != noResult && run.Results[at].Status != Passed })
		if crowded && onlyPasses || len(lines[i]) > budget {
			omitted++
			continue
		}
		budget -= len(lines[i])
		p.WriteString(lines[i])
	}
	p.line("\nAn empty cell was not run. Unsupported means that the subject lacks a feature that the scenario needs, or that a step rests on what is not modelled; it is not a pass.")
	if omitted > 0 {
		p.line("%s did not fit here, passes first.", plural(omitted, "scenario"))
	}
}

func levelOf(result Result) string {
	if result.Optional {
		return "optional"
	}
	return "required"
}

func markdownCell(result Result) string {
	switch {
	case result.Status == Passed:
		return "✅ passed"
	case result.Status == Unsupported:
		return "➖ unsupported"
	case result.Status == Failed && result.Standing == Known:
		return "❌ failed (known)"
	case result.Status == Failed:
		return "❌ **failed**"
	}
	return "⚠️ **errored**"
}

// code sets users' text as code, where nothing becomes markup, a link or a mention.
func code(text string) string {
	text = visible(text)
	if text == "" {
		return ""
	}
	if !strings.ContainsAny(text, "`|\\<") {
		return "`" + text + "`"
	}
	// Renderers disagree on how these characters are escaped inside a table.
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "&#%d;", r)
		}
	}
	return "<code>" + out.String() + "</code>"
}
