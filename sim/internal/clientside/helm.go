package clientside

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// HelmPatch is what Helm sends to go from its former manifest to the next. It is "{}" if there is nothing to send.
func HelmPatch(former, next, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
	// Both were decoded from JSON.
	original, _ := json.Marshal(former.Object)
	modified, _ := json.Marshal(next.Object)
	if builtinType(live.GroupVersionKind()) != nil {
		return threeWayPatch(original, modified, live)
	}
	// Of a custom resource, Helm compares only the two manifests.
	patch, err := jsonpatch.CreateMergePatch(original, modified)
	return types.MergePatchType, patch, err
}
