package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// A scope is the objects of one kind that have its namespace and its name. Either may be empty, for any.
type scope struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func (r *Runner) scopeOf(selection scenario.Selection) scope {
	kind, _ := r.scenario.Kind(selection.Kind)
	if selection.Namespace == scenario.AllNamespaces {
		return scope{kind: kind}
	}
	return scope{kind: kind, namespace: r.identify(scenario.Ref{GroupVersionKind: kind, Namespace: selection.Namespace}).Namespace}
}

func (s scope) holds(id object.ID) bool {
	return id.GroupKind() == s.kind.GroupKind() && cmp.Or(s.namespace, id.Namespace) == id.Namespace && cmp.Or(s.name, id.Name) == id.Name
}

// read finds nothing of a kind that is not served.
func (s scope) read(ctx context.Context, mapper *object.Mapper) ([]unstructured.Unstructured, error) {
	resource, served := mapper.Served(s.kind.GroupKind(), s.kind.Version)
	if !served {
		return nil, mapper.Err()
	}
	var options metav1.ListOptions
	if s.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, s.name).String()
	}
	list, err := mapper.Client(resource, s.namespace).List(ctx, options)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	return list.Items, nil
}

// recordSelected lists all that the step's selections choose from, with what is not modelled of it.
func (r *Runner) recordSelected(ctx context.Context) error {
	expect := cmp.Or(r.step.Expect, &scenario.Expect{})
	r.step.Listed, r.step.ListedGaps = map[object.ID]record.State{}, map[schema.GroupKind][]*controllers.Gap{}
	for _, selection := range slices.Concat(expect.Selected, cmp.Or(expect.Always, &scenario.Always{}).Selected) {
		in := r.scopeOf(selection)
		found, err := in.read(ctx, r.mapper)
		if err != nil {
			return err
		}
		ids := []object.ID{{Group: in.kind.Group, Kind: in.kind.Kind, Namespace: in.namespace}}
		for i := range found {
			ids = append(ids, object.IDOf(&found[i]))
			r.step.Listed[ids[i+1]] = r.stateOf(ctx, &found[i])
		}
		for _, id := range ids {
			gaps, err := r.controllers.Gaps(ctx, controllers.Ref(id))
			if err != nil {
				return err
			}
			r.step.ListedGaps[id.GroupKind()] = append(r.step.ListedGaps[id.GroupKind()], gaps...)
		}
	}
	return nil
}

func (t *tracker) stateOf(ctx context.Context, live *unstructured.Unstructured) record.State {
	if live == nil {
		return record.State{}
	}
	schema, _ := t.schemaOf(ctx, live.GroupVersionKind())
	return record.State{Live: live, Schema: schema}
}
