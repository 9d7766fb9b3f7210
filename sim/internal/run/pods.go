package run

import (
	"context"
	"time"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) pods(ctx context.Context, step scenario.Step) error {
	pods := step.Pods
	of, err := r.followName(ctx, pods.Of)
	if err != nil {
		return err
	}
	r.controllers.SetPods(controllers.Ref(of.ID), controllers.PodBehaviour{
		ReadyAfter: time.Duration(pods.ReadyAfter), Stuck: pods.Stuck, ControllerLag: time.Duration(pods.ControllerLag),
		RunFor: time.Duration(pods.RunFor), ExitCode: pods.ExitCode, TerminateAfter: time.Duration(pods.TerminateAfter),
	})
	return nil
}
