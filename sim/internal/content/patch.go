package content

import (
	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Patched is what a patch makes of an object before the server fills anything in, or nil if it
// does not apply. For a kind with no Go type, a strategic merge patch is a plain one.
func Patched(live *unstructured.Unstructured, kind types.PatchType, patch []byte) *unstructured.Unstructured {
	merged := []byte(Render(live.Object))
	typed, untyped := scheme.Scheme.New(live.GroupVersionKind())
	var err error
	switch {
	case kind == types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err == nil {
			merged, err = operations.Apply(merged)
		}
	case kind == types.StrategicMergePatchType && untyped == nil:
		merged, err = strategicpatch.StrategicMergePatch(merged, patch, typed)
	default:
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	result := &unstructured.Unstructured{}
	if err != nil || result.UnmarshalJSON(merged) != nil {
		return nil
	}
	return result
}
