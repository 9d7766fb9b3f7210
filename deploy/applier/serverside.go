package applier

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
)

// An inheritance says which entries of managedFields a server-side apply speaks for.
type inheritance struct {
	includes func(ownership.Entry) bool
	// pending means that they have yet to be folded into one Apply entry.
	// Until then, fields in the others conflict with it and outlive it.
	pending bool
	// keepsRecord means that the last-applied annotation is among their fields.
	keepsRecord bool
}

// inherit adds to our own entries the one of whoever applied the object
// client-side, provided that this manifest names all that theirs did. A partial
// manifest would otherwise be handed the whole object, and erase the rest.
func (t *task) inherit(live *object) inheritance {
	entries := live.GetManagedFields()
	var predecessors []string
	var keepsRecord bool
	if lastApplied(live) != "" {
		for _, recorder := range ownership.Owners(entries, "metadata", "annotations", corev1.LastAppliedConfigAnnotation) {
			switch recorded := t.recorded(live); {
			case t.isOurs(recorder):
				keepsRecord = true
			case recorder.Operation == metav1.ManagedFieldsOperationApply || recorded == nil:
			case recorder.Manager == foldedManager:
				t.warn("the fields that were applied client-side are mixed with others' under %q, and stay", foldedManager)
			case covers(t.manifest.Object, recorded):
				predecessors, keepsRecord = append(predecessors, recorder.Manager), true
			default:
				t.warn("%q applied fields client-side that this manifest omits; they stay unless TakeOver names that manager", recorder.Manager)
			}
		}
	}
	includes := func(entry ownership.Entry) bool {
		return t.isOurs(entry) || entry.Subresource == "" && entry.Operation == metav1.ManagedFieldsOperationUpdate && slices.Contains(predecessors, entry.Manager)
	}
	pending := slices.ContainsFunc(entries, func(entry ownership.Entry) bool {
		return includes(entry) && (entry.Manager != t.config.FieldManager || entry.Operation != metav1.ManagedFieldsOperationApply)
	})
	return inheritance{includes: includes, pending: pending, keepsRecord: keepsRecord}
}

func (t *task) applyServerSide(ctx context.Context, live *object) (*object, error) {
	inherited := t.inherit(live)
	body := t.manifest
	if inherited.keepsRecord {
		body = body.DeepCopy()
		t.record(body, live)
	}
	body = t.blankDeprecatedAccount(body, live, inherited.includes)
	if len(t.owner.rulesFor(t.ref.GroupKind())) > 0 {
		return t.applyByRules(ctx, live, body, inherited)
	}
	return t.applyBody(ctx, live, body, inherited)
}

// applyByRules lets the rules adjust what the apply would store, and applies their
// changes with the manifest. What they remove of other managers' takes an update.
func (t *task) applyByRules(ctx context.Context, live, body *object, inherited inheritance) (*object, error) {
	next, err := t.likeServerSide(ctx, live, body, inherited)
	if err != nil {
		return nil, err
	}
	ruled, err := t.owner.mutate(next.DeepCopy(), live, t.manifest)
	if err != nil {
		return nil, err
	}
	body = body.DeepCopy()
	replay(body.Object, next.Object, ruled.Object)
	if len(t.owner.options.Rules[t.ref.GroupKind()]) > 0 || !sameState(next, ruled) {
		body.SetResourceVersion(live.GetResourceVersion()) // The body now rests on what was read.
	}
	after, err := t.applyBody(ctx, live, body, inherited)
	if err != nil || t.deleted {
		return after, err
	}
	_, theirs := ownership.Split(live.GetManagedFields(), inherited.includes)
	discarded := ownership.Lost(next.Object, ruled.Object, theirs)
	if discarded.Empty() {
		return after, nil
	}
	t.repaired = true
	return t.update(ctx, after, &object{Object: ownership.Without(after.Object, discarded, fieldpath.NewSet())}, asAsked)
}

func (t *task) applyBody(ctx context.Context, live, body *object, inherited inheritance) (*object, error) {
	if inherited.pending && t.options.DryRun {
		return t.dryRunInheriting(ctx, live, body, inherited)
	}
	if inherited.pending {
		var err error
		if live, err = t.consolidate(ctx, live, inherited); err != nil {
			return nil, err
		}
	}
	after, err := t.applyOver(ctx, live, body)
	if err == nil && !t.options.DryRun && after.GetResourceVersion() != live.GetResourceVersion() && lostEmpties(body.Object, live.Object, after.Object) {
		return t.applyOver(ctx, after, body)
	}
	if !apierrors.IsInvalid(err) {
		return after, err
	}

	// No apply can remove a field that it does not own, so a repair is an update.
	refused := faultyFields(err)
	after, err = t.diagnose(ctx, live, err, func() (*object, error) { return t.likeServerSide(ctx, live, body, inherited) })
	if err != nil || t.deleted || t.options.DryRun {
		return after, err
	}
	// The repair may have kept a default that the manifest has dropped. Were it still ours, the apply would unset it again.
	if live, err = t.consolidate(ctx, after, inherited, refused...); err != nil {
		return nil, err
	}
	if after, err = t.applyOver(ctx, live, body); !apierrors.IsInvalid(err) {
		return after, err
	}
	// So may a null, whose work the repair has done.
	body = body.DeepCopy()
	dropNulls(body.Object)
	return t.applyOver(ctx, live, body)
}

