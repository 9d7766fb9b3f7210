package reports

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

// A junitReport has only what the schema of Jenkins' xUnit plugin allows, so a file and a line are in the text of a failure.
type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitTotals
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Note    string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func writeJUnit(w io.Writer, run Run) error {
	report := junitReport{junitTotals: junitTotals{Name: "applysim", Time: junitTime(run.WallSeconds)}}
	l := layOut(run.Results)
	for i, column := range l.Columns {
		suite, seconds := junitSuite{junitTotals: junitTotals{Name: visible(column.label())}}, 0.0
		for _, row := range l.Rows {
			if at := row.Cells[i]; at != noResult {
				suite.Cases = append(suite.Cases, junitCaseOf(run.Results[at]))
				seconds += run.Results[at].WallSeconds
			}
		}
		suite.Time = junitTime(seconds)
		report.add(suite)
	}
	// A reader of this file alone must not see green where the gate did not.
	if verdict := judgeAsMarked(run); verdict.Interrupted || verdict.ExitStatus() != 0 && report.Failures+report.Errors == 0 {
		gate := junitCase{Name: "the run as a whole", Class: "applysim", Time: junitTime(0), Error: &junitProblem{Message: verdict.String()}}
		report.add(junitSuite{junitTotals: junitTotals{Name: "gate", Time: gate.Time}, Cases: []junitCase{gate}})
	}
	encoded, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return err
}

func (r *junitReport) add(suite junitSuite) {
	seen := map[[2]string]int{}
	for i, c := range suite.Cases {
		// GitLab shows only one of the tests that share a name.
		key := [2]string{c.Class, c.Name}
		if seen[key]++; seen[key] > 1 {
			suite.Cases[i].Name = fmt.Sprintf("%s (%d)", c.Name, seen[key])
		}
		if c.Failure == nil && c.Error == nil && c.Skipped != nil {
			suite.Skipped++
		}
		for _, totals := range []*junitTotals{&r.junitTotals, &suite.junitTotals} {
			totals.Tests++
			switch {
			case c.Failure != nil:
				totals.Failures++
			case c.Error != nil:
				totals.Errors++
			}
		}
	}
	r.Suites = append(r.Suites, suite)
}

func junitCaseOf(result Result) junitCase {
	c := junitCase{
		Name:  visible(result.Scenario),
		Class: visible(joinPresent(".", result.Subject, result.Backend, result.Strategy)),
		Time:  junitTime(result.WallSeconds),
	}
	if result.TimeoutUnchecked {
		c.Note = timeoutUnchecked
	}
	cause := firstCause(result)
	problem := &junitProblem{Message: cause, Text: Explain(result)}
	switch {
	case result.Status == Passed:
	case result.Status == Unsupported:
		c.Skipped = &junitProblem{Message: joinPresent(": ", "unsupported", visible(result.Reason))}
	case result.Status == Failed && result.Standing == Known:
		problem.Message = "known failure: " + cause
		c.Skipped = problem
	case result.Status == Failed:
		c.Failure = problem
	default:
		c.Error = problem
	}
	return c
}

// firstCause sums up in one line why a result did not pass.
func firstCause(result Result) string {
	if result.Status == Failed {
		for i, step := range result.Steps {
			for _, m := range step.Mismatches {
				return stepTitle(i, step) + visible(fmt.Sprintf(": %s: expected %s, got %s", mismatchTitle(m),
					excerpt(m.Expected, 0, longestField), excerpt(m.Actual, 0, longestField)))
			}
		}
	}
	reason, _, _ := strings.Cut(result.Reason, "\n")
	return visible(cmp.Or(reason, string(result.Status)))
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }
