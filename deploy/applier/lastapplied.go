package applier

import (
	"encoding/json"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func lastApplied(o *object) string {
	return entry(o, "annotations", corev1.LastAppliedConfigAnnotation)
}

// recorded returns the manifest in kubectl's annotation, spelt as this package
// spells manifests, or nil if there is none that can be read.
func (t *task) recorded(live *object) map[string]any {
	text := lastApplied(live)
	if text == "" {
		return nil
	}
	manifest := &object{}
	if utiljson.Unmarshal([]byte(text), &manifest.Object) == nil && manifest.Object != nil {
		manifest.SetGroupVersionKind(t.ref.GroupVersionKind)
		if normalise(manifest) == nil {
			if len(asMap(at(manifest.Object, "metadata", "annotations"))) == 0 {
				delete(asMap(manifest.Object["metadata"]), "annotations")
			}
			return manifest.Object
		}
	}
	t.warn("the last-applied annotation cannot be read, and was ignored")
	return nil
}

// record writes the manifest into next's last-applied annotation, or removes
// the annotation if it would not fit. A live one that means the same is kept as
// it is, so that taking turns with kubectl changes nothing.
func (t *task) record(next, live *object) {
	var text string
	if live != nil && reflect.DeepEqual(t.recorded(live), t.manifest.Object) {
		text = lastApplied(live)
	} else {
		text = asKubectlRecords(t.manifest)
	}
	setEntry(next, "annotations", corev1.LastAppliedConfigAnnotation, text)
	if validation.ValidateAnnotationsSize(next.GetAnnotations()) != nil {
		setEntry(next, "annotations", corev1.LastAppliedConfigAnnotation, "")
		t.warn("too large for the last-applied annotation, so managedFields stands in for it")
	}
}

// fitsAnnotation says whether a manifest of the object's size could be recorded.
func fitsAnnotation(live *object) bool {
	return len(asKubectlRecords(&object{Object: contentOf(live)})) < validation.TotalAnnotationSizeLimitB
}

func asKubectlRecords(manifest *object) string {
	manifest = manifest.DeepCopy()
	if at(manifest.Object, "metadata", "annotations") == nil {
		put(manifest.Object, map[string]any{}, "metadata", "annotations")
	}
	encoded, _ := json.Marshal(manifest.Object) // It was decoded from JSON.
	return string(encoded) + "\n"
}

// covers says whether a manifest names every field that recorded does.
func covers(manifest, recorded any) bool {
	for name, child := range asMap(recorded) {
		if named, present := asMap(manifest)[name]; child != nil && (!present || !covers(named, child)) {
			return false
		}
	}
	for _, item := range asList(recorded) {
		if !slices.ContainsFunc(asList(manifest), func(named any) bool {
			return reflect.DeepEqual(asMap(named)["name"], asMap(item)["name"]) && covers(named, item)
		}) {
			return false
		}
	}
	return len(asList(manifest)) >= len(asList(recorded))
}
