package upgrade

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/diff"
)

// diffOf is what changes in the stored object. Of a hook, which is made afresh each time, it is what changes in the manifest.
func (p *plan) diffOf(t transition) []reports.Hunk {
	before, after := t.before, t.after
	if t.hook {
		before, after = nil, t.Object
		if old := byID(p.oldHooks)[t.id()]; old != nil && !wasStored(old.Object) {
			before = old.Object
		}
	}
	if after == nil || t.outcome == scenario.Unchanged {
		return nil
	}
	was, is := shownContent(before), shownContent(after)
	if !t.hook {
		asked := []any{content.Asked(t.Object)}
		if t.old != nil {
			asked = append(asked, content.Asked(t.old.Object))
		} else if before != nil {
			asked = append(asked, was)
		}
		was, is = diff.Asked(was, asked...).(map[string]any), diff.Asked(is, asked...).(map[string]any)
	}
	if t.isSecret() {
		hideValues(was, is)
	}
	if object.KindOf(after) != object.CRDKind {
		return diff.Between(was, is, p.secrets.Replace)
	}
	if before == nil {
		for _, version := range mapsAt(is, "spec.versions") {
			delete(version, "schema")
		}
	}
	hunks := diff.Between(withoutDescriptions(was).(map[string]any), withoutDescriptions(is).(map[string]any), p.secrets.Replace)
	if len(hunks) == 0 && !reflect.DeepEqual(was, is) {
		return []reports.Hunk{{Path: ".spec.versions", Lines: []string{"  # only descriptions change"}}}
	}
	return hunks
}

// shownContent is a copy without what names the object, and what only the tools keep there.
func shownContent(state *unstructured.Unstructured) map[string]any {
	if state == nil {
		return map[string]any{}
	}
	shown := content.Copy(content.Asked(state))
	delete(shown, "kind")
	for _, fields := range [][]string{
		{"name"}, {"annotations", lastApplied}, {"annotations", "meta.helm.sh/release-name"}, {"annotations", "meta.helm.sh/release-namespace"},
	} {
		unstructured.RemoveNestedField(shown, append([]string{"metadata"}, fields...)...)
	}
	for _, fields := range [][]string{{"metadata", "annotations"}, {"metadata"}} {
		if rest, isMap, _ := unstructured.NestedMap(shown, fields...); isMap && len(rest) == 0 {
			unstructured.RemoveNestedField(shown, fields...)
		}
	}
	return shown
}

// hideValues leaves of two states of a Secret only which of its values and annotations differ.
func hideValues(before, after map[string]any) {
	for _, path := range []string{"data", "stringData", "metadata.annotations"} {
		var was map[string]any
		for i, state := range []map[string]any{before, after} {
			for _, values := range mapsAt(state, path) {
				if i == 0 {
					was = maps.Clone(values)
				}
				for key, value := range values {
					if path == "metadata.annotations" && content.IsHarmlessAnnotation(key) {
						continue
					}
					if values[key] = content.Hidden; was[key] != nil && !reflect.DeepEqual(was[key], value) {
						values[key] = "(hidden, changed)"
					}
				}
			}
		}
	}
}
