package replay

import (
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/record"
)

const seeOutput = "(see the output)"

// showOutput gives a step that failed the end of what its command printed, in place of each copy of that in its messages.
func (m *mask) showOutput(step *reports.Step, made *record.Step, verdict judge.Verdict) {
	if step.Status != reports.Failed || made.Call == nil || made.Call.Ending == "" {
		return
	}
	if verdict.OutputLeaks {
		step.Output = hiddenOutput
		return
	}
	if step.Output = m.Hide(made.Call.Ending); made.Call.Err == nil {
		return
	}
	said := m.Hide(made.Call.Err.Error())
	if lines := strings.Split(said, "\n"); made.Call.Misconduct != "" || said == "" || !strings.HasSuffix(step.Output, lines[len(lines)-1]) {
		return
	}
	for i := range step.Mismatches {
		actual := &step.Mismatches[i].Actual
		if rest, found := strings.CutSuffix(*actual, said); found && (rest == "" || strings.HasSuffix(rest, ": ")) {
			*actual = rest + seeOutput
		}
	}
	for i := range step.Errors {
		if step.Errors[i].Message == said {
			step.Errors[i].Message = seeOutput
		}
	}
	if step.Wait != nil && step.Wait.Reason == said {
		step.Wait.Reason = ""
	}
}
