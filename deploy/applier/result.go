package applier

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// An Outcome is what happened to one object or, in a dry run, what would.
type Outcome string

const (
	// Created means that the object was absent and now exists.
	Created Outcome = "created"
	// Configured means that the object's content changed in place.
	Configured Outcome = "configured"
	// Unchanged means that the call changed no content. The resourceVersion,
	// managedFields and status are not content.
	Unchanged Outcome = "unchanged"
	// Recreated means that the object was deleted, or found terminating, and
	// exists under a new UID.
	Recreated Outcome = "recreated"
	// Removed means that the object was pruned or deleted, and is gone.
	Removed Outcome = "removed"
	// Skipped means that the object was left alone, after an earlier failure or
	// because pruning it was not safe.
	Skipped Outcome = "skipped"
	// Failed means that [Result.Err] says why the object is not as asked.
	Failed Outcome = "failed"
)

// A Ref names an object. Its Namespace is empty if the kind is cluster-scoped.
type Ref struct {
	schema.GroupVersionKind
	Namespace string
	Name      string
}

// String returns Kind/namespace/name, or Kind/name.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// identity is the same for every API version of one object.
func (r Ref) identity() Ref {
	r.Version = ""
	return r
}

func refOf(object *unstructured.Unstructured) Ref {
	return Ref{GroupVersionKind: object.GroupVersionKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// A Result is the account of one object.
type Result struct {
	Ref     Ref
	Outcome Outcome
	// Live is the object as the server last returned it, or as it would be after
	// a dry run. It is nil if the object failed, was skipped or is gone. For a
	// Secret it holds the values, so log the Result and not this field.
	Live *unstructured.Unstructured `json:"-"`
	// Err is an [*Error] if the Outcome is [Failed], and otherwise nil.
	Err error
	// Warnings come from the server and from the applier: what a repair removed,
	// why an object was not pruned.
	Warnings []string
	// Unverified marks a dry-run outcome that the server could not confirm,
	// because the object's namespace, CRD or the like does not exist yet.
	Unverified bool

	// before is the object that was changed or removed.
	before *object
}

// String returns one line for a log.
func (r Result) String() string {
	line := fmt.Sprintf("%s (%s) %s", r.Ref, r.Ref.GroupVersion(), r.Outcome)
	if failed, ok := errors.AsType[*Error](r.Err); ok {
		line += ": " + failed.cause()
	}
	return line
}

// Results hold the given objects in the order in which they were taken, then
// those that were considered for pruning. A namespace that was created for an
// object comes just before it.
type Results []Result

// Live maps the UID of every object that is as asked to that object. One that
// failed, or that was deleted and awaits its recreation, is not in it.
func (rs Results) Live() map[types.UID]*unstructured.Unstructured {
	live := map[types.UID]*unstructured.Unstructured{}
	for _, result := range rs {
		if result.Live != nil && result.Live.GetUID() != "" {
			live[result.Live.GetUID()] = result.Live
		}
	}
	return live
}

// Applied returns the objects that are as asked, in order, as the server last
// returned them. They are what there is to wait for.
func (rs Results) Applied() []*unstructured.Unstructured {
	var applied []*unstructured.Unstructured
	for _, result := range rs {
		if result.Live != nil {
			applied = append(applied, result.Live)
		}
	}
	return applied
}
