package cases_test

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

var soundMerge = subject.Builtin().Merger.Merge

// spoiling is the sound merge, with its result changed afterwards.
func spoiling(change func(request subject.MergeRequest, merged scenario.Content)) subject.MergerFunc {
	return func(request subject.MergeRequest) (scenario.Content, error) {
		merged, err := soundMerge(request)
		if err == nil {
			change(request, merged)
		}
		return merged, err
	}
}

// byPatch merges by way of JSON text.
func byPatch(merge func(request subject.MergeRequest, recorded, desired, live []byte) ([]byte, error)) subject.MergerFunc {
	return func(request subject.MergeRequest) (merged scenario.Content, err error) {
		recorded, _ := json.Marshal(request.Recorded)
		desired, _ := json.Marshal(request.Desired)
		live, _ := json.Marshal(request.Live)
		text, err := merge(request, recorded, desired, live)
		if err == nil {
			err = json.Unmarshal(text, &merged)
		}
		return merged, err
	}
}

func nullEmptyMaps(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if inner, isMap := field.(map[string]any); isMap && len(inner) == 0 {
				value[key] = nil
			}
			nullEmptyMaps(field)
		}
	case []any:
		for _, item := range value {
			nullEmptyMaps(item)
		}
	}
}

func has(content scenario.Content, fields ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(content, fields...)
	return found
}

var faultyMergers = []flaw{{
	name: "a merge that empties a strategy which only the live object has", caughtBy: "unnamed-strategy-is-kept", check: "result",
	merger: spoiling(func(request subject.MergeRequest, merged scenario.Content) {
		if !has(request.Desired, "spec", "strategy") {
			unstructured.RemoveNestedField(merged, "spec", "strategy")
		}
	}),
}, {
	name: "a merge that turns empty maps into null", caughtBy: "empty-struct-stays-empty", check: "result",
	merger: spoiling(func(_ subject.MergeRequest, merged scenario.Content) { nullEmptyMaps(merged) }),
}, {
	name: "a merge that stores a null", caughtBy: "null-deletes-and-is-never-stored", check: "result",
	merger: spoiling(func(request subject.MergeRequest, merged scenario.Content) {
		for key, value := range request.Desired {
			if value == nil && !has(request.Live, key) {
				merged[key] = nil
			}
		}
	}),
}, {
	name: "a merge that drops a whole map with its own keys", caughtBy: "dropped-map-keeps-others-keys", check: "result",
	merger: spoiling(func(request subject.MergeRequest, merged scenario.Content) {
		if has(request.Recorded, "metadata", "labels") && !has(request.Desired, "metadata", "labels") {
			unstructured.RemoveNestedField(merged, "metadata", "labels")
		}
	}),
}, {
	name: "a merge whose result shares memory with an input", caughtBy: "budget-selector-is-replaced", check: "merge-spares-inputs",
	merger: spoiling(func(request subject.MergeRequest, merged scenario.Content) {
		if selector, found, _ := unstructured.NestedFieldNoCopy(request.Desired, "spec", "selector"); found {
			merged["spec"] = map[string]any{"selector": selector}
		}
	}),
}, {
	name: "a merge that needs a baseline", caughtBy: "no-baseline-removes-nothing", check: "error",
	merger: func(request subject.MergeRequest) (scenario.Content, error) {
		if request.Recorded == nil {
			return nil, errors.New("nothing is recorded")
		}
		return soundMerge(request)
	},
}, {
	name: "a merge that stops at the first conflict", caughtBy: "every-merge-conflict-is-listed", check: "error.fields",
	merger: func(request subject.MergeRequest) (scenario.Content, error) {
		merged, err := soundMerge(request)
		if conflicts, ok := errors.AsType[*subject.MergeConflictError](err); ok {
			conflicts.Fields = conflicts.Fields[:1]
		}
		return merged, err
	},
}, {
	name: "a merge that knows no schema", caughtBy: "recreate-drops-rolling-update", check: "result",
	merger: byPatch(func(_ subject.MergeRequest, recorded, desired, live []byte) ([]byte, error) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(recorded, desired, live)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(live, patch)
	}),
}, {
	name: "a merge that keys ports by number alone", caughtBy: "ports-merge-by-number-and-protocol", check: "result",
	merger: byPatch(func(request subject.MergeRequest, recorded, desired, live []byte) ([]byte, error) {
		typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: request.Desired}).GroupVersionKind())
		if err != nil {
			return nil, err
		}
		tags, _ := strategicpatch.NewPatchMetaFromStruct(typed)
		patch, err := strategicpatch.CreateThreeWayMergePatch(recorded, desired, live, tags, true)
		if err != nil {
			return nil, err
		}
		return strategicpatch.StrategicMergePatch(live, patch, typed)
	}),
}}
