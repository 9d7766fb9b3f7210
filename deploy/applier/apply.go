package applier

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply brings the objects, typed or unstructured, into the cluster. The error
// joins an [*Error] for each failure.
func (a *Applier) Apply(ctx context.Context, objects []client.Object, options Options) (Results, error) {
	return nil, errors.New("not written yet")
}

// ReconcileOptions steer one call of [Applier.Reconcile].
type ReconcileOptions struct {
	Options
}

// Reconcile brings the objects into the cluster as children of owner, which
// must have a UID.
func (a *Applier) Reconcile(ctx context.Context, owner client.Object, objects []client.Object, options ReconcileOptions) (Results, error) {
	return nil, errors.New("not written yet")
}
