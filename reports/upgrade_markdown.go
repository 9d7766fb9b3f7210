package reports

import (
	"html"
	"io"
	"math"
	"slices"
	"strings"
)

// A comment on GitHub holds 65,536 characters. Findings take what they need of that first, then diffs.
const (
	commentBudget = 63_000
	sectionBudget = 9_000
	tableBudget   = 6_000
)

func writeUpgradeMarkdown(w io.Writer, u Upgrade) error {
	var p, table page
	label, reason := u.verdict()
	p.line("## %s\n", joinPresent(": ", "applysim upgrade", label, code(excerpt(u.compared(), 0, 200))))
	p.line("**%s%s.**\n", strings.ToUpper(reason[:1]), reason[1:])
	p.line("%s; %s.", u.counts(), code(u.setting()))
	if flag := u.allowFlag(); flag != "" {
		p.line("\nTo accept this, add %s, or list it in a baseline.", code(flag))
	}
	p.versionsTable(u, tableBudget)
	for _, section := range slices.Backward(u.sections()) {
		var shown strings.Builder
		omitted := 0
		for _, entry := range section.Entries {
			if text := entry.text(); shown.Len()+len(text) <= sectionBudget {
				shown.WriteString(text)
			} else {
				omitted++
			}
		}
		p.line("\n### %s\n\n%s", section.Heading, fencedAs("text", shown.String()))
		p.omitted(omitted)
	}
	table.line("\n<details><summary>Objects that change</summary>\n")
	table.upgradeTable(u, "unchanged", tableBudget)
	table.line("\n</details>")
	p.markdownDiffs(u, commentBudget-table.Len())
	_, err := io.WriteString(w, p.String()+table.String())
	return err
}

func (p *page) markdownDiffs(u Upgrade, limit int) {
	const mostLines = 120
	diffs, omitted := u.shownDiffs(mostLines), 0
	if len(diffs) > 0 {
		p.line("\n### What the server would store")
	}
	for _, diff := range diffs {
		var lines strings.Builder
		for _, line := range diff.Lines {
			lines.WriteString(line.Text + "\n")
		}
		tag := "<details>"
		if diff.Open {
			tag = "<details open>"
		}
		text := "\n" + tag + "<summary><b>" + html.EscapeString(diff.Title) + "</b> <code>" + html.EscapeString(diff.Detail) + "</code></summary>\n\n" +
			fencedAs("diff", lines.String()) + "\n\n</details>\n"
		if p.Len()+len(text) <= limit {
			p.WriteString(text)
		} else {
			omitted++
		}
	}
	p.omitted(omitted)
}

// fencedAs takes whole lines.
func fencedAs(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + text + fence
}

func writeUpgradeTable(w io.Writer, u Upgrade) error {
	var p page
	label, reason := u.verdict()
	p.line("%s: %s.\n", label, reason)
	p.upgradeTable(u, "", math.MaxInt)
	p.versionsTable(u, math.MaxInt)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) versionsTable(u Upgrade, budget int) {
	rows, start := u.sideBySide(), p.Len()
	for i, row := range rows {
		if p.Len()-start > budget {
			p.omitted(len(rows) - i)
			return
		}
		for j, cell := range row {
			row[j] = code(cell)
		}
		if i == 0 {
			p.line("\n%s|%s", tableRow(row...), strings.Repeat("---|", len(row)))
		} else {
			p.WriteString(tableRow(row...))
		}
	}
}

func (p *page) upgradeTable(u Upgrade, except string, budget int) {
	p.WriteString(tableRow("Object", "Outcome", "Class"))
	p.line("|---|---|---|")
	omitted := 0
	for _, change := range u.Changes {
		switch row := tableRow(code(change.Object), code(change.Outcome), code(change.Class)); {
		case change.Outcome == except:
		case len(row) > budget:
			omitted++
		default:
			budget -= len(row)
			p.WriteString(row)
		}
	}
	p.omitted(omitted)
}

func (p *page) omitted(count int) {
	if count > 0 {
		p.line("\n%d more did not fit here. The HTML and JSON reports have them all.", count)
	}
}
