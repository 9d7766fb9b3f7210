package applier

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/applysim/applysim/deploy/internal/crd"
)

// schemaLag is how long a server may go on validating by a CRD's old schema.
const schemaLag = time.Second

// awaitCRDs waits for all under one deadline, and then reports each.
func (c *call) awaitCRDs(ctx context.Context, crds []*task) {
	deadline := c.config.Clock.Now().Add(c.options.ServeTimeout)
	for _, t := range crds {
		if t.result.Live != nil && !c.options.DryRun {
			if err := t.awaitServed(ctx, deadline); err != nil {
				t.fail(fmt.Errorf("stored, but %w", err))
			}
		}
		c.report(t)
	}
}

func (t *task) awaitServed(ctx context.Context, deadline time.Time) error {
	first := true
	served, err := t.poll(ctx, deadline, whileServing, func() (bool, error) {
		if !first {
			live, err := t.get(ctx)
			if live == nil {
				return false, err
			}
			t.result.Live = live
		}
		served, err := t.isServed(ctx, t.result.Live)
		if first && !served {
			t.progress("waiting until it is served")
		}
		first = false
		return served, err
	})
	if !served && err == nil {
		return fmt.Errorf("not served after %s", t.options.ServeTimeout)
	}
	return err
}

// isServed also asks discovery, which follows the CRD's status by a moment.
func (t *task) isServed(ctx context.Context, live *object) (bool, error) {
	if established, err := crd.Established(live, t.result.Outcome == Configured); !established {
		return false, err
	}
	for _, kind := range crd.Served(live) {
		if _, err := t.mapping(ctx, kind); meta.IsNoMatchError(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// convergeOnNewSchema is for an object whose CRD this call has changed.
// Nothing shows when the server has caught up, so a refusal is believed only if it lasts.
func (t *task) convergeOnNewSchema(ctx context.Context) error {
	var err error
	isDoubtful := func() bool { return err != nil && failure(t.ref, err).Class == ClassInvalid }
	if t.options.DryRun {
		if err = t.converge(ctx); err == nil || isDoubtful() {
			t.result.Unverified = true
			t.warn("the server checked it against the stored CustomResourceDefinition, not the new one")
		}
		return err
	}
	_, interrupted := t.poll(ctx, t.config.Clock.Now().Add(schemaLag), whileServing, func() (bool, error) {
		err = t.converge(ctx)
		return !isDoubtful() || t.deleted, nil
	})
	if interrupted != nil {
		return interrupted
	}
	return err
}
