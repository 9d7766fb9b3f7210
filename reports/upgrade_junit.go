package reports

import (
	"encoding/xml"
	"fmt"
	"io"
)

// writeUpgradeJUnit has a test for each object. A finding is a failed test if it fails the check, and otherwise a skipped one.
func writeUpgradeJUnit(w io.Writer, u Upgrade) error {
	objects := junitSuite{junitTotals: junitTotals{Name: u.setting(), Time: junitTime(u.WallSeconds)}}
	for _, change := range u.Changes {
		c := junitCase{Name: visible(change.Object), Class: "upgrade", Time: junitTime(0)}
		if change.Unchecked {
			c.Skipped = &junitProblem{Message: visible(change.Message)}
		}
		objects.Cases = append(objects.Cases, c)
	}
	notes := junitSuite{junitTotals: junitTotals{Name: "warnings, and what was not checked", Time: junitTime(0)}}
	for _, each := range u.findings() {
		var c *junitCase
		problem := &junitProblem{Message: each.entry.Message, Text: each.entry.text()}
		if each.change != nil {
			c, problem.Message = &objects.Cases[*each.change], joinPresent(": ", each.entry.Label, each.entry.Message)
		} else {
			notes.Cases = append(notes.Cases, junitCase{Name: joinPresent(" ", each.entry.Object, visible(string(each.kind))), Class: "upgrade.notes", Time: junitTime(0)})
			c = &notes.Cases[len(notes.Cases)-1]
		}
		if u.blocks(each) {
			c.Failure = problem
		} else {
			c.Skipped = problem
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
