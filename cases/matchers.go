package cases

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/fieldmanager"
)

// HaveOwners matches an object, typed or unstructured, in which exactly these
// managers own the path and what is below it. A wildcard is an error, and so is
// a misspelt field of a built-in kind.
func HaveOwners(path string, managers ...string) types.GomegaMatcher {
	want := slices.Compact(slices.Sorted(slices.Values(managers)))
	return &matcher[runtime.Object]{
		expectation: fmt.Sprintf("have %s owned by %q", path, want),
		check: func(actual runtime.Object) (bool, string, error) {
			object, err := asUnstructured(actual)
			if err != nil {
				return false, "", err
			}
			kind, err := fieldmanager.SchemaFor(object.GroupVersionKind())
			if err != nil {
				kind = fieldmanager.Schemaless(object.GroupVersionKind())
			}
			parsed, err := kind.ParsePath(path)
			if err == nil {
				_, err = kind.Trace(parsed, object.Object)
			}
			if err != nil {
				return false, "", err
			}
			if len(object.GetManagedFields()) == 0 {
				return false, "", errors.New("the object has no managed fields; caches and kubectl may strip them")
			}
			owners, err := fieldmanager.Owners(object, parsed)
			return slices.Equal(owners, want), fmt.Sprintf("%s, in which it is owned by %q,", nameOf(object), owners), err
		},
	}
}

// ConflictOn matches an error from a server or from the fake field manager
// that lists this conflict, perhaps among others.
func ConflictOn(field, manager string) types.GomegaMatcher {
	return &matcher[error]{
		expectation: fmt.Sprintf("be a conflict with %q on %s", manager, field),
		acceptsNil:  true,
		check: func(actual error) (bool, string, error) {
			found := slices.Contains(fieldmanager.Conflicts(actual), fieldmanager.Conflict{Field: field, Manager: manager})
			return found, fmt.Sprintf("the error (%v)", actual), nil
		},
	}
}

// BeReady matches an object that has reached what its current spec asks for, as
// the waiter judges. A kind with no readiness to judge is an error.
func BeReady() types.GomegaMatcher { return inState(waiter.Ready, "be ready") }

// HaveFailed matches an object that will not become ready unless someone acts.
func HaveFailed() types.GomegaMatcher { return inState(waiter.Failed, "have failed") }

func inState(state waiter.State, expectation string) types.GomegaMatcher {
	return &matcher[runtime.Object]{
		expectation: expectation,
		check: func(actual runtime.Object) (bool, string, error) {
			object, err := asUnstructured(actual)
			if err != nil {
				return false, "", err
			}
			status := waiter.Check(object)
			if status.State == waiter.Unchecked {
				return false, "", fmt.Errorf("%s has no readiness to judge", nameOf(object))
			}
			return status.State == state, fmt.Sprintf("%s, which is %s (%s),", nameOf(object), status.State, status.Reason), nil
		},
	}
}

// A matcher describes what it saw in its own words. Gomega's would print the whole object, Secret values and all.
type matcher[Actual any] struct {
	expectation string
	acceptsNil  bool
	check       func(Actual) (matches bool, description string, err error)
	description string
}

func (m *matcher[Actual]) Match(actual any) (matches bool, err error) {
	typed, ok := actual.(Actual)
	if !ok && (actual != nil || !m.acceptsNil) {
		return false, fmt.Errorf("a %T cannot %s", actual, m.expectation)
	}
	matches, m.description, err = m.check(typed)
	return matches && err == nil, err
}

func (m *matcher[Actual]) FailureMessage(any) string {
	return fmt.Sprintf("Expected %s to %s", m.description, m.expectation)
}

func (m *matcher[Actual]) NegatedFailureMessage(any) string {
	return fmt.Sprintf("Expected %s not to %s", m.description, m.expectation)
}

// asUnstructured fills in the kind, which typed clients leave empty.
func asUnstructured(object runtime.Object) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	converted := &unstructured.Unstructured{Object: content}
	if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil && converted.GetKind() == "" {
		converted.SetGroupVersionKind(kinds[0])
	}
	return converted, nil
}

func nameOf(object *unstructured.Unstructured) string {
	return object.GetKind() + "/" + object.GetName()
}
