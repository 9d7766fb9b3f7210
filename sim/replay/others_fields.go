package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// doomed says, for each object, whether a field of someone else's cannot survive any valid apply of its manifest.
type doomed map[id]func(fieldmanager.Path) bool

// othersFields lists the values that other managers hold, and all members for context. Controllers restore their own.
func (s *stage) othersFields(object *unstructured.Unstructured) (others, all []fieldmanager.FieldOwners, err error) {
	isOther := func(manager string) bool {
		return manager != s.options.Subject.Manager() && manager != "kube-controller-manager" && manager != "kube-apiserver"
	}
	if !slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return isOther(entry.Manager) }) {
		return nil, nil, nil
	}
	kind, _ := s.world.schemaOf(object.GroupVersionKind())
	all, err = kind.Ownership(object)
	for _, field := range all {
		if field.Leaf && slices.ContainsFunc(field.Managers, isOther) && !content.Within(field.Path.String(), ".status") {
			others = append(others, field)
		}
	}
	return others, all, err
}

// doomedFields must ask before the step, while the other arm of a union is still there to be refused.
func (s *stage) doomedFields(ctx context.Context, step *scenario.Apply) (doomed, error) {
	found := doomed{}
	for _, manifest := range step.Manifests() {
		object := s.world.identify(manifest.Ref())
		live := s.world.objects[object]
		if live == nil || !s.enforces(scenario.OthersFieldsSurvive) {
			continue
		}
		others, _, err := s.othersFields(live)
		if err != nil {
			return nil, err
		}
		probe, known := s.prober(manifest.Object, live)
		if len(others) == 0 || !known {
			continue
		}
		reply, err := probe.apply(ctx, true)
		if err != nil {
			return nil, err
		}
		found[object] = func(path fieldmanager.Path) bool { return isDoomed(path, live, reply) }
	}
	return found, nil
}

func isDoomed(path fieldmanager.Path, live *unstructured.Unstructured, forcedApply probed) bool {
	if forcedApply.refusal == nil {
		return valueAt(path, forcedApply.object) != valueAt(path, live)
	}
	return slices.ContainsFunc(classify(*forcedApply.refusal).Fields, func(field string) bool {
		skeleton := content.Skeleton(field)
		// The server names either the union, or one of its arms.
		if union := skeleton[:strings.LastIndex(skeleton, ".")]; strings.Count(union, ".") > 1 {
			skeleton = union
		}
		return content.Within(content.Skeleton(path.String()), skeleton)
	})
}

func valueAt(path fieldmanager.Path, object *unstructured.Unstructured) string {
	if value, found := path.Lookup(object.Object); found {
		return content.Render(value)
	}
	return content.Absent
}

func (s *stage) checkOthersFields(ctx context.Context, result *applied, doomed doomed) {
	for _, e := range result.objects {
		if !e.written || !sameUID(e.before, e.after) || e.manifest != nil && replacementOf(e.manifest, result.strategy) != "" {
			continue
		}
		// What the subject means an object of its own to hold is not known without a manifest.
		if e.manifest == nil && (s.applied[e.id] != nil || s.createdBySubject[string(e.before.GetUID())] || s.isBookkeeping(e.id)) {
			continue
		}
		others, all, err := s.othersFields(e.before)
		s.keep(err)
		var lost []fieldmanager.FieldOwners
		for _, field := range others {
			was, is := valueAt(field.Path, e.before), valueAt(field.Path, e.after)
			// Whoever owns an empty map owns only that it is there.
			if was == is || was == content.Absent || was == "{}" && is != content.Absent {
				continue
			}
			if e.manifest != nil && s.wasNamed(field.Path, all, e) || doomed[e.id] != nil && doomed[e.id](field.Path) {
				continue
			}
			lost = append(lost, field)
		}
		lost, err = s.restorable(ctx, e, lost)
		s.keep(err)
		for _, field := range lost {
			s.violate(scenario.OthersFieldsSurvive, reports.Mismatch{
				Object: e.id.String(), Path: field.Path.String(),
				Expected: valueAt(field.Path, e.before) + ", as " + strings.Join(field.Managers, " and ") + " left it", Actual: valueAt(field.Path, e.after),
			})
		}
	}
}

