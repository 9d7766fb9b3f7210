package applier

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
	"github.com/applysim/applysim/deploy/applier/internal/redact"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// A task is the work on one object within one call.
type task struct {
	*call
	ref      Ref
	manifest *object
	strategy Strategy
	order    int
	secrets  redact.Values

	// before is the object ahead of this task's first write, or nil.
	before *object
	// listed is the object as the search for strays saw it, or nil.
	listed *object
	// predecessor is the object that this task has asked to delete, or nil.
	predecessor *object
	// deletable is the UID at the first read. No later arrival is ever deleted.
	deletable types.UID
	// mayHaveStored is also set by a write whose reply was lost.
	mayHaveStored bool
	// deleted means that a predecessor has gone or is going, at our request or another's.
	deleted  bool
	repaired bool

	result Result
}

func (c *call) newTask(ref Ref) *task {
	t := &task{call: c, ref: ref}
	if ref.GroupKind() == kinds.Secret {
		t.secrets = redact.Values{}
	}
	return t
}

func (t *task) warn(format string, arguments ...any) {
	if warning := fmt.Sprintf(format, arguments...); !slices.Contains(t.result.Warnings, warning) {
		t.result.Warnings = append(t.result.Warnings, warning)
	}
}

func (t *task) progress(format string, arguments ...any) {
	t.emit(Event{Type: EventProgress, Ref: t.ref, Message: t.ref.String() + ": " + fmt.Sprintf(format, arguments...)})
}

func (t *task) fail(err error) {
	t.result.Outcome, t.result.Live, t.result.Err = Failed, nil, failure(t.ref, err)
	t.failed = true
}

// converge brings the live object in line with the manifest. Each attempt
// starts from a fresh read, and carries nothing over but what it has done.
func (t *task) converge(ctx context.Context) error {
	if !t.changed && t.isAsLeft(t.listed) {
		t.result.Outcome, t.result.Live = Unchanged, t.listed
		return nil
	}
	if err := t.checkKeys(ctx); err != nil {
		return err
	}
	first := true
	err := t.untilSettled(ctx, func() error {
		live, err := t.get(ctx)
		if err != nil {
			return err
		}
		if first && live != nil {
			t.deletable = live.GetUID()
		}
		first = false
		after, err := t.attempt(ctx, live)
		if err != nil {
			return err
		}
		if isTerminating(after) {
			return errChanged // The write will vanish with the object.
		}
		t.result.Outcome, t.result.Live = t.outcome(after), after
		t.warnOfDroppedFields(after)
		return nil
	})
	if old := t.predecessor; err != nil && old != nil && !t.options.DryRun {
		t.predecessor = nil
		return t.restore(ctx, old, err)
	}
	return err
}

func (t *task) attempt(ctx context.Context, live *object) (*object, error) {
	if live != nil && isTerminating(live) {
		return t.succeed(ctx, live)
	}
	if !t.mayHaveStored && !t.deleted {
		t.before = live
	}
	if t.isAsLeft(live) {
		return live, nil
	}
	if live == nil {
		if t.strategy == Replace || t.strategy == ForceReplace {
			t.progress("nothing to replace, creating it")
		}
		return t.createNew(ctx)
	}
	if err := t.owner.mayAdopt(live); err != nil {
		return nil, err
	}
	t.inventory.noteMove(t, live)
	switch t.strategy {
	case ServerSide:
		return t.applyServerSide(ctx, live)
	case ClientSide:
		return t.applyClientSide(ctx, live)
	case ForceReplace:
		return t.forceReplace(ctx, live)
	}
	return t.replace(ctx, live)
}

// succeed takes the place of an object that is on its way out.
func (t *task) succeed(ctx context.Context, leaving *object) (*object, error) {
	t.before, t.deleted = leaving, true
	if err := t.probeCreate(ctx, leaving); isRefusedAsInvalid(err) || err != nil && t.options.DryRun {
		return nil, err
	}
	if t.options.DryRun {
		t.warn("the live object is terminating, and would have to go first")
		return t.fresh(), nil
	}
	if err := t.awaitGone(ctx, leaving, t.config.Clock.Now()); err != nil {
		return nil, err
	}
	return t.createNew(ctx)
}

func (t *task) createNew(ctx context.Context) (created *object, err error) {
	if t.strategy == ServerSide {
		created, err = t.sendApply(ctx, t.manifest)
	} else {
		created, err = t.create(ctx, t.fresh(), asAsked)
	}
	if !t.mayHaveStored || !isRefusedAsInvalid(err) {
		return created, err
	}
	// An object whose reply was lost can be in its own way, as a Service is that pins an address.
	switch live, unread := t.get(ctx); {
	case unread != nil:
		return nil, unread
	case live != nil:
		return nil, errChanged
	}
	return nil, err
}

// fresh is the manifest as a whole object, for a create or a replace.
func (t *task) fresh() *object {
	whole := t.manifest.DeepCopy()
	dropNulls(whole.Object)
	if t.strategy != ServerSide {
		t.record(whole, nil)
	}
	return whole
}

func (t *task) outcome(after *object) Outcome {
	switch {
	// A delete whose reply was lost may have been served.
	case t.deleted || t.predecessor != nil && t.predecessor.GetUID() != after.GetUID():
		return Recreated
	case t.before == nil || t.before.GetUID() != after.GetUID():
		return Created
	case reflect.DeepEqual(contentOf(t.before), contentOf(after)) || t.onlyOthersWrote(after):
		return Unchanged
	}
	return Configured
}

// onlyOthersWrote is for server-side apply, which carries no resourceVersion,
// so that someone else's write can land between the read and the apply.
func (t *task) onlyOthersWrote(after *object) bool {
	if t.strategy != ServerSide || t.repaired {
		return false
	}
	mine, theirs := ownership.Split(after.GetManagedFields(), t.isOurs)
	mine = mine.Union(ownership.Fields(t.before.GetManagedFields(), t.isOurs))
	return reflect.DeepEqual(ownership.Without(contentOf(t.before), theirs, mine), ownership.Without(contentOf(after), theirs, mine))
}

// warnOfDroppedFields covers two things that dropping a field does, or fails to do.
func (t *task) warnOfDroppedFields(after *object) {
	if t.result.Outcome != Configured && t.result.Outcome != Recreated || t.before == nil {
		return
	}
	was, wasCount := at(t.before.Object, "spec", "replicas").(int64)
	now, isCount := at(after.Object, "spec", "replicas").(int64)
	if wasCount && isCount && was != now && at(t.manifest.Object, "spec", "replicas") == nil {
		t.warn("the manifest names no replicas, so the count went from %d to the default of %d", was, now)
	}
	if t.ref.GroupKind() == kinds.Service && at(after.Object, "spec", "clusterIP") == headless && at(t.manifest.Object, "spec", "clusterIP") == nil {
		t.warn("the Service stays headless: omitting clusterIP keeps the old value")
	}
}

// isOurs picks the entries of this manager, and of those that it succeeds.
func (c *call) isOurs(entry ownership.Entry) bool {
	return entry.Subresource == "" && (entry.Manager == c.config.FieldManager || slices.Contains(c.options.TakeOver, entry.Manager))
}
