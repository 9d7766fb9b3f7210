package law

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const annotationPrefix = "pipecd.dev/"

func (h hearing) succeeded() bool {
	return len(h.Result.Steps[h.Step].Errors) == 0 && !h.step.Apply.DryRun
}

func (h hearing) strategy() scenario.Strategy { return cmp.Or(h.step.Apply.Strategy, h.Case.Strategy) }

func (h hearing) wayOf(manifest *unstructured.Unstructured) string {
	way, annotations := string(h.strategy()), manifest.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.HasPrefix(key, annotationPrefix) {
			way += " " + key + "=" + annotations[key]
		}
	}
	return way
}

func (h hearing) remember() {
	if h.step.Apply.DryRun {
		return
	}
	for _, manifest := range h.step.Apply.Manifests() {
		ref := identity(manifest.Ref())
		delete(h.scripted, ref)
		before, after := h.object(ref)
		past, next := h.stored[ref], &record{manifest: manifest.Object, live: after}
		switch {
		case !h.succeeded() && past != nil:
			past.way = ""
			continue
		case !h.succeeded() || h.raced(ref):
		case !same(before, after) || past != nil && same(past.live, after) && past.way == h.wayOf(manifest.Object):
			next.way = h.wayOf(manifest.Object)
		}
		h.stored[ref] = next
	}
}

func (h hearing) isOther(manager string) bool {
	return manager != h.who.Manager() && manager != "kube-controller-manager" && manager != "kube-apiserver"
}

func (h hearing) hasOthers(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return h.isOther(entry.Manager) && entry.Subresource != "status"
	})
}

func (h hearing) ownership(live *unstructured.Unstructured) []fieldmanager.FieldOwners {
	fields, err := fieldmanager.Ownership(live)
	h.Err = cmp.Or(h.Err, err)
	return fields
}

// undisturbed returns the record of an object that the step found as the subject
// left it, but for others' ordinary edits: the same one, with the subject's own notes on it intact.
func (h hearing) undisturbed(ref scenario.Ref) *record {
	past := h.stored[identity(ref)]
	before, _ := h.object(ref)
	if past == nil || past.way == "" || !same(past.live, before) || terminating(before) || h.raced(ref) ||
		content.Render(past.live.GetOwnerReferences()) != content.Render(before.GetOwnerReferences()) {
		return nil
	}
	for _, notes := range []func(*unstructured.Unstructured) map[string]string{(*unstructured.Unstructured).GetLabels, (*unstructured.Unstructured).GetAnnotations} {
		for key, value := range notes(past.live) {
			if _, asked := notes(past.manifest)[key]; !asked && notes(before)[key] != value && !strings.HasPrefix(key, "deployment.kubernetes.io/") {
				return nil
			}
		}
	}
	return past
}

// mayHoldData also counts a StatefulSet that takes its claims along.
func mayHoldData(live *unstructured.Unstructured) bool {
	kinds := []string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"}
	policy, _, _ := unstructured.NestedString(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return slices.Contains(kinds, live.GroupVersionKind().GroupKind().String()) || policy == "Delete"
}

func (h hearing) respectsOwners() *Breach {
	if !h.succeeded() || h.step.Apply.Force || !h.who.Has(scenario.FeatureConflicts) {
		return nil
	}
	for _, manifest := range h.step.Apply.Manifests() {
		before, after := h.object(manifest.Ref())
		if h.wayOf(manifest.Object) != string(scenario.ServerSide) || !same(before, after) || h.raced(manifest.Ref()) || !h.hasOthers(before) {
			continue
		}
		asked := content.Asked(manifest.Object)
		for _, field := range h.ownership(before) {
			wanted, named := field.Path.Lookup(asked)
			was, held := field.Path.Lookup(before.Object)
			is, kept := field.Path.Lookup(after.Object)
			// Whether a field may go altogether is for the invariant others-fields-survive.
			if field.Leaf && named && held && kept && isScalar(wanted) && content.Render(was) != content.Render(is) && slices.ContainsFunc(field.Managers, h.isOther) {
				return &Breach{
					Law: "conflicts-are-refused", Says: "Unless it is forced, a server-side apply changes no field that another manager holds.",
					Expect: scenario.Expect{Error: &scenario.ExpectedError{Class: scenario.ClassConflict}}, Needs: []scenario.Feature{scenario.FeatureConflicts},
				}
			}
		}
	}
	return nil
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, int64, float64, bool:
		return true
	}
	return false
}

