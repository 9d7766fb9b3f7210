// Package subject describes what is under test: an applier, a merger and a
// waiter, any of which may be missing.
package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/scenario"
)

// A Subject is code under test. Scenarios run in parallel call it from several goroutines.
type Subject struct {
	Name, Version string
	// FieldManager is the name that the subject writes under. Default: Name.
	FieldManager string
	// Features are what the subject claims, strategies included. A scenario
	// that needs another is unsupported. A Merger or a Waiter implies its own.
	Features []scenario.Feature
	// OnRequest are features that it has only in the scenarios that need them, as a tool has apply-waits only with a flag.
	OnRequest []scenario.Feature

	// With no Applier, the harness itself does the applies that only set the stage for a wait.
	Applier Applier
	Merger  Merger
	Waiter  Waiter

	// Bookkeeping recognises objects that the subject stores for itself, such as release records.
	// It may write no other that has no manifest. They are left out of reports and of comparisons between backends.
	Bookkeeping func(scenario.Ref) bool
	// BookkeepingPath recognises fields that the subject adds to an object for itself, each with all that is below it.
	// Labels and annotations on the object's own metadata need not be declared.
	BookkeepingPath func(object scenario.Ref, path string) bool

	// Operator is set by FromOperator. The Applier is then the operator's user.
	Operator *Operator
	// Reconciles is an operator's own kind, whose status and finalizers it may write, and Owns the kinds of its children.
	// With no Owns, its children are the objects that name one of its own as an owner.
	Reconciles schema.GroupKind
	Owns       []schema.GroupKind
}

// Inventory is what an ApplyRequest names the set to prune within.
const Inventory = "applysim-inventory"

// Manager is the subject's field manager.
func (s Subject) Manager() string { return cmp.Or(s.FieldManager, s.Name) }

// For is the subject as it is in a scenario.
func (s Subject) For(scn *scenario.Scenario) Subject {
	for _, feature := range s.OnRequest {
		if slices.Contains(scn.Needs, feature) {
			s.Features = append(slices.Clip(s.Features), feature)
		}
	}
	return s
}

// Has says whether the subject claims a feature, and has the part that it takes.
func (s Subject) Has(feature scenario.Feature) bool {
	claimed := slices.Contains(s.Features, feature)
	switch feature {
	case scenario.FeatureMerge:
		return s.Merger != nil
	case scenario.FeatureManager:
		return s.Operator != nil && s.Operator.Setup != nil
	case scenario.FeatureWait:
		return s.Waiter != nil
	}
	if slices.Contains(scenario.Strategy("").Choices(), string(feature)) {
		return claimed && s.Applier != nil
	}
	return claimed
}

// Cluster is how a subject reaches the cluster and tells the time.
type Cluster struct {
	// Config leads through the journal. The subject must use no other.
	Config *rest.Config
	// Clock is virtual for a subject that claims scenario.FeatureElapsed, and the wall clock otherwise.
	//
	// A virtual clock takes each timer for a pause, and jumps to its end at once.
	// The exception is a timer for a wait's whole timeout, set before the first
	// request: that is a deadline, and fires when the pauses add up to it.
	Clock clock.Clock
	// Namespace is for the objects that name none.
	Namespace string
}

// An Applier stores manifests. It returns an error unless all were stored, and
// one that wraps errors.ErrUnsupported for a request that it cannot express.
type Applier interface {
	// Apply may also say what it did to each object, which must then be true.
	Apply(ctx context.Context, request ApplyRequest) ([]Claim, error)
}

// ApplyRequest is an apply step.
type ApplyRequest struct {
	Cluster
	// Objects are copies, which the subject may change.
	Objects []*unstructured.Unstructured
	// Earlier are the manifests that earlier steps applied, that none has pruned, and that
	// this one does not name. They are for the adapter of a tool that takes only whole sets.
	// They are the subject's own copies, and the same ones in each step.
	Earlier      []*unstructured.Unstructured
	Strategy     scenario.Strategy
	FieldManager string

	Force, Recreate, AllowDataLoss, Prune, DryRun, CreateNamespace bool
	// Wait and RollBack say that the subject is held to the features apply-waits and rolls-back.
	Wait, RollBack bool
	// LastGood is set with RollBack, for the adapter of a tool that keeps no record: each object's manifest in the last apply that succeeded.
	LastGood []*unstructured.Unstructured

	// Inventory names the set of objects that pruning works within. It is the
	// same in every step of a scenario, and empty if none of them prunes.
	Inventory string
	// Owner exists in the cluster, and is set for the reconcile strategy only.
	Owner *unstructured.Unstructured
}

// A Claim is the outcome that the subject reports for one object.
type Claim struct {
	Object  scenario.Ref
	Outcome scenario.Outcome
}

// A Merger does a three-way merge. It reports conflicts with a *MergeConflictError.
type Merger interface {
	Merge(request MergeRequest) (scenario.Content, error)
}

// MergeRequest is a merge step.
type MergeRequest struct {
	// Recorded is nil if nothing was.
	Recorded, Desired, Live scenario.Content
	// CRD defines the kind, if it is a custom one and the scenario gives it.
	CRD             *unstructured.Unstructured
	DetectConflicts bool
}

// MergeConflictError lists the paths that someone else changed.
type MergeConflictError struct{ Fields []string }

func (e *MergeConflictError) Error() string {
	return fmt.Sprintf("conflicts at %s", strings.Join(e.Fields, ", "))
}

// A Waiter waits for objects. No error is the verdict "ready". An error that
// wraps ErrTimeout or context.DeadlineExceeded is "timeout", and any other is "failed".
// The error's text is the explanation.
type Waiter interface {
	Wait(ctx context.Context, request WaitRequest) error
}

// ErrTimeout is a waiter's verdict that time ran out.
var ErrTimeout = errors.New("timed out")

// WaitRequest is a wait step.
type WaitRequest struct {
	Cluster
	Objects []Target
	Timeout time.Duration
	// Deleted asks for the objects to be gone, instead of ready.
	Deleted bool
	Rules   map[schema.GroupKind]scenario.Rule
}

// A Target is an object to wait for. Its namespace is empty only if its kind has none.
type Target struct {
	scenario.Ref
	// UID is that of the object which the subject last applied under this name, if it did.
	UID types.UID
	// Manifest is what it applied then, or nil.
	Manifest *unstructured.Unstructured
}

// A HarnessError is a failure of the code that adapts a tool, such as a missing
// binary. It makes the scenario errored, so that the tool is not blamed.
type HarnessError struct{ Err error }

func (e *HarnessError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *HarnessError) Unwrap() error { return e.Err }

// A MisconductError is a subject that did not answer: it hung, crashed or flooded
// its output. It fails the step, even one that expects an error.
type MisconductError struct{ What string }

func (e *MisconductError) Error() string { return e.What }

// ApplierFunc makes an Applier of a function.
type ApplierFunc func(ctx context.Context, request ApplyRequest) ([]Claim, error)

// Apply calls the function.
func (f ApplierFunc) Apply(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	return f(ctx, request)
}

// MergerFunc makes a Merger of a function.
type MergerFunc func(request MergeRequest) (scenario.Content, error)

// Merge calls the function.
func (f MergerFunc) Merge(request MergeRequest) (scenario.Content, error) { return f(request) }

// WaiterFunc makes a Waiter of a function.
type WaiterFunc func(ctx context.Context, request WaitRequest) error

// Wait calls the function.
func (f WaiterFunc) Wait(ctx context.Context, request WaitRequest) error { return f(ctx, request) }
