package run

import (
	"context"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// Declare adds manifests to the apply that is under way, for a subject that renders its own,
// as Helm does. The subject calls it, with the context that it was given, before it sends them.
func (r *Runner) Declare(ctx context.Context, manifests []scenario.Manifest) (err error) {
	r.whileRunning(ctx, func() {
		for _, manifest := range manifests {
			if object.KindOf(manifest.Object) == object.CRDKind {
				r.mapper.Define(manifest.Object)
			}
		}
		for _, manifest := range manifests {
			var each *tracked
			if each, err = r.follow(ctx, manifest.Ref(), true); err != nil {
				return
			}
			each.record.Manifest = manifest.Object
		}
	})
	return err
}

// Controllers are the cluster's, or nil if no step has needed one.
func (r *Runner) Controllers() *controllers.Set { return r.controllers }
