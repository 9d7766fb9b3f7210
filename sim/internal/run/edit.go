package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/clientside"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// editor records its writes as the edit's manager's.
func (r *Runner) editor(ctx context.Context, edit scenario.Edit) (dynamic.Interface, error) {
	recorder := journal.New()
	recorder.Intercept = func(ctx context.Context, request journal.Entry, serve func() journal.Entry) {
		if !journal.IsWrite(request.Action) {
			serve()
			return
		}
		r.fail(r.serveWrite(ctx, edit.Manager, request, func() journal.Entry {
			reply := serve()
			if r.step.Call == nil {
				r.step.Warnings = append(r.step.Warnings, reply.Warnings...)
			}
			return reply
		}))
	}
	config := rest.CopyConfig(r.observed)
	if err := r.actAs(ctx, config, edit.As, edit.AsGroups, r.fail); err != nil {
		return nil, err
	}
	config.Wrap(recorder.Wrap)
	return dynamic.NewForConfig(config)
}

func (r *Runner) edit(ctx context.Context, step scenario.Step) error {
	return r.editOrPlan(ctx, record.RefusedEdit{Edit: *step.Edit, Line: step.Line()})
}

// editOrPlan adds the edit to the record if the server refuses it.
func (r *Runner) editOrPlan(ctx context.Context, edit record.RefusedEdit) error {
	if after := time.Duration(edit.After); after != 0 {
		edit.After, edit.Arranged = 0, true
		r.timeline.plan(after, edit.Line, func(ctx context.Context) error { return r.editOrPlan(ctx, edit) })
		return nil
	}
	target, err := r.follow(ctx, edit.Edit.Target(), false)
	if err != nil {
		return err
	}
	refusal, err := r.send(ctx, target, edit.Edit)
	if refusal != nil {
		edit.Target, edit.Refusal = target.record, *refusal
		r.step.Edits = append(r.step.Edits, edit)
	}
	return err
}

// send returns the server's refusal if there was one. A manifest goes to its own version, and anything else to one that is served now.
func (r *Runner) send(ctx context.Context, target *tracked, edit scenario.Edit) (*metav1.Status, error) {
	kind := target.id.GroupKind().WithVersion(target.version)
	resource, served := r.servedVersion(ctx, target, func(schema *fieldmanager.Schema) bool { return content.Fits(edit.Patch, schema.Root()) })
	for _, manifest := range []scenario.Content{edit.Apply, edit.Create} {
		if manifest != nil {
			kind = (&unstructured.Unstructured{Object: manifest}).GroupVersionKind()
			resource, served = r.mapper.ByKind(kind)
		}
	}
	if !served {
		return r.unserved(kind), r.mapper.Err()
	}
	editor, err := r.editor(ctx, edit)
	if err != nil {
		return nil, err
	}
	client := editor.Resource(resource.GroupVersionResource).Namespace(target.id.Namespace)
	options := metav1.PatchOptions{FieldManager: edit.Manager, FieldValidation: metav1.FieldValidationStrict}
	switch name := target.id.Name; {
	case edit.Create != nil:
		_, err = client.Create(ctx, &unstructured.Unstructured{Object: content.Copy(edit.Create)},
			metav1.CreateOptions{FieldManager: edit.Manager, FieldValidation: metav1.FieldValidationStrict})
	case edit.ClientSide:
		manifest := &unstructured.Unstructured{Object: content.Copy(edit.Apply)}
		manifest.SetNamespace(target.id.Namespace)
		if err = clientside.Apply(ctx, client, manifest, edit.Manager); errors.Is(err, clientside.ErrNoPatch) {
			err = apierrors.NewBadRequest(err.Error())
		}
	case edit.Apply != nil:
		options.Force = &edit.Force
		_, err = client.Patch(ctx, name, types.ApplyYAMLPatchType, content.JSONAsYAML(edit.Apply), options, subresources(edit)...)
	case edit.Patch != nil:
		patchType := types.MergePatchType
		if object.IsBuiltin(kind.Group) {
			patchType = types.StrategicMergePatchType
		}
		_, err = client.Patch(ctx, name, patchType, []byte(content.Render(edit.Patch)), options, subresources(edit)...)
	default:
		policy := cmp.Or(metav1.DeletionPropagation(edit.Propagation), metav1.DeletePropagationBackground)
		err = client.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &policy})
	}
	return refusalIn(err)
}

func subresources(edit scenario.Edit) []string {
	if edit.Subresource == "" {
		return nil
	}
	return []string{edit.Subresource}
}