// lostEmpties says whether an apply that emptied a map or a list has removed it instead. The
// server does so along with the last entry, and stores the empty value only on the next apply.
func lostEmpties(asked, before, after any) bool {
	switch asked := asked.(type) {
	case map[string]any:
		was, _ := before.(map[string]any)
		is, _ := after.(map[string]any)
		for name, value := range asked {
			if lostEmpties(value, was[name], is[name]) {
				return true
			}
		}
		return len(asked) == 0 && len(was) > 0 && after == nil
	case []any:
		was, _ := before.([]any)
		is, _ := after.([]any)
		for _, item := range asked {
			if !holdsEmpty(item) {
				continue
			}
			// The keys are not known here, and trying a wrong pair costs no more than a needless apply.
			for _, old := range was {
				if slices.ContainsFunc(is, func(now any) bool { return lostEmpties(item, old, now) }) {
					return true
				}
			}
		}
		return len(asked) == 0 && len(was) > 0 && after == nil
	}
	return false
}

func holdsEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsEmpty)
	case []any:
		return len(value) == 0 || slices.ContainsFunc(value, holdsEmpty)
	}
	return false
}

func (t *task) consolidate(ctx context.Context, live *object, inherited inheritance, released ...string) (*object, error) {
	entries, err := ownership.Consolidate(live.GetManagedFields(), inherited.includes, t.config.FieldManager, live.GetAPIVersion(), released...)
	if err != nil {
		return nil, fmt.Errorf("rewrite managedFields: %w", err)
	}
	t.progress("moving its fields to server-side ownership")
	return t.setOwnership(ctx, live, entries)
}

// dryRunInheriting is the dry run of an apply that first needs a stored
// change of ownership. The apply finds the conflicts, and an update the result.
func (t *task) dryRunInheriting(ctx context.Context, live, body *object, inherited inheritance) (*object, error) {
	_, err := t.sendApply(ctx, body)
	conflicts := conflictsOf(err)
	if err != nil && len(conflicts) == 0 && !apierrors.IsInvalid(err) {
		return nil, err
	}
	entries := live.GetManagedFields()
	conflicts = slices.DeleteFunc(conflicts, func(conflict Conflict) bool {
		return slices.ContainsFunc(entries, func(entry ownership.Entry) bool {
			return entry.Manager == conflict.Manager && inherited.includes(entry)
		})
	})
	if len(conflicts) > 0 {
		return nil, &verdict{class: ClassConflict, conflicts: conflicts, error: err}
	}
	next, err := t.likeServerSide(ctx, live, body, inherited)
	if err != nil {
		return nil, err
	}
	if err := t.checkOthersFields(ctx, live, next.Object); err != nil {
		return nil, err
	}
	return t.updateMerged(ctx, live, next)
}

// likeServerSide merges here what the server would merge there.
func (t *task) likeServerSide(ctx context.Context, live, body *object, inherited inheritance) (*object, error) {
	mine, theirs := ownership.Split(live.GetManagedFields(), inherited.includes)
	return t.merged(ctx, live, body, theirs, ownership.Project(live.Object, mine, theirs))
}

// applyOver holds a body that carries a resourceVersion to the latest that we have seen.
func (t *task) applyOver(ctx context.Context, live, body *object) (*object, error) {
	if body.GetResourceVersion() == "" {
		return t.sendApply(ctx, body)
	}
	body.SetResourceVersion(live.GetResourceVersion())
	after, err := t.sendApply(ctx, body)
	// The server looks for conflicts before it looks at the resourceVersion.
	if len(conflictsOf(err)) > 0 {
		if now, _ := t.get(ctx); now != nil && now.GetResourceVersion() != live.GetResourceVersion() {
			return nil, errChanged
		}
	}
	return after, err
}

func (t *task) sendApply(ctx context.Context, body *object) (*object, error) {
	patch, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	options := client.PatchOptions{DryRun: t.dryRun(asAsked), FieldManager: t.config.FieldManager, FieldValidation: metav1.FieldValidationStrict}
	if t.options.Force {
		options.Force = new(true)
	}
	examined := false
	return t.write(ctx, body, asAsked, func(ctx context.Context, reply *object) error {
		err := t.client.Patch(ctx, reply, client.RawPatch(types.ApplyPatchType, yamlSafe(patch)), &options)
		if apierrors.IsInternalError(err) && !examined {
			examined = true
			if schemaErr := t.findSchemaError(ctx); schemaErr != nil {
				return schemaErr
			}
		}
		return err
	})
}

// findSchemaError looks behind an internal error, which is also how server-side apply
// answers a manifest that does not fit its schema. Other faults of validation
// prove nothing here, because a partial manifest has them too.
func (t *task) findSchemaError(ctx context.Context) error {
	err := t.probeCreate(ctx, t.before)
	if apierrors.IsBadRequest(err) || apierrors.HasStatusCause(err, metav1.CauseTypeTypeInvalid) {
		return invalid(err, faultyFields(err)...)
	}
	if err := t.checkAgainstSchema(ctx); isSettled(err) {
		return err
	}
	return nil
}
