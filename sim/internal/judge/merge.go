package judge

import (
	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

func (s *step) expectResult() {
	if s.expect.Result == nil || s.failed() {
		return
	}
	for _, found := range content.Exact(s.expect.Result, s.Merged.Result, fieldmanager.Shape{}) {
		s.report(reports.Mismatch{
			Line: s.lineOf(append([]string{"result"}, found.Keys...)...), Path: found.Path.String(), Expected: found.Expected, Actual: found.Actual,
		})
	}
}

func (s *step) mergeSparesInputs() {
	for _, input := range []struct {
		name          string
		given, became scenario.Content
	}{{"recorded", s.Merge.Recorded, s.Merged.Recorded}, {"desired", s.Merge.Desired, s.Merged.Desired}, {"live", s.Merge.Live, s.Merged.Live}} {
		if changed := content.Exact(input.given, input.became, fieldmanager.Shape{}); len(changed) > 0 {
			s.report(reports.Mismatch{Path: changed[0].Path.String(), Expected: input.name + " neither changed nor shared with the result", Actual: "changed or shared"})
		}
	}
}