// restorable leaves out the lost fields that the server itself keeps from standing beside what the
// manifest asked for. It tries them all back at once, since one may need another.
func (s *stage) restorable(ctx context.Context, e *evidence, lost []fieldmanager.FieldOwners) ([]fieldmanager.FieldOwners, error) {
	if len(lost) == 0 || e.manifest == nil {
		return lost, nil
	}
	if faithful, err := s.wroteOnlyWhatWasAsked(ctx, e); !faithful {
		return lost, err
	}
	restored := &unstructured.Unstructured{Object: copyOf(content.Of(e.after))}
	for _, field := range lost {
		field.Path.Copy(e.before.Object, restored.Object)
	}
	probe, _ := s.prober(restored, e.after)
	replaced, err := probe.replace(ctx)
	if err != nil || replaced.refusal == nil {
		return slices.DeleteFunc(lost, func(field fieldmanager.FieldOwners) bool {
			return err == nil && valueAt(field.Path, replaced.object) != valueAt(field.Path, e.before)
		}), err
	}
	// A field that cannot be changed back is no excuse, so it must be invalid in a new object too.
	created, err := probe.create(ctx)
	if err != nil || created.refusal == nil || created.refusal.Reason != metav1.StatusReasonInvalid {
		return lost, err
	}
	refused, alsoInPlace := classify(*created.refusal).Fields, classify(*replaced.refusal).Fields
	if len(lost) == 1 && len(refused) == 0 && len(alsoInPlace) == 0 {
		return nil, nil // A oneOf names no field.
	}
	return slices.DeleteFunc(lost, func(field fieldmanager.FieldOwners) bool {
		return slices.Contains(refused, field.Path.String()) && slices.Contains(alsoInPlace, field.Path.String())
	}), nil
}

// wroteOnlyWhatWasAsked says whether each new value outside the metadata is one that the manifest gives to a new object.
func (s *stage) wroteOnlyWhatWasAsked(ctx context.Context, e *evidence) (bool, error) {
	probe, _ := s.prober(e.manifest, nil)
	fresh, err := probe.createAnother(ctx)
	if err != nil || fresh.refusal != nil {
		return false, err
	}
	shape := s.world.shapeOf(e.after)
	unasked := content.Diff(content.Of(e.after), content.Of(fresh.object), shape)
	return !slices.ContainsFunc(content.Diff(content.Of(e.before), content.Of(e.after), shape), func(change content.Difference) bool {
		return change.Actual != content.Absent && !content.Within(change.Path, ".metadata") && slices.ContainsFunc(unasked, func(other content.Difference) bool {
			return content.Overlap(change.Path, other.Path)
		})
	}), nil
}

// wasNamed says whether any manifest named the field, or named a list item around it that this one drops.
func (s *stage) wasNamed(path fieldmanager.Path, members []fieldmanager.FieldOwners, e *evidence) bool {
	if path.String() == ".metadata.annotations."+lastApplied {
		return true
	}
	now := content.Asked(e.manifest)
	// A null asks for all that is under it to go.
	for _, null := range nullsIn(now, "") {
		if content.Within(path.String(), content.ByKey(null, now, s.world.shapeOf(e.manifest))) {
			return true
		}
	}
	manifests := []map[string]any{now}
	if past := s.applied[e.id]; past != nil {
		for _, manifest := range past.manifests {
			manifests = append(manifests, content.Asked(manifest))
		}
	}
	// A subject that takes over from kubectl takes over its last manifest too.
	var recorded map[string]any
	if json.Unmarshal([]byte(e.before.GetAnnotations()[lastApplied]), &recorded) == nil {
		manifests = append(manifests, recorded)
	}
	named := func(path fieldmanager.Path, in ...map[string]any) bool {
		return slices.ContainsFunc(in, func(manifest map[string]any) bool {
			_, found := path.Lookup(manifest)
			return found
		})
	}
	return named(path, manifests...) || slices.ContainsFunc(members, func(item fieldmanager.FieldOwners) bool {
		text := item.Path.String()
		return strings.HasSuffix(text, "]") && content.Within(path.String(), text) && named(item.Path, manifests...) && !named(item.Path, now)
	})
}

func nullsIn(value any, path string) (paths []string) {
	switch value := value.(type) {
	case nil:
		return []string{path}
	case map[string]any:
		for name, field := range value {
			paths = append(paths, nullsIn(field, path+"."+name)...)
		}
	case []any:
		for i, item := range value {
			paths = append(paths, nullsIn(item, fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	return paths
}
