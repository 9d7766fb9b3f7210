package run

import (
	"context"
	"time"

	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) advance(ctx context.Context, step scenario.Step) error {
	return r.timeline.advance(ctx, time.Duration(*step.Advance))
}
