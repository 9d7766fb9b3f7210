package reports

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
)

const (
	// mostChanges keeps a changed pod template from filling a page; the JSON report has them all.
	mostChanges  = 6
	longestShown = 100
	// longestPair is the most that an old and a new value take on one line.
	longestPair = 50
)

// An upgradeEntry is one failure or note, as every format for people shows it. Its text is visible.
type upgradeEntry struct {
	Object, Label, Place, Message, Remedy string
	Changes                               []shownChange
	More                                  int
}

type shownChange struct{ Path, Before, After, Manager string }

type upgradeSection struct {
	Heading, Tone string
	Entries       []upgradeEntry
	colour        string
}

func (u Upgrade) sections() []upgradeSection {
	var sections []upgradeSection
	add := func(heading, tone, colour string, changes []UpgradeChange, notes []Note) {
		section := upgradeSection{Heading: heading, Tone: tone, colour: colour}
		for _, change := range changes {
			section.Entries = append(section.Entries, failureEntry(change))
		}
		for _, note := range notes {
			section.Entries = append(section.Entries, noteEntry(note))
		}
		if len(section.Entries) > 0 {
			sections = append(sections, section)
		}
	}
	add("Warnings", "unsupported", yellow, nil, u.Warnings)
	add("Not installed from OLD, so no change to them was checked", "errored", purple, u.NotInstalled, nil)
	add("Not checked", "errored", purple, nil, u.Unchecked)
	add("Failures", "failed", red, u.failures(), nil)
	return sections
}

func failureEntry(change UpgradeChange) upgradeEntry {
	entry := upgradeEntry{Object: visible(change.Object), Label: visible(change.Class), Message: visible(change.Message), Remedy: visible(change.Remedy)}
	if change.File != "" {
		entry.Place = strings.TrimSuffix(position(change.File, change.Line), ":")
	}
	entry.addChanges(change.Changed, change.Conflicts)
	return entry
}

func noteEntry(note Note) upgradeEntry {
	entry := upgradeEntry{Object: visible(note.Object), Label: visible(string(note.Kind)), Message: visible(note.Message)}
	entry.addChanges(note.Changed, nil)
	return entry
}

func (e *upgradeEntry) addChanges(changes []FieldChange, conflicts []Conflict) {
	e.More = max(0, len(changes)-mostChanges)
	for _, change := range changes[:len(changes)-e.More] {
		var managers []string
		for _, conflict := range conflicts {
			if conflict.Field == change.Path {
				managers = append(managers, conflict.Manager)
			}
		}
		// Long values are cut to where they part.
		before, after, from := []rune(change.Before), []rune(change.After), 0
		for from < min(len(before), len(after)) && before[from] == after[from] {
			from++
		}
		shown := func(value string) string {
			return visible(cmp.Or(excerpt(value, from-longestShown/2, longestShown), "(absent)"))
		}
		e.Changes = append(e.Changes, shownChange{visible(change.Path), shown(change.Before), shown(change.After), visible(strings.Join(managers, " and "))})
	}
}

func (p *page) upgradeEntry(entry upgradeEntry, colour string) {
	p.line("%s", joinPresent("  ", p.paint(bold, entry.Object), p.paint(colour, entry.Label), p.paint(faint, entry.Place)))
	if entry.Message != "" {
		p.line("  %s", entry.Message)
	}
	for _, change := range entry.Changes {
		field := joinPresent(", held by ", p.paint(cyan, change.Path), change.Manager)
		if len(change.Before)+len(change.After) <= longestPair {
			p.line("  %s: %s -> %s", field, change.Before, change.After)
		} else {
			p.line("  %s:\n    - %s\n    + %s", field, change.Before, change.After)
		}
	}
	if entry.More > 0 {
		p.line("  and %d more", entry.More)
	}
	if entry.Remedy != "" {
		p.line("  Remedy: %s", entry.Remedy)
	}
}

func (e upgradeEntry) text() string {
	var p page
	p.upgradeEntry(e, "")
	return p.String()
}

// Upgrade prints an upgrade, with the failures last, where the eye lands.
// Unchanged objects are only counted, unless the Terminal is verbose.
func (t *Terminal) Upgrade(u Upgrade) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	p := page{palette: t.colours}
	colours := map[string]string{"created": green, "configured": cyan, "unchanged": faint, "removed": yellow, outcomeFailed: red}
	for _, change := range u.Changes {
		if change.Outcome != "unchanged" || t.options.Verbose {
			p.line("%s %s", p.paint(colours[change.Outcome], fmt.Sprintf("%-10s", visible(change.Outcome))), visible(change.Object))
		}
	}
	gap := func() {
		if p.Len() > 0 {
			p.line("")
		}
	}
	for _, section := range u.sections() {
		gap()
		p.line("%s", p.paint(bold+";"+section.colour, section.Heading+":"))
		for _, entry := range section.Entries {
			p.upgradeEntry(entry, section.colour)
		}
	}
	gap()
	word, reason := u.verdict()
	p.line("%s; %s", u.counts(), u.setting())
	p.line("%s", p.paint(bold+";"+map[string]string{"PASS": green, "FAIL": red, "INCOMPLETE": yellow}[word], word+": "+reason))
	t.print(p.String(), false)
}

func writeUpgradeMarkdown(w io.Writer, u Upgrade) error {
	// Four sections and the table share GitHub's limit on a comment.
	const budget = 12_000
	var p page
	word, reason := u.verdict()
	p.line("## applysim upgrade: %s: %s\n", word, reason)
	p.line("%s; %s.", u.counts(), code(u.setting()))
	for _, section := range failuresFirst(u.sections()) {
		var shown strings.Builder
		omitted := 0
		for _, entry := range section.Entries {
			if text := entry.text(); shown.Len()+len(text) <= budget {
				shown.WriteString(text)
			} else {
				omitted++
			}
		}
		fence := "```"
		for strings.Contains(shown.String(), fence) {
			fence += "`"
		}
		p.line("\n### %s\n\n%stext\n%s%s", section.Heading, fence, shown.String(), fence)
		p.omitted(omitted)
	}
	p.line("\n<details><summary>Objects that change</summary>\n")
	p.upgradeTable(u, "unchanged", budget)
	p.line("\n</details>")
	_, err := io.WriteString(w, p.String())
	return err
}

func failuresFirst(sections []upgradeSection) []upgradeSection {
	if last := len(sections) - 1; last > 0 && sections[last].colour == red {
		return append([]upgradeSection{sections[last]}, sections[:last]...)
	}
	return sections
}

func writeUpgradeTable(w io.Writer, u Upgrade) error {
	var p page
	word, reason := u.verdict()
	p.line("%s: %s.\n", word, reason)
	p.upgradeTable(u, "", math.MaxInt)
	_, err := io.WriteString(w, p.String())
	return err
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
