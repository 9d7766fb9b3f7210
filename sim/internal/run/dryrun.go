package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
)

// dryRun has the server try an object, out of the subject's sight.
func (r *Runner) dryRun(ctx context.Context, question record.DryRun) (record.Answer, error) {
	sent := &unstructured.Unstructured{}
	if err := sent.UnmarshalJSON([]byte(question.Body)); err != nil {
		return record.Answer{}, err
	}
	resource, served := r.mapper.ByKind(sent.GroupVersionKind())
	if !served {
		return record.Answer{Refusal: r.unserved(sent.GroupVersionKind())}, r.mapper.Err()
	}
	sent.SetNamespace(question.Object.Namespace)
	client, dryRun, manager := r.mapper.Client(resource, question.Object.Namespace), []string{metav1.DryRunAll}, r.options.Subject.Manager()
	var stored *unstructured.Unstructured
	var err error
	switch question.Verb {
	case record.CreateAnother:
		sent.SetName("applysim-probe")
		fallthrough
	case record.Create:
		stored, err = client.Create(ctx, sent, metav1.CreateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	case record.Replace:
		if live, _ := r.get(ctx, question.Object, resource.Version); live != nil {
			sent.SetResourceVersion(live.GetResourceVersion())
		}
		stored, err = client.Update(ctx, sent, metav1.UpdateOptions{DryRun: dryRun, FieldManager: manager})
	default:
		stored, err = client.Patch(ctx, sent.GetName(), types.ApplyYAMLPatchType, content.JSONAsYAML(sent.Object),
			metav1.PatchOptions{DryRun: dryRun, FieldManager: manager, Force: new(question.Verb == record.ForceApply)})
	}
	refusal, err := refusalIn(err)
	return record.Answer{Stored: r.fields.share(stored), Refusal: refusal}, err
}

// refusalIn tells the server's refusal from a failure to reach it.
func refusalIn(err error) (*metav1.Status, error) {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return &refusal.ErrStatus, nil
	}
	return nil, err
}

// unserved is the refusal of a kind that the server lacks. One that the scenario defines has a URL, which is not found.
func (t *tracker) unserved(kind schema.GroupVersionKind) *metav1.Status {
	status := &metav1.Status{Code: http.StatusNotImplemented, Message: fmt.Sprintf("the server has no kind %s in %s", kind.Kind, kind.GroupVersion())}
	if _, defined := t.mapper.Known(kind); defined && !object.IsBuiltin(kind.Group) {
		status.Code = http.StatusNotFound
	}
	return status
}
