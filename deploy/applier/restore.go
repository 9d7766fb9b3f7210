package applier

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// restoreGrace is how long, in real time, putting an object back may outlast the call's context.
const restoreGrace = 10 * time.Second

// restore follows every failure of a task that has asked to delete its object,
// and puts that object back unless the name is in use.
func (t *task) restore(ctx context.Context, old *object, cause error) error {
	if _, pending := errors.AsType[*TerminatingError](cause); pending {
		return cause
	}
	ctx, cancel := outlast(ctx, restoreGrace)
	defer cancel()
	for attempt := 1; ; attempt++ {
		restored, err := t.putBack(ctx, old)
		if restored {
			return fmt.Errorf("deleted, then: %w; the old object was put back under a new UID", cause)
		}
		if err == nil {
			return cause
		}
		// Even a refusal is tried again: a quota goes on counting a deleted object for a moment.
		_, pending := errors.AsType[*TerminatingError](err)
		if pending || attempt == t.config.Attempts || errors.Is(err, context.Canceled) || t.pause(ctx, afterFault.after(attempt)) != nil {
			return fmt.Errorf("%w; the old object may be gone, and could not be put back: %s", cause, err.Error())
		}
	}
}

func (t *task) putBack(ctx context.Context, old *object) (bool, error) {
	// A read that fails is no reason not to try, since a create harms nothing that exists.
	if holder, _ := t.get(ctx); holder != nil {
		if holder.GetUID() != old.GetUID() || !isTerminating(holder) {
			return false, nil
		}
		if err := t.awaitGone(ctx, holder, t.config.Clock.Now()); err != nil {
			return false, err
		}
	}
	body := &object{Object: runtime.DeepCopyJSON(contentOf(old))}
	if t.ref.GroupKind() == kinds.Job && at(old.Object, "spec", "manualSelector") != true {
		for _, path := range assigned[kinds.Job] { // They hold the old UID.
			unstructured.RemoveNestedField(body.Object, path...)
		}
	}
	restored, err := t.create(ctx, body, asAsked)
	if err != nil {
		return false, err
	}
	// The create made every field ours, and the next apply would remove those of others.
	if _, err := t.setOwnership(ctx, restored, old.GetManagedFields()); err != nil {
		t.warn("the old object's managedFields could not be put back: %v", err)
	}
	return true, nil
}

// outlast returns a context that ends some time after its parent.
func outlast(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}
