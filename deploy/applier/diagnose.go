package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// diagnose finds out why the server refused an update as invalid, and acts on
// it. Immutable and invalid look alike, so two dry runs tell them apart:
//
//	create refused                      the manifest is invalid
//	replace refused for the same field  the field is immutable
//	otherwise                           merging left something behind
//
// merged returns the object that the refused write would have stored.
func (t *task) diagnose(ctx context.Context, live *object, refusal error, merged func() (*object, error)) (*object, error) {
	if isSettled(refusal) || isTooLarge(refusal) {
		return nil, refusal
	}
	// A create may be forbidden, by a quota for one, and still leave the diagnosis open.
	createErr := t.probeCreate(ctx, live)
	if createErr != nil && !apierrors.IsForbidden(createErr) {
		return nil, createErr
	}
	replacement, err := t.replacement(live)
	if err != nil {
		return nil, err
	}
	_, replaceErr := t.update(ctx, live, replacement, probe)
	if apierrors.IsForbidden(replaceErr) {
		return nil, refusal
	}
	if replaceErr != nil && !apierrors.IsInvalid(replaceErr) {
		return nil, replaceErr
	}
	fixed := faultyFields(replaceErr)

	if len(among(faultyFields(refusal), fixed)) == 0 {
		next, err := merged()
		if err != nil {
			return nil, err
		}
		after, err := t.repair(ctx, live, next, fixed)
		if errors.Is(err, errNoRepair) {
			return nil, refusal
		}
		// Validation goes in phases, so a leftover can hide an immutable field.
		if len(among(faultyFields(err), fixed)) == 0 {
			return after, err
		}
		refusal = err
	}
	if mayNotCreate(createErr) {
		return nil, &verdict{class: ClassOther, error: fmt.Errorf("%w; only a dry-run create tells invalid from immutable: %w", refusal, createErr)}
	}
	return t.onImmutable(ctx, live, &verdict{class: ClassImmutable, fields: among(faultyFields(refusal), fixed), error: refusal}, createErr)
}

func among(fields, others []string) []string {
	return slices.DeleteFunc(fields, func(field string) bool { return !slices.Contains(others, field) })
}

// probeCreate asks whether the manifest could be created if the name were free.
// The server validates before it looks for the name.
func (t *task) probeCreate(ctx context.Context, live *object) error {
	body := t.fresh()
	if live != nil && t.ref.GroupKind() == kinds.Service {
		dropHeldNodePorts(body, live)
	}
	if _, err := t.create(ctx, body, probe); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// onImmutable recreates the object if that is asked for and safe.
func (t *task) onImmutable(ctx context.Context, live *object, immutable *verdict, createErr error) (*object, error) {
	if !t.options.RecreateImmutable && t.strategy != ForceReplace {
		return nil, immutable
	}
	obstacle := t.checkRecreate(ctx, live)
	switch {
	case obstacle != nil:
	case live.GetUID() != t.deletable:
		obstacle = fmt.Errorf("it was created during this call, so %w", ErrNotOurs)
	case createErr != nil:
		obstacle = fmt.Errorf("the server would not create it again: %w", createErr)
	default:
		return t.recreate(ctx, live)
	}
	immutable.error = fmt.Errorf("%w; not recreated: %w", immutable.error, obstacle)
	return nil, immutable
}
