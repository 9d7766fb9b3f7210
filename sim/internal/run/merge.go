package run

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func (r *Runner) merge(ctx context.Context, step scenario.Step) error {
	merge := step.Merge
	request := subject.MergeRequest{
		Recorded: content.Copy(merge.Recorded), Desired: content.Copy(merge.Desired), Live: content.Copy(merge.Live), DetectConflicts: merge.DetectConflicts,
		CRD: r.scenario.CRD(object.KindOf(&unstructured.Unstructured{Object: merge.Desired})).DeepCopy(),
	}
	if merge.CRD != nil {
		request.CRD = &unstructured.Unstructured{Object: content.Copy(merge.CRD)}
	}
	running, end := context.WithCancelCause(ctx)
	defer end(errEnded)
	var result scenario.Content
	r.step.Call = &record.Call{Err: supervise(running, end, r.options.StepTimeout, func() (err error) {
		result, err = r.options.Subject.Merger.Merge(request)
		return err
	})}
	if err := classifyEnd(ctx, r.step.Call); err != nil || r.step.Call.Misconduct != "" {
		return err
	}
	r.step.Merged = &record.Merge{Recorded: request.Recorded, Desired: request.Desired, Live: request.Live}
	// By way of JSON, since a merger may return Go types that apimachinery cannot copy. What is no JSON is no result.
	_ = kubejson.Unmarshal([]byte(content.Render(result)), &r.step.Merged.Result)
	// Emptying the result shows whether it shares memory with an input.
	empty(result)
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
