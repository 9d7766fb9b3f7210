package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A palette colours text for a terminal, or, when false, leaves it alone.
type palette bool

const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	purple = "35"
	cyan   = "36"
)

func (p palette) paint(colour, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// A page collects lines of text about results.
type page struct {
	strings.Builder
	palette
}

func (p *page) line(format string, arguments ...any) {
	fmt.Fprintf(p, format+"\n", arguments...)
}

const (
	// longestValue bounds an expected or actual value; the JSON report has it whole.
	longestValue = 2000
	longestField = 200
	// mostMismatches is how many are shown for one check of one step.
	mostMismatches = 5
)

// Explain says why a result is not a pass: where, at which step, the first mismatches,
// and the command that repeats it. It has no colour, and is empty for a pass.
func Explain(result Result) string {
	var p page
	p.explain(result)
	return p.String()
}

func (p *page) explain(result Result) {
	if result.Status == Passed {
		return
	}
	p.line("%s %s", p.paint(bold, title(result)), p.paint(colourOf(result), visible(string(result.Status))))
	if result.Reason != "" {
		p.line("  %s", hanging(joinPresent(": ", result.File, result.Reason), "    "))
	}
	for i, step := range result.Steps {
		if step.Status == Failed || step.Status == Errored || len(step.Mismatches) > 0 {
			p.line("  %s %s", p.paint(cyan, position(result.File, step.Line)), stepTitle(i, step))
			shown := firstMismatches(step.Mismatches)
			for _, mismatch := range shown {
				p.mismatch(result.File, cmp.Or(mismatch.Line, step.Line), mismatch)
			}
			if more := len(step.Mismatches) - len(shown); more > 0 {
				p.line("    %s", p.paint(faint, fmt.Sprintf("and %d more, which the JSON and HTML reports list", more)))
			}
			p.answers(step)
		}
	}
	if result.Example != "" {
		p.line("  %s\n    %s", p.paint(faint, "this smaller scenario fails too:"), hanging(strings.TrimSpace(result.Example), "    "))
	}
	if len(result.Repeat) > 0 {
		p.line("  %s %s", p.paint(faint, "repeat:"), shellCommand(result.Repeat))
	}
}

// firstMismatches takes the first few of each check, so that a hundred lost fields hide no other finding.
func firstMismatches(all []Mismatch) (shown []Mismatch) {
	counts := map[string]int{}
	for _, mismatch := range all {
		if counts[mismatch.Check]++; counts[mismatch.Check] <= mostMismatches {
			shown = append(shown, mismatch)
		}
	}
	return shown
}

func (p *page) mismatch(file string, line int, m Mismatch) {
	const indent = "                "
	// Long values are cut so that the first difference stays in view.
	from := max(0, sharedPrefix(m.Expected, m.Actual)-longestValue/2)
	p.line("    %s %s", p.paint(cyan, position(file, line)), visible(mismatchTitle(m)))
	p.line("      expected: %s", p.paint(green, hanging(excerpt(m.Expected, from, longestValue), indent)))
	p.line("      actual:   %s", p.paint(red, hanging(excerpt(m.Actual, from, longestValue), indent)))
}

// answers gives what the server and the waiter said in a step.
func (p *page) answers(step Step) {
	for _, refusal := range step.Errors {
		verb := "refused"
		if refusal.Class == "other" {
			verb = "failed" // It may be a timeout, which nobody refused.
		}
		label := visible(joinPresent(" ", refusal.Object, verb+" ("+refusal.Class+"):"))
		p.line("    %s %s", p.paint(faint, label), hanging(excerpt(refusal.Message, 0, longestValue), "      "))
	}
	if step.Wait != nil {
		p.line("    %s %s", p.paint(faint, "wait:"), hanging(describeWait(*step.Wait), "      "))
	}
	if step.Output != "" {
		p.line("    %s\n      %s", p.paint(faint, "output:"), hanging(ending(step.Output, longestValue), "      "))
	}
}

// ending keeps the last characters of a text.
func ending(text string, most int) string {
	if all := []rune(text); len(all) > most {
		return "…" + string(all[len(all)-most:])
	}
	return text
}

// timeoutUnchecked is said of a result with TimeoutUnchecked.
const timeoutUnchecked = "timeout not checked"

// uncheckedTimeouts is a sentence, or empty.
func uncheckedTimeouts(results []Result) string {
	count := 0
	for _, result := range results {
		if result.TimeoutUnchecked {
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("In %s the subject waited by a clock that applysim cannot see, so its timeout was not checked.", plural(count, "result"))
}

// steps prints every step of a result.
func (p *page) steps(result Result) {
	for i, step := range result.Steps {
		p.line("  %s %s", stepTitle(i, step), p.paint(colourOf(Result{Status: step.Status}), visible(string(step.Status))))
		for _, object := range slices.Sorted(maps.Keys(step.Outcomes)) {
			p.line("    %s %s", visible(object), visible(step.Outcomes[object]))
		}
		p.answers(step)
		for _, change := range step.Changes {
			p.change(change)
		}
	}
}

func (p *page) change(change Change) {
	if len(change.Fields) > 0 {
		p.line("    %s", p.paint(bold, "changes to "+visible(change.Object)))
	}
	for _, field := range change.Fields {
		from := max(0, sharedPrefix(field.Before, field.After)-longestField/2)
		before, after := excerpt(field.Before, from, longestField), excerpt(field.After, from, longestField)
		switch {
		case field.Before == "":
			p.line("      %s", p.paint(green, visible("+ "+field.Path+": "+after)))
		case field.After == "":
			p.line("      %s", p.paint(red, visible("- "+field.Path+": "+before)))
		default:
			p.line("      %s", p.paint(yellow, visible("~ "+field.Path+": "+before+" -> "+after)))
		}
	}
	if len(change.Owners) > 0 {
		p.line("    %s", p.paint(bold, "owners of "+visible(change.Object)))
	}
	for _, field := range change.Owners {
		p.line("      %s %s", p.paint(faint, visible(field.Path)+":"), visible(strings.Join(field.Managers, ", ")))
	}
}

func title(result Result) string {
	if setting := joinPresent(", ", result.Strategy, result.Subject, result.Backend); setting != "" {
		return visible(result.Scenario + " [" + setting + "]")
	}
	return visible(result.Scenario)
}

func stepTitle(index int, step Step) string {
	return visible(joinPresent(": ", fmt.Sprintf("step %d (%s)", index+1, step.Verb), step.Name))
}

func mismatchTitle(m Mismatch) string {
	return joinPresent(": ", m.Check, joinPresent(" ", m.Object, m.Path))
}

func position(file string, line int) string {
	if file == "" {
		return fmt.Sprintf("line %d:", line)
	}
	return fmt.Sprintf("%s:%d:", visible(file), line)
}

func describeWait(wait Wait) string {
	truth := "the actual state was " + wait.Truth
	if wait.TruthSeconds != nil && *wait.TruthSeconds <= wait.Seconds {
		truth += " since " + formatSeconds(*wait.TruthSeconds)
	} else if wait.TruthSeconds != nil {
		truth += " until " + formatSeconds(*wait.TruthSeconds)
	}
	said := fmt.Sprintf("reported %s at %s; %s; graded %s", wait.Verdict, formatSeconds(wait.Seconds), truth, wait.Grade)
	return joinPresent("\n", said, excerpt(wait.Reason, 0, longestValue))
}

// sharedPrefix counts the characters that two texts start with.
func sharedPrefix(a, b string) int {
	count := 0
	for offset, r := range a {
		if offset > len(b) || !strings.HasPrefix(b[offset:], string(r)) {
			break
		}
		count++
	}
	return count
}

func colourOf(result Result) string {
	switch {
	case result.Status == Passed:
		return green
	case result.Status == NotRun:
		return faint
	case result.Status == Unsupported || result.Standing == Known:
		return yellow
	case result.Status == Failed:
		return red
	}
	return purple
}
