package content

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var keptByTheServer = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
	"deletionTimestamp", "deletionGracePeriodSeconds",
}

// Of is what a writer can say about an object: all but its status and the
// server's own metadata. It shares memory with the object, and is nil for nil.
func Of(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	written := maps.Clone(object.Object)
	delete(written, "status")
	if metadata, ok := written["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		for _, name := range keptByTheServer {
			delete(metadata, name)
		}
		written["metadata"] = metadata
	}
	return written
}

// Asked is what a manifest asks the server to hold.
func Asked(manifest *unstructured.Unstructured) map[string]any {
	asked := Of(manifest)
	delete(asked, "apiVersion")
	if metadata, ok := asked["metadata"].(map[string]any); ok {
		delete(metadata, "namespace")
	}
	plain, hasPlain := asked["stringData"].(map[string]any)
	if !hasPlain || !IsSecret(manifest) {
		return asked
	}
	data := map[string]any{}
	if encoded, ok := asked["data"].(map[string]any); ok {
		maps.Copy(data, encoded)
	}
	for key, value := range plain {
		if text, ok := value.(string); ok {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	asked["data"] = data
	delete(asked, "stringData")
	return asked
}

// IsSecret says whether an object is a core Secret.
func IsSecret(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}
