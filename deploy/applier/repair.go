package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
	"github.com/applysim/applysim/deploy/applier/internal/surplus"
)

// maxRepairProbes bounds the dry runs that one search for a repair may send.
const maxRepairProbes = 100

var errNoRepair = errors.New("no repair found")

// repair stores next without the least that keeps the server from accepting
// it. Refusals for the fixed fields are beyond repair, and are returned.
func (t *task) repair(ctx context.Context, live, next *object, fixed []string) (*object, error) {
	probes := 0
	var required []string
	trimmed, removed, faults, err := surplus.Trim(next.Object, t.manifest.Object, func(content map[string]any) ([]string, error) {
		if probes++; probes > maxRepairProbes {
			return nil, errNoRepair
		}
		_, err := t.update(ctx, live, &object{Object: content}, probe)
		faults := faultyFields(err)
		if probes == 1 {
			required = requiredFields(err)
		}
		switch {
		case err != nil && !isRefusedAsInvalid(err):
			return nil, err
		case err != nil && len(faults) == 0:
			return nil, errNoRepair // A policy objects, and is not to be worked around.
		}
		return slices.DeleteFunc(faults, func(field string) bool { return slices.Contains(fixed, field) }), nil
	})
	if err != nil {
		return nil, err
	}
	if len(faults) > 0 || surplus.Sidesteps(removed, required) {
		return nil, errNoRepair
	}
	if err := t.checkOthersFields(ctx, live, trimmed); err != nil {
		return nil, err
	}
	t.progress("clearing what merging left behind")
	t.repaired = true
	after, err := t.update(ctx, live, &object{Object: trimmed}, asAsked)
	if err != nil {
		return nil, err
	}
	for _, place := range removed {
		t.warn("removed %s, which the manifest does not name and cannot be valid beside", place)
	}
	return after, nil
}

// checkOthersFields holds an update to the promise of server-side apply: without
// Force, it costs no other manager a value that the manager chose.
func (t *task) checkOthersFields(ctx context.Context, live *object, next map[string]any) error {
	if t.strategy != ServerSide || t.options.Force {
		return nil
	}
	entries, inherited := live.GetManagedFields(), t.inherit(live)
	mine, theirs := ownership.Split(entries, inherited.includes)
	var conflicts []Conflict
	for _, part := range ownership.Paths(ownership.Lost(live.Object, next, theirs)) {
		isItem := part[len(part)-1].FieldName == nil
		if isItem && mine.Has(part) && !theirs.Has(part) {
			continue // The apply itself drops our own item, whatever others put into it.
		}
		// Whoever updates an object also comes to hold its defaults. Those are what the server puts back.
		defaulted, err := t.update(ctx, live, &object{Object: ownership.Without(live.Object, fieldpath.NewSet(part), fieldpath.NewSet())}, probe)
		if isRefusedAsInvalid(err) || apierrors.IsForbidden(err) {
			defaulted = &object{}
		} else if err != nil {
			return err
		}
		for _, entry := range slices.DeleteFunc(slices.Clone(entries), inherited.includes) {
			for _, field := range ownership.Changed(live.Object, defaulted.Object, entry, part) {
				if isItem {
					field = part
				}
				conflicts = append(conflicts, Conflict{Field: field.String(), Manager: entry.Manager})
			}
		}
	}
	if conflicts = sorted(conflicts); len(conflicts) == 0 {
		return nil
	}
	var held []string
	for _, conflict := range conflicts {
		held = append(held, fmt.Sprintf("%s of %q", conflict.Field, conflict.Manager))
	}
	return &verdict{class: ClassConflict, conflicts: conflicts, error: fmt.Errorf("conflict: the manifest cannot be valid beside %s, which only Force removes", strings.Join(held, ", "))}
}
