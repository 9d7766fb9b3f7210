// Package plain applies manifests with the requests that kubectl apply makes.
// It repairs nothing, so what goes wrong for it goes wrong for kubectl.
package plain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade/internal/kinds"
)

// kubectl's field managers.
const (
	Manager           = "kubectl"
	ClientSideManager = "kubectl-client-side-apply"
	annotationManager = "kubectl-last-applied"
)

// Failures are the objects that were not applied, each with its cause.
type Failures map[scenario.Ref]error

func (f Failures) Error() string { return fmt.Sprintf("%d of the objects were not applied", len(f)) }

// Apply applies namespaces and definitions, waits for them, and then applies the
// rest in order. It goes on after a failure, and claims only the failures.
func Apply(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
	finder, err := kinds.NewFinder(request.Config)
	if err != nil {
		return nil, &subject.HarnessError{Err: err}
	}
	a := &applier{ApplyRequest: request, finder: finder, failures: Failures{}}
	var definitions, others []*unstructured.Unstructured
	for _, object := range request.Objects {
		switch kind := kinds.Of(object); {
		case kind != kinds.Namespace && kind != kinds.Definition:
			others = append(others, object)
		case a.try(ctx, object) && kind == kinds.Definition:
			definitions = append(definitions, object)
		}
	}
	for _, definition := range definitions {
		if err := a.awaitServed(ctx, definition); err != nil {
			return nil, &subject.HarnessError{Err: fmt.Errorf("waiting for %s to be served: %w", definition.GetName(), err)}
		}
	}
	for _, object := range others {
		a.try(ctx, object)
	}
	if len(a.failures) > 0 {
		return a.claims, a.failures
	}
	return nil, nil
}

type applier struct {
	subject.ApplyRequest
	finder   *kinds.Finder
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
	resource, served, err := a.finder.Find(object.GroupVersionKind())
	if err != nil {
		return err
	}
	if !served {
		return fmt.Errorf("the server has no kind %s in %s", object.GetKind(), object.GetAPIVersion())
	}
	if resource.Namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), a.Namespace))
	} else {
		object.SetNamespace("")
	}
	w := write{client: a.finder.Client(object, resource), object: object, manager: a.FieldManager, force: a.Force}
	switch {
	case object.GetUID() != "":
		return w.restore(ctx)
	case a.Strategy == scenario.ServerSide:
		return w.serverSide(ctx)
	}
	return w.clientSide(ctx)
}

// awaitServed waits in real time, which is what a real server takes. A definition
// that the server will never serve is left for its objects to fail over.
func (a *applier) awaitServed(ctx context.Context, definition *unstructured.Unstructured) error {
	resource, _, err := a.finder.Find(definition.GroupVersionKind())
	if err != nil {
		return err
	}
	const poll, patience = 5 * time.Millisecond, time.Minute
	return wait.PollUntilContextTimeout(ctx, poll, patience, true, func(ctx context.Context) (bool, error) {
		a.finder.Forget()
		if served, err := a.serves(definition); served || err != nil {
			return true, err
		}
		live, err := a.finder.Client(definition, resource).Get(ctx, definition.GetName(), metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		for _, condition := range kinds.Maps(live.Object, "status", "conditions") {
			if condition["status"] == "False" && (condition["type"] == "NamesAccepted" || condition["reason"] == "InvalidCABundle") {
				return true, nil
			}
		}
		return false, nil
	})
}

// serves says whether discovery shows exactly the versions that a definition serves.
func (a *applier) serves(definition *unstructured.Unstructured) (bool, error) {
	kind := kinds.DefinedBy(definition)
	for _, version := range kinds.Maps(definition.Object, "spec", "versions") {
		name, _ := version["name"].(string)
		_, served, err := a.finder.Find(schema.GroupVersionKind{Group: kind.Group, Version: name, Kind: kind.Kind})
		if err != nil || served != (version["served"] == true) {
			return false, err
		}
	}
	return true, nil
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