func (h hearing) drops() *Breach {
	for _, manifest := range h.step.Apply.Manifests() {
		past := h.undisturbed(manifest.Ref())
		before, after := h.object(manifest.Ref())
		if !h.succeeded() || past == nil || past.way != h.wayOf(manifest.Object) || !same(before, after) {
			continue
		}
		lingering := h.lingering(content.Asked(past.manifest), content.Asked(manifest.Object), before, after)
		if len(lingering) == 0 {
			continue
		}
		// What even a whole replacement would keep is a default, or the server's own.
		fresh, err := h.dryRun(manifest.Object, after)
		for _, path := range lingering {
			if _, unavoidable := path.Lookup(fresh.Object); err == nil && !unavoidable {
				return &Breach{
					Law: "dropped-fields-go", Says: "A field that only the subject set goes when its manifest drops it.",
					Expect: h.about(manifest.Ref(), scenario.ExpectedObject{Absent: []string{path.String()}}),
				}
			}
		}
	}
	return nil
}

// lingering lists the values that the last manifest set, this one does not, and nobody else has a share in.
func (h hearing) lingering(was, is scenario.Content, before, after *unstructured.Unstructured) (paths []fieldmanager.Path) {
	fields := h.ownership(before)
	shared := func(item string) bool {
		return slices.ContainsFunc(fields, func(field fieldmanager.FieldOwners) bool {
			return content.Within(field.Path.String(), item) && !slices.Equal(field.Managers, []string{h.who.Manager()})
		})
	}
	for _, field := range fields {
		old, named := field.Path.Lookup(was)
		wanted, _ := field.Path.Lookup(is)
		_, held := field.Path.Lookup(after.Object)
		if !field.Leaf || !named || !isScalar(old) || wanted != nil || !held || shared(field.Path.String()) {
			continue
		}
		// A list item that someone else has a share in keeps its key, and what it cannot do without.
		if !slices.ContainsFunc(fields, func(item fieldmanager.FieldOwners) bool {
			_, kept := item.Path.Lookup(is)
			return !kept && !item.Leaf && strings.HasSuffix(item.Path.String(), "]") && content.Within(field.Path.String(), item.Path.String()) && shared(item.Path.String())
		}) {
			paths = append(paths, field.Path)
		}
	}
	return paths
}

func (h hearing) prunes() *Breach {
	if !h.step.Apply.Prune || !h.succeeded() {
		return nil
	}
	for _, each := range h.Objects {
		applied := slices.ContainsFunc(h.step.Apply.Manifests(), func(manifest scenario.Manifest) bool { return identity(manifest.Ref()) == identity(each.Ref) })
		if applied || h.undisturbed(each.Ref) == nil || !same(each.Before, each.After) || terminating(each.After) || mayHoldData(each.After) || h.hasOthers(each.After) {
			continue
		}
		// With no inventory, an operator can look only among the kinds that it expects to have made.
		if h.strategy() == scenario.Reconcile && !slices.Contains([]string{"ConfigMap", "Secret", "Service", "Deployment.apps", "StatefulSet.apps"}, each.Ref.GroupKind().String()) {
			continue
		}
		return &Breach{
			Law: "pruning-is-complete", Says: "Pruning removes every object that the subject applied and no longer does.",
			Expect: scenario.Expect{Outcomes: map[string]scenario.Outcome{h.name(each.Ref): scenario.Removed}},
		}
	}
	return nil
}
