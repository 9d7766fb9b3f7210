package explore

import (
	"fmt"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

// A Tally counts the steps that ran on the last backend, before any shrinking. Each is counted under one head.
type Tally struct {
	// Accepted, Refused and Conflicting are the applies and edits. Conflicting ones met
	// another manager's fields, and refused ones failed in any other way.
	Accepted, Refused, Conflicting int
	Waits, Merges                  int
	// Settings are the steps that arm a fault, move the clock, or say how pods and statuses behave.
	Settings int
	// Disturbed counts again the steps in which a fault was injected.
	Disturbed int
}

// Steps is how many steps ran in all.
func (t Tally) Steps() int {
	return t.Accepted + t.Refused + t.Conflicting + t.Waits + t.Merges + t.Settings
}

func (t Tally) String() string {
	return fmt.Sprintf("%d steps: %d accepted, %d refused, %d conflicting, %d waits, %d merges, %d settings; a fault was injected in %d",
		t.Steps(), t.Accepted, t.Refused, t.Conflicting, t.Waits, t.Merges, t.Settings, t.Disturbed)
}

func (t *Tally) add(result reports.Result) {
	for _, step := range result.Steps {
		switch {
		case step.Status != reports.Passed && step.Status != reports.Failed:
			continue
		case step.Verb == "wait":
			t.Waits++
		case step.Verb == "merge":
			t.Merges++
		case step.Verb != "apply" && step.Verb != "edit":
			t.Settings++
		case len(step.Errors) == 0:
			t.Accepted++
		case slices.ContainsFunc(step.Errors, isConflict):
			t.Conflicting++
		default:
			t.Refused++
		}
		if wasDisturbed(step) {
			t.Disturbed++
		}
	}
}

func isConflict(refusal reports.Refusal) bool {
	return refusal.Class == string(scenario.ClassConflict) && len(refusal.Conflicts) > 0
}

func wasDisturbed(step reports.Step) bool {
	return step.EventsHeldBack > 0 || slices.ContainsFunc(step.Requests, func(request reports.Request) bool { return request.Fault != "" })
}
