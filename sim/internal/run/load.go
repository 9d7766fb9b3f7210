package run

import (
	"context"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) load(ctx context.Context, step scenario.Step) error {
	of, err := r.followName(ctx, step.Load.Of)
	if err != nil {
		return err
	}
	r.controllers.SetLoad(controllers.Ref(of.ID), step.Load.Replicas)
	return nil
}
