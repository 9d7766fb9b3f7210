package run

import (
	"context"
	"time"

	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) advance(ctx context.Context, step scenario.Step) error {
	if r.hasManager() {
		return r.operate(ctx, time.Duration(*step.Advance))
	}
	return r.timeline.advance(ctx, time.Duration(*step.Advance))
}
