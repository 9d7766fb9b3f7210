package run

import (
	"context"
	"time"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

func (r *Runner) status(ctx context.Context, step scenario.Step) error {
	of, err := r.followName(ctx, step.Status.Of)
	if err != nil {
		return err
	}
	var script []controllers.StatusAt
	for _, moment := range step.Status.Script {
		script = append(script, controllers.StatusAt{
			After: time.Duration(moment.After), Status: content.Copy(moment.Status), Observed: moment.Observed, State: controllers.State(moment.Truth),
		})
	}
	r.controllers.ScriptStatus(controllers.Ref(of.ID), script)
	return nil
}
