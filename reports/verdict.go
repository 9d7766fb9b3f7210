package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Verdict is the gate's decision on a run. The zero Verdict is that on an empty
// run, and does not pass.
type Verdict struct {
	// Passed counts the passes. Known failures are not among them.
	Passed int
	// Failures are those that the baseline does not list.
	Failures []Result
	// Unsupported are the required scenarios of that status that the baseline does not list.
	Unsupported []Result
	// Errors are faults of the harness.
	Errors []Result
	// Known are tolerated, and Fixed are passes that the baseline still lists.
	Known, Fixed []Result
	// Unseen are tolerated too: required scenarios that are unsupported, and newer than the baseline.
	Unseen []Result
	// Passless names the subjects that passed nothing.
	Passless    []string
	Interrupted bool
}

// Judge decides whether a run passes the gate. The baseline may be nil.
func Judge(run Run, baseline *Baseline) Verdict {
	return judgeAsMarked(baseline.MarkAll(run))
}

func judgeAsMarked(run Run) Verdict {
	verdict := Verdict{Interrupted: run.Interrupted}
	passedAny := map[string]bool{}
	for _, result := range run.Results {
		passedAny[result.Subject] = passedAny[result.Subject] || result.Status == Passed
		switch {
		case result.Status == Passed:
			verdict.Passed++
			if result.Standing == Fixed {
				verdict.Fixed = append(verdict.Fixed, result)
			}
		case result.Status != Failed && result.Status != Unsupported:
			verdict.Errors = append(verdict.Errors, result)
		case result.Standing == Known:
			verdict.Known = append(verdict.Known, result)
		case result.Standing == Unseen && result.Status == Unsupported:
			verdict.Unseen = append(verdict.Unseen, result)
		case result.Status == Failed:
			verdict.Failures = append(verdict.Failures, result)
		case result.isOwed():
			verdict.Unsupported = append(verdict.Unsupported, result)
		}
	}
	maps.DeleteFunc(passedAny, func(_ string, passed bool) bool { return passed })
	verdict.Passless = slices.Sorted(maps.Keys(passedAny))
	return verdict
}

// ExitStatus is 0 if the gate is passed, 1 if it is not, and 2 if the run cannot
// say, because it was interrupted or the harness had a fault.
func (v Verdict) ExitStatus() int {
	switch {
	case v.Interrupted || len(v.Errors) > 0:
		return 2
	case v.Passed == 0 || len(v.Failures)+len(v.Unsupported)+len(v.Passless) > 0:
		return 1
	}
	return 0
}

// String gives the decision and its reasons in one line.
func (v Verdict) String() string {
	return joinPresent(": ", v.label(), strings.Join(v.reasons(), "; "))
}

func (v Verdict) label() string {
	return []string{"PASS", "FAIL", "INCOMPLETE"}[v.ExitStatus()]
}

func (v Verdict) reasons() []string {
	var reasons []string
	add := func(count int, format, noun string) {
		if count > 0 {
			reasons = append(reasons, fmt.Sprintf(format, plural(count, noun)))
		}
	}
	if v.Interrupted {
		reasons = append(reasons, "the run was interrupted")
	}
	add(len(v.Errors), "%s of the harness", "fault")
	if len(v.Known)+len(v.Fixed) > 0 {
		add(len(v.Failures), "%s", "new failure")
	} else {
		add(len(v.Failures), "%s", "failure")
	}
	add(len(v.Unsupported), "%s unsupported", "required scenario")
	if v.Passed == 0 {
		reasons = append(reasons, "nothing passed")
	} else {
		add(len(v.Passless), "%s passed nothing", "subject")
	}
	add(len(v.Known), "%s tolerated", "known shortcoming")
	add(len(v.Unseen), "%s unsupported, and new to the baseline", "required scenario")
	add(len(v.Fixed), "%s fixed", "known shortcoming")
	return reasons
}
