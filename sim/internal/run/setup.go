package run

import (
	"context"

	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) setup(ctx context.Context, step scenario.Step) error {
	for _, edit := range step.Edits() {
		if err := r.editOrPlan(ctx, record.RefusedEdit{Edit: edit, Arranged: true, Line: step.Line()}); err != nil {
			return err
		}
		// The next object may need what the controllers make of this one, such as a namespace's default account.
		if err := r.timeline.advance(ctx, 0); err != nil {
			return err
		}
	}
	return nil
}
