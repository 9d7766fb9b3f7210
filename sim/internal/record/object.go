package record

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// An Object is all that is known about one object in one step. Its states are nil where it did not
// exist, and in the API version of its last manifest where that is served.
type Object struct {
	ID     object.ID
	Schema *fieldmanager.Schema
	// Manifest is nil for an object that the step does not apply. Unserved says that the server lacks its kind, or its version.
	Manifest *unstructured.Unstructured
	Unserved bool
	History  History

	Began, After *unstructured.Unstructured
	// Writes were stored in this step, in order.
	Writes []Write
	// Requests are the subject's that name the object. Asked also counts lists and watches of its kind.
	Requests []journal.Entry
	Asked    bool
	// WritesSeen is how many of the writes there had been at the subject's last request.
	WritesSeen int
	// Gaps are where a real cluster's controllers would have it otherwise after the step.
	Gaps []*controllers.Gap
}

// A Write is one stored request, with the object just before it, and just after it before any controller ran.
type Write struct {
	// Editor is the manager of a scenario's edit, and empty for the subject, whatever name that sent.
	Editor        string
	Request       journal.Entry
	Before, After *unstructured.Unstructured
	Deletes       bool
	// Mutations are those of the scenario's webhooks, in order.
	Mutations []Mutation
	// CouldUpdate says of a delete that the server would have accepted the object's manifest in place.
	CouldUpdate bool
	// Deleted and Updated are the other objects that controllers wrote because of a delete.
	Deleted, Updated []object.ID
}

// History is what earlier steps did with an object.
type History struct {
	// Manifests are those that the subject was asked to store, oldest first.
	Manifests []*unstructured.Unstructured
	// Stored is the last that it did store, until a step prunes the object, and UID that of the object then.
	Stored *unstructured.Unstructured
	UID    types.UID
	// Namespace is that of the step which stored it. Steps prune only among those of one namespace.
	Namespace string
	// Good is the manifest of the last apply that succeeded as a whole.
	Good *unstructured.Unstructured
	// Left is the object after the last apply. Strategy is that of every apply since it was created, if all succeeded undisturbed.
	Left     *unstructured.Unstructured
	Strategy scenario.Strategy
	// Writes are kept without their requests.
	Writes []Write
	// WasStuck says that its pods were once stuck, and IsScripted that a status script is about its latest generation.
	WasStuck, IsScripted bool
}

// BySubject says whether the write is the subject's.
func (w Write) BySubject() bool { return w.Editor == "" }

// Ref names the object in the version that it was read in.
func (o *Object) Ref() scenario.Ref {
	return scenario.Ref{GroupVersionKind: o.Schema.GroupVersionKind(), Namespace: o.ID.Namespace, Name: o.ID.Name}
}

// LastWrite is the index of the subject's last write, or -1.
func (o *Object) LastWrite() int {
	for i, write := range slices.Backward(o.Writes) {
		if write.BySubject() {
			return i
		}
	}
	return -1
}

// Edited says whether another manager wrote to the object in this step.
func (o *Object) Edited() bool {
	return slices.ContainsFunc(o.Writes, func(write Write) bool { return !write.BySubject() })
}

// Found is the object as the subject found it. One that was being deleted is what it waited on.
func (o *Object) Found() *unstructured.Unstructured {
	found := o.Began
	for _, write := range o.Writes {
		switch {
		case object.IsTerminating(found):
			return found
		case !write.BySubject():
			found = write.After
		case object.SameUID(found, write.Before) && !object.IsTerminating(write.Before):
			return write.Before
		default:
			return found
		}
	}
	return found
}

// Left is the object as the subject left it, whatever others did later in the step. If controllers then deleted it,
// that may be the subject's fault, unless it is a Job that was asked to delete itself.
func (o *Object) Left() *unstructured.Unstructured {
	last := o.LastWrite()
	if last < 0 {
		if len(o.Requests) > 0 && o.WritesSeen < len(o.Writes) {
			return o.Writes[o.WritesSeen].Before
		}
		return o.After
	}
	left := o.Writes[last].After
	if left != nil && last == len(o.Writes)-1 && object.IsGoneOrGoing(o.After) {
		if _, expires, _ := unstructured.NestedInt64(left.Object, "spec", "ttlSecondsAfterFinished"); !expires || o.ID.Group != "batch" {
			return o.After
		}
	}
	return left
}

// Creator is the write that made the given state of the object, if the scenario saw one.
func (o *Object) Creator(state *unstructured.Unstructured) (Write, bool) {
	for _, writes := range [][]Write{o.Writes, o.History.Writes} {
		for _, write := range slices.Backward(writes) {
			if write.Before == nil && object.SameUID(write.After, state) {
				return write, true
			}
		}
	}
	return Write{}, false
}
