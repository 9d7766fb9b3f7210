package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

func (s *stage) editStep(ctx context.Context, edit scenario.Edit) error {
	if edit.After != 0 {
		return s.editAside(ctx, edit, s.current.Line())
	}
	status, err := s.write(ctx, edit.Target(), edit)
	if err != nil {
		return err
	}
	if status != nil {
		diagnosis, err := s.diagnoseEdit(ctx, edit, *status)
		if err != nil {
			return err
		}
		s.current.record.Errors = []reports.Refusal{diagnosis.Refusal}
		s.expectErrors([]diagnosed{diagnosis})
		return nil
	}
	s.expectErrors(nil)
	return nil
}

// editAside does an edit that happens during another step, and which must succeed.
func (s *stage) editAside(ctx context.Context, edit scenario.Edit, line int) error {
	if after := time.Duration(edit.After); after != 0 {
		edit.After = 0
		s.timeline.plan(after, line, func(ctx context.Context) error { return s.editAside(ctx, edit, line) })
		return nil
	}
	status, err := s.write(ctx, edit.Target(), edit)
	if err != nil {
		return err
	}
	target := s.world.identify(edit.Target())
	if status != nil {
		s.report(reports.Mismatch{Check: "edit", Line: line, Object: target.String(), Expected: "no error", Actual: status.Message})
	}
	if found := s.current.before[target]; !s.current.written[target] && (found == nil || found.GetDeletionTimestamp() == nil) {
		// The subject has yet to touch the object, so this is how it finds it. One that was dying is what it waited on.
		err = s.world.read(ctx, target)
		s.current.before[target] = s.world.objects[target]
	}
	return err
}

// checkAllEditsDone fails a scenario that ends before an edit is due, since it never met that edit.
func (s *stage) checkAllEditsDone() {
	if s.timeline == nil || len(s.current.record.Mismatches) > 0 {
		return
	}
	for _, event := range s.timeline.planned {
		s.report(reports.Mismatch{
			Check: "edit", Line: event.line, Expected: "to happen before the scenario ends",
			Actual: "still " + scenario.Duration(event.at.Sub(s.timeline.Now())).String() + " away",
		})
	}
}

// write does an edit, and returns the server's refusal if there was one.
func (s *stage) write(ctx context.Context, target scenario.Ref, edit scenario.Edit) (*metav1.Status, error) {
	client, known := s.world.resource(s.editor, target)
	if !known {
		return unknownKind(target), s.world.err
	}
	var subresources []string
	if edit.Subresource != "" {
		subresources = []string{edit.Subresource}
	}
	options := metav1.PatchOptions{FieldManager: edit.Manager, FieldValidation: metav1.FieldValidationStrict}
	patch := func(kind types.PatchType, body scenario.Content) error {
		encoded, err := json.Marshal(body)
		if err == nil {
			_, err = client.Patch(ctx, target.Name, kind, encoded, options, subresources...)
		}
		return err
	}
	var err error
	switch {
	case edit.Create != nil:
		_, err = client.Create(ctx, &unstructured.Unstructured{Object: copyOf(edit.Create)},
			metav1.CreateOptions{FieldManager: edit.Manager, FieldValidation: metav1.FieldValidationStrict})
	case edit.Apply != nil:
		options.Force = &edit.Force
		err = patch(types.ApplyYAMLPatchType, edit.Apply)
	case edit.Patch != nil && isBuiltin(target.Group):
		err = patch(types.StrategicMergePatchType, edit.Patch)
	case edit.Patch != nil:
		err = patch(types.MergePatchType, edit.Patch)
	default:
		policy := cmp.Or(metav1.DeletionPropagation(edit.Propagation), metav1.DeletePropagationBackground)
		err = client.Delete(ctx, target.Name, metav1.DeleteOptions{PropagationPolicy: &policy})
	}
	if object := s.world.identify(target); err == nil && object.isDefinition() {
		err = s.world.read(ctx, object)
	}
	return refusalIn(err)
}

// refusalIn tells the server's refusal from a failure to reach it.
func refusalIn(err error) (*metav1.Status, error) {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return &refusal.ErrStatus, nil
	}
	return nil, err
}

func unknownKind(ref scenario.Ref) *metav1.Status {
	return &metav1.Status{
		Code:    http.StatusNotImplemented,
		Message: fmt.Sprintf("the server has no kind %s in %s", ref.Kind, ref.GroupVersion()),
	}
}
