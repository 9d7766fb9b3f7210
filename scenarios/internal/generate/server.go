package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// A server answers what it would make of manifests of one kind.
type server struct {
	ctx    context.Context
	kind   apischema.Kind
	client dynamic.ResourceInterface
}

// An answer has no objections if the server would store the manifest as it was sent.
type answer struct {
	stored     tree.Object
	objections []objection
}

func (a answer) accepted() bool { return len(a.objections) == 0 }

// drops says whether the server left a field out, as it does with those of features that are off.
func (a answer) drops() bool {
	return slices.ContainsFunc(a.objections, func(each objection) bool { return each.dropped })
}

type objection struct {
	field, message string
	// dropped says that the server took the manifest, and left this field out.
	dropped bool
}

var quotedValue = regexp.MustCompile(`^(\w+ value): (".*?"|\{.*\}|\[.*\]|[^:]*)(: |$)`)

// gist is the same for one complaint about different values.
func (o objection) gist() string {
	return o.field + ": " + quotedValue.ReplaceAllString(o.message, "$1: ")
}

func (a answer) String() string {
	var gists []string
	for _, each := range a.objections {
		gists = append(gists, each.gist())
	}
	return strings.Join(gists, "; ")
}

var dryRun = []string{metav1.DryRunAll}

const fieldManager = "generate"

func (s server) tryCreate(manifest tree.Object) answer {
	options := metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict}
	stored, err := s.client.Create(s.ctx, &unstructured.Unstructured{Object: manifest}, options)
	return answerOf(manifest, stored, err)
}

func (s server) tryApply(manifest tree.Object) answer { return s.apply(manifest, dryRun) }

func (s server) store(manifest tree.Object) (tree.Object, error) {
	given := s.apply(manifest, nil)
	if !given.accepted() {
		return nil, fmt.Errorf("storing %s %s: %s", s.kind.Kind, tree.Get(manifest, namePath), given)
	}
	return given.stored, nil
}

func (s server) apply(manifest tree.Object, dryRun []string) answer {
	sent := &unstructured.Unstructured{Object: manifest}
	stored, err := s.client.Apply(s.ctx, sent.GetName(), sent, metav1.ApplyOptions{DryRun: dryRun, FieldManager: fieldManager})
	return answerOf(manifest, stored, err)
}

func answerOf(manifest tree.Object, stored *unstructured.Unstructured, err error) answer {
	if err == nil {
		return answer{stored.Object, append(unstored(manifest, stored.Object, nil), stamped(manifest, stored.Object, nil)...)}
	}
	var refusal answer
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			refusal.objections = append(refusal.objections, objection{field: cause.Field, message: cause.Message})
		}
	}
	if refusal.accepted() {
		refusal.objections = []objection{{message: err.Error()}}
	}
	return refusal
}

// unstored lists where the server did not keep what was sent. It may add to a mapping, and leave out a zero value.
func unstored(sent, stored any, at tree.Path) []objection {
	_, isList := sent.([]any)
	steps := tree.Steps(sent)
	switch {
	case stored == nil && tree.IsZero(sent):
		return nil
	case stored == nil:
		return []objection{{field: at.String(), message: "not stored", dropped: true}}
	case reflect.TypeOf(sent) != reflect.TypeOf(stored), isList && len(steps) != len(tree.Steps(stored)), isScalar(sent) && sent != stored:
		return []objection{{field: at.String(), message: "stored as something else"}}
	}
	var found []objection
	for _, step := range steps {
		found = append(found, unstored(tree.Get(sent, tree.Path{step}), tree.Get(stored, tree.Path{step}), at.Child(step))...)
	}
	return found
}

// stamped lists the times that the server filled in from its own clock. It does so anew in each apply, so the manifest must give them.
func stamped(sent, stored any, at tree.Path) (found []objection) {
	text, _ := stored.(string)
	if _, err := time.Parse(time.RFC3339, text); err == nil && sent == nil {
		return []objection{{field: at.String(), message: "stamped with the time"}}
	}
	for _, step := range tree.Steps(stored) {
		if step != "metadata" && step != "status" {
			found = append(found, stamped(tree.Get(sent, tree.Path{step}), tree.Get(stored, tree.Path{step}), at.Child(step))...)
		}
	}
	return found
}

func isScalar(value any) bool {
	switch value.(type) {
	case tree.Object, []any:
		return false
	}
	return true
}
