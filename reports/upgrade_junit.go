package reports

import (
	"encoding/xml"
	"fmt"
	"io"
)

// writeUpgradeJUnit has a test for each object. A note is a skipped test, or a failed one if the check is strict.
func writeUpgradeJUnit(w io.Writer, u Upgrade) error {
	objects := junitSuite{junitTotals: junitTotals{Name: u.setting(), Time: junitTime(u.WallSeconds)}}
	for _, change := range u.Changes {
		c := junitCase{Name: visible(change.Object), Class: "upgrade", File: visible(change.File), Line: change.Line, Time: junitTime(0)}
		if change.Outcome == outcomeFailed {
			entry := failureEntry(change)
			c.Failure = &junitProblem{Message: joinPresent(": ", entry.Label, entry.Message), Text: entry.text()}
		}
		objects.Cases = append(objects.Cases, c)
	}
	notes := junitSuite{junitTotals: junitTotals{Name: "warnings, and what was not checked", Time: junitTime(0)}}
	add := func(kind NoteKind, entry upgradeEntry) {
		c := junitCase{Name: joinPresent(" ", entry.Object, visible(string(kind))), Class: "upgrade.notes", Time: junitTime(0)}
		if problem := (&junitProblem{Message: entry.Message, Text: entry.text()}); u.forbids(kind) {
			c.Failure = problem
		} else {
			c.Skipped = problem
		}
		notes.Cases = append(notes.Cases, c)
	}
	for _, change := range u.NotInstalled {
		add(NoteNotInstalled, failureEntry(change))
	}
	for _, group := range [][]Note{u.Warnings, u.Unchecked} {
		for _, note := range group {
			add(note.Kind, noteEntry(note))
		}
	}
	report := junitReport{junitTotals: junitTotals{Name: "applysim upgrade", Time: objects.Time}}
	if report.add(objects); len(notes.Cases) > 0 {
		report.add(notes)
	}
	encoded, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	}
	return err
}
