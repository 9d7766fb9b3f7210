package replay

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func (s *stage) merge(ctx context.Context, step *scenario.Merge) error {
	request := subject.MergeRequest{
		Recorded: copyOf(step.Recorded), Desired: copyOf(step.Desired), Live: copyOf(step.Live), DetectConflicts: step.DetectConflicts,
	}
	if step.CRD != nil {
		request.CRD = &unstructured.Unstructured{Object: copyOf(step.CRD)}
	} else {
		kind := (&unstructured.Unstructured{Object: step.Desired}).GroupVersionKind()
		request.CRD = s.Scenario.Definition(kind.GroupKind()).DeepCopy()
	}
	running, end := context.WithCancelCause(ctx)
	defer end(errEnded)
	var merged scenario.Content
	word := supervise(running, end, s.options.StepTimeout, func() (err error) {
		merged, err = s.options.Subject.Merger.Merge(request)
		return err
	})
	if answered, err := s.judgeConduct(ctx, word); !answered {
		return err
	}

	var failures []diagnosed
	if word != nil {
		refusal := reports.Refusal{Class: string(scenario.ClassInvalid), Message: word.Error()}
		if conflict, ok := errors.AsType[*subject.MergeConflictError](word); ok {
			refusal.Class, refusal.Fields = string(scenario.ClassConflict), conflict.Fields
		}
		failures, s.current.record.Errors = []diagnosed{{Refusal: refusal}}, []reports.Refusal{refusal}
	}
	s.expectErrors(failures)
	if expected := s.expectation().Result; expected != nil && word == nil {
		for _, found := range content.Exact(expected, merged, fieldmanager.Shape{}) {
			s.report(reports.Mismatch{
				Check: "result", Line: s.lineOf(append([]string{"result"}, found.Keys...)...),
				Path: found.Path, Expected: found.Expected, Actual: found.Actual,
			})
		}
	}

	// Emptying the result shows whether it shares memory with an input.
	empty(merged)
	for _, input := range []struct {
		name          string
		given, became scenario.Content
	}{{"recorded", step.Recorded, request.Recorded}, {"desired", step.Desired, request.Desired}, {"live", step.Live, request.Live}} {
		if changed := content.Exact(input.given, input.became, fieldmanager.Shape{}); len(changed) > 0 {
			s.violate(scenario.MergeSparesInputs, reports.Mismatch{
				Path: changed[0].Path, Expected: input.name + " neither changed nor shared with the result", Actual: "changed or shared",
			})
		}
	}
	return nil
}

func empty(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			delete(value, key)
			empty(field)
		}
	case []any:
		for i, item := range value {
			value[i] = nil
			empty(item)
		}
	}
}
