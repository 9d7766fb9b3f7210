package run

import (
	"context"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) pods(ctx context.Context, step scenario.Step) error {
	of, err := r.followName(ctx, step.Pods.Of)
	if err == nil {
		each := r.find(of.ID)
		each.pods = step.Pods.Behaviour()
		r.controllers.SetPods(controllers.Ref(of.ID), each.pods)
	}
	return err
}
