package run

import (
	"context"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) pods(ctx context.Context, step scenario.Step) error {
	of, err := r.followName(ctx, step.Pods.Of)
	if err == nil {
		r.controllers.SetPods(controllers.Ref(of.ID), controllers.BehaviourOf(*step.Pods))
	}
	return err
}
