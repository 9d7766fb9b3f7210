// Package plain applies manifests with the requests that kubectl apply makes, or Helm
// under Helm's field manager. It repairs nothing, so what goes wrong for it goes wrong for them.
package plain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/sim/internal/clientside"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// kubectl's field managers.
const (
	Manager           = "kubectl"
	ClientSideManager = "kubectl-client-side-apply"
	annotationManager = "kubectl-last-applied"
)

// Failures are the objects that were not applied, each with its cause.
type Failures map[scenario.Ref]error

// Error leaves out the causes, which may quote a Secret.
func (f Failures) Error() string {
	var kinds []string
	for ref := range f {
		kinds = append(kinds, ref.Kind)
	}
	return fmt.Sprintf("%d of the objects were not applied, of the kinds %s", len(f), content.Set(kinds))
}

// Apply applies namespaces and CRDs, waits for them, and then applies the
// rest in order. It goes on after a failure, and claims only the failures.
func Apply(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
	mapper, err := object.NewMapper(request.Config)
	if err != nil {
		return nil, &subject.HarnessError{Err: err}
	}
	a := &applier{ApplyRequest: request, mapper: mapper, failures: Failures{}}
	var crds, others []*unstructured.Unstructured
	for _, manifest := range request.Objects {
		switch kind := object.KindOf(manifest); {
		case kind != object.NamespaceKind && kind != object.CRDKind:
			others = append(others, manifest)
		case a.try(ctx, manifest) && kind == object.CRDKind:
			crds = append(crds, manifest)
		}
	}
	// One that the server will never serve is left for its objects to fail over.
	for _, crd := range crds {
		if _, err := mapper.AwaitCRD(ctx, crd.GetName()); err != nil {
			return nil, &subject.HarnessError{Err: err}
		}
	}
	for _, manifest := range others {
		a.try(ctx, manifest)
	}
	if len(a.failures) > 0 {
		return a.claims, a.failures
	}
	return nil, nil
}

type applier struct {
	subject.ApplyRequest
	mapper   *object.Mapper
	failures Failures
	claims   []subject.Claim
}

func (a *applier) try(ctx context.Context, object *unstructured.Unstructured) (applied bool) {
	ref := scenario.Manifest{Object: object}.Ref()
	err := cmp.Or(ctx.Err(), checkMetadata(object))
	if err == nil {
		err = a.apply(ctx, object)
	}
	if err != nil {
		a.failures[ref] = err
		a.claims = append(a.claims, subject.Claim{Object: ref, Outcome: scenario.Failed})
	}
	return err == nil
}

// checkMetadata refuses what kubectl refuses as it reads a file, such as an annotation that is a number.
func checkMetadata(object *unstructured.Unstructured) error {
	encoded, err := json.Marshal(object.Object["metadata"])
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, &metav1.ObjectMeta{})
}

func (a *applier) apply(ctx context.Context, object *unstructured.Unstructured) error {
	resource, served := a.mapper.ByKind(object.GroupVersionKind())
	if !served {
		return cmp.Or(a.mapper.Err(), fmt.Errorf("the server has no kind %s in %s", object.GetKind(), object.GetAPIVersion()))
	}
	if resource.Namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), a.Namespace))
	} else {
		object.SetNamespace("")
	}
	w := write{client: a.mapper.Client(resource, object.GetNamespace()), object: object, manager: a.FieldManager, force: a.Force}
	switch {
	case IsExport(object):
		return w.restore(ctx)
	case a.FieldManager == HelmManager:
		return w.asHelm(ctx, a.Strategy)
	case a.Strategy == scenario.ServerSide:
		return w.serverSide(ctx)
	case w.manager == Manager:
		w.manager = ClientSideManager
	}
	return clientside.Apply(ctx, w.client, object, w.manager)
}

// A write applies one object.
type write struct {
	client  dynamic.ResourceInterface
	object  *unstructured.Unstructured
	manager string
	force   bool
}

func strictly(manager string) metav1.PatchOptions {
	return metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict}
}
