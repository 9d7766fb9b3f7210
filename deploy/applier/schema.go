package applier

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/applysim/applysim/deploy/internal/kinds"
	"github.com/applysim/applysim/deploy/internal/mapper"
	"github.com/applysim/applysim/deploy/merge"
)

// schema says how the task's kind merges. A custom one is kept for the call
// only, since the next call may change its CRD.
func (t *task) schema(ctx context.Context) (*merge.Schema, error) {
	kind := t.ref.GroupVersionKind
	if schema, builtin := merge.BuiltinSchema(kind); builtin {
		return schema, nil
	}
	if t.schemas[kind] == nil {
		schema, err := t.customSchema(ctx)
		if errors.Is(err, merge.ErrNoSchema) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			schema, err = merge.Schemaless(), nil
		}
		if err != nil {
			return nil, fmt.Errorf("read the schema of %s: %w", kind.GroupKind(), err)
		}
		t.schemas[kind] = schema
	}
	return t.schemas[kind], nil
}

// customSchema tries the CRD first: it is smaller than the OpenAPI
// document, and never lags behind.
func (t *task) customSchema(ctx context.Context) (schema *merge.Schema, err error) {
	if t.ref.GroupKind() == kinds.CRD || !strings.Contains(t.ref.Group, ".") {
		return nil, merge.ErrNoSchema
	}
	resource, err := t.mapping(ctx, t.ref.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	live, err := t.readCRD(ctx, resource)
	switch {
	case live != nil:
		return merge.CRDSchema(live.Object, t.ref.Version)
	case err != nil && !apierrors.IsForbidden(err):
		return nil, err
	case t.config.OpenAPI == nil:
		return nil, merge.ErrNoSchema
	}
	err = t.send(ctx, func(ctx context.Context) (err error) {
		schema, err = merge.OpenAPISchema(ctx, t.config.OpenAPI, t.ref.GroupVersionKind)
		return err
	})
	return schema, err
}

func (t *task) readCRD(ctx context.Context, resource mapper.Resource) (*object, error) {
	return t.find(ctx, Ref{GroupVersionKind: kinds.CRD.WithVersion("v1"), Name: resource.Plural + "." + resource.Group})
}
