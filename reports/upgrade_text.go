package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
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
	onlyOn                                []string
}

type shownChange struct{ Path, Before, After, Manager string }

type upgradeSection struct {
	Heading, Tone string
	Entries       []upgradeEntry
	colour        string
}

// sections go from the least grave to the most.
func (u Upgrade) sections() []upgradeSection {
	sections := []upgradeSection{
		{Heading: "Tolerated by the baseline", Tone: "not-run", colour: faint},
		{Heading: "Warnings", Tone: "unsupported", colour: yellow},
		{Heading: "Not installed from OLD, so no change to them was checked", Tone: "errored", colour: purple},
		{Heading: "Not checked", Tone: "errored", colour: purple},
		{Heading: "Failures", Tone: "failed", colour: red},
	}
	tolerated, warnings, notInstalled, unchecked, failures := &sections[0], &sections[1], &sections[2], &sections[3], &sections[4]
	var relabelled []string
	for _, each := range u.findings() {
		into := warnings
		switch {
		case each.known:
			into = tolerated
		case each.versionOnly:
			relabelled = append(relabelled, each.entry.Object)
			continue
		case each.kind == NoteNotInstalled:
			into = notInstalled
		case each.severity == gap:
			into = unchecked
		case each.severity >= harm && u.blocks(each):
			into = failures
		}
		into.Entries = append(into.Entries, each.entry)
	}
	if len(relabelled) > 0 {
		warnings.Entries = append(warnings.Entries, upgradeEntry{
			Object: plural(len(relabelled), "workload"), Label: string(NoteRestart),
			Message: "only a version label changes in the pods of " + strings.Join(relabelled, ", "),
		})
	}
	return slices.DeleteFunc(sections, func(section upgradeSection) bool { return len(section.Entries) == 0 })
}

// sourceOf is where a manifest was written: its template, and its place in the rendered file.
func sourceOf(template, file string, line int) string {
	switch {
	case file == "":
		return visible(template)
	case line > 0:
		file = fmt.Sprintf("%s:%d", file, line)
	}
	if template != "" {
		file = template + " (" + file + ")"
	}
	return visible(file)
}

func failureEntry(change UpgradeChange) upgradeEntry {
	entry := upgradeEntry{
		Object: visible(change.Object), Label: visible(change.Class), Place: sourceOf(change.Template, change.File, change.Line),
		Message: visible(change.Message), Remedy: visible(change.Remedy),
	}
	entry.addChanges(change.Changed, change.Conflicts)
	entry.addVersions(change.OnlyOn)
	return entry
}

func noteEntry(note Note) upgradeEntry {
	entry := upgradeEntry{
		Object: visible(note.Object), Label: visible(string(note.Kind)), Place: sourceOf(note.Template, note.File, note.Line),
		Message: visible(note.Message), Remedy: visible(note.Remedy),
	}
	entry.addVersions(note.OnlyOn)
	// What causes a restart is in the object's diff.
	if note.Kind != NoteRestart {
		entry.addChanges(note.Changed, nil)
	}
	return entry
}

func (e *upgradeEntry) addVersions(onlyOn []string) {
	e.Label, e.onlyOn = joinPresent(" on ", e.Label, visible(strings.Join(onlyOn, ", "))), onlyOn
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
// Unless the Terminal is verbose, unchanged objects are only counted and a long diff is cut.
func (t *Terminal) Upgrade(u Upgrade) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	p := page{palette: t.colours}
	diffs, mostLines := u.diffs(), 30
	if t.options.Verbose {
		mostLines = math.MaxInt
	}
	colours := map[string]string{"created": green, "configured": cyan, "unchanged": faint, "removed": yellow, outcomeFailed: red}
	for i, change := range u.Changes {
		if change.Outcome != "unchanged" || t.options.Verbose {
			p.line("%s %s", p.paint(colours[change.Outcome], fmt.Sprintf("%-10s", visible(change.Outcome))), visible(change.Object))
		}
		if change.Outcome != "created" || t.options.Verbose {
			p.diff(diffLines(diffs.own[i], mostLines))
		}
	}
	gap := func() {
		if p.Len() > 0 {
			p.line("")
		}
	}
	for _, shared := range diffs.shared {
		gap()
		p.line("%s", p.paint(bold, shared.heading()+":"))
		p.diff(diffLines(shared.hunks, mostLines))
	}
	for _, section := range u.sections() {
		gap()
		p.line("%s", p.paint(bold+";"+section.colour, section.Heading+":"))
		for _, entry := range section.Entries {
			p.upgradeEntry(entry, section.colour)
		}
	}
	gap()
	if rows := u.sideBySide(); len(rows) > 0 {
		columns := tabwriter.NewWriter(&p, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			fmt.Fprintln(columns, strings.Join(row, "\t"))
		}
		_ = columns.Flush() // A page takes all that it is given.
		gap()
	}
	if flag := u.allowFlag(); flag != "" {
		p.line("To accept this, add %s, or list it in a baseline with --save-baseline FILE.", flag)
	}
	label, reason := u.verdict()
	p.line("%s", joinPresent(": ", visible(u.compared()), u.counts()+"; "+u.setting()))
	p.line("%s", p.paint(bold+";"+cmp.Or(map[string]string{"PASS": green, "FAIL": red}[label], yellow), label+": "+reason))
	t.print(p.String(), false)
}

func (p *page) diff(lines []diffLine) {
	for _, line := range lines {
		if colour := map[string]string{"added": green, "removed": red, "place": faint}[line.Role]; colour != "" {
			line.Text = p.paint(colour, line.Text)
		}
		p.line("  %s", line.Text)
	}
}
