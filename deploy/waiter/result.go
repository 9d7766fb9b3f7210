package waiter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// A Ref names an object to wait for.
type Ref struct {
	// Group is empty for the core group. Namespace is ignored for a cluster-scoped kind.
	Group, Kind, Namespace, Name string
	// UID is that of the object that was applied. When it is empty, the wait
	// is for the first object that it sees under the name.
	UID types.UID
	// ResourceVersion is optional. From it the waiter can learn the outcome of a
	// Job that was collected before the first round.
	ResourceVersion string
}

// RefTo refers to an object, such as one that the server returned from an apply.
func RefTo(object *unstructured.Unstructured) Ref {
	kind := object.GroupVersionKind()
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
}

// RefsTo refers to each of the objects, such as all that an apply returned.
func RefsTo(objects []*unstructured.Unstructured) []Ref {
	refs := make([]Ref, len(objects))
	for i, object := range objects {
		refs[i] = RefTo(object)
	}
	return refs
}

// String is Kind/namespace/name or Kind/name. The kind carries its group where
// it could be mistaken for a built-in one.
func (r Ref) String() string {
	kind := r.Kind
	for known := range wellKnown {
		if known.Kind == r.Kind && known.Group != r.Group {
			kind = r.groupKind().String()
		}
	}
	if r.Namespace == "" {
		return kind + "/" + r.Name
	}
	return kind + "/" + r.Namespace + "/" + r.Name
}

func (r Ref) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

func (r Ref) validate() error {
	if r.Kind == "" || r.Name == "" {
		return errors.New("it needs a kind and a name")
	}
	for _, segment := range []string{r.Namespace, r.Name} {
		if faults := rest.IsValidPathSegmentName(segment); len(faults) > 0 {
			return fmt.Errorf("%q %s", segment, faults[0])
		}
	}
	return nil
}

// A Verdict is how a wait ended.
type Verdict string

// The verdicts.
const (
	VerdictReady   Verdict = "ready"
	VerdictFailed  Verdict = "failed"
	VerdictTimeout Verdict = "timeout"
)

// A Result is the last round of a wait.
type Result struct {
	// Verdict is empty while the wait goes on, and if its context ended it.
	Verdict Verdict
	Elapsed time.Duration
	// Objects are in the order given, each once.
	Objects []Observation
}

// An Observation is what a round learnt of one object.
type Observation struct {
	Ref Ref
	Status
	// Err is why this round could not read the object. Its state is then
	// [Pending], and its reason includes what was last seen.
	Err error
}

// String is one line that names the object and gives its reason.
func (o Observation) String() string {
	return oneLine(strings.Join(append([]string{o.Ref.String() + ": " + o.Reason}, o.Pods...), "; "))
}

// Blockers are the objects that are pending or have failed.
func (r Result) Blockers() []Observation {
	return slices.DeleteFunc(slices.Clone(r.Objects), func(o Observation) bool { return !o.blocks() })
}

// Explanation gives the verdict, then a line for each blocker and for each
// object whose readiness could not be checked.
func (r Result) Explanation() string {
	heading := string(r.Verdict)
	switch r.Verdict {
	case "":
		heading = "still waiting"
	case VerdictTimeout:
		heading = "timed out"
	}
	lines := []string{fmt.Sprintf("%s after %s", heading, r.Elapsed.Round(time.Millisecond))}
	for _, state := range []State{Failed, Pending, Unchecked} {
		for _, object := range r.Objects {
			if object.State == state {
				lines = append(lines, object.String())
			}
		}
	}
	return strings.Join(lines, "\n  ")
}

// An Error is a wait that failed or timed out.
type Error struct {
	Result Result
}

func (e *Error) Error() string { return e.Result.Explanation() }

// Unwrap returns the read errors of the last round.
func (e *Error) Unwrap() []error {
	var causes []error
	for _, object := range e.Result.Objects {
		if object.Err != nil {
			causes = append(causes, object.Err)
		}
	}
	return causes
}

// oneLine keeps a controller's message from breaking lines or steering a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
