package content

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"

	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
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

// Same says whether two states of an object have the same content.
func Same(a, b *unstructured.Unstructured) bool { return reflect.DeepEqual(Of(a), Of(b)) }

// LastApplied is the manifest in kubectl's annotation, or nil if there is none that can be read.
func LastApplied(object *unstructured.Unstructured) (recorded map[string]any) {
	text, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	_ = kubejson.Unmarshal([]byte(text), &recorded)
	return recorded
}

// Copy is a deep copy, and nil for nil.
func Copy(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	return runtime.DeepCopyJSON(content)
}

// JSONAsYAML is one line of JSON that a YAML parser reads alike: it escapes the control characters that only JSON allows.
func JSONAsYAML[Value any](content Value) []byte {
	encoded, _ := json.Marshal(content) // It was decoded from JSON.
	return notYAML.ReplaceAllFunc(encoded, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0]) })
}

var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// YAML writes a value as kubectl reads it back. Kubernetes' own encoder parses
// the JSON as YAML on the way, and so fails on control characters that JSON allows.
func YAML[Value any](value Value) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var plain map[string]any
	if err := kubejson.Unmarshal(encoded, &plain); err != nil {
		return nil, err
	}
	return yaml.Marshal(plain)
}

// EachNodePort visits the node ports of a Service, each with the map and the key that hold it.
func EachNodePort(service *unstructured.Unstructured, visit func(fields map[string]any, key string, port int64)) {
	spec, _ := service.Object["spec"].(map[string]any)
	if port, set := spec["healthCheckNodePort"].(int64); set {
		visit(spec, "healthCheckNodePort", port)
	}
	ports, _ := spec["ports"].([]any)
	for _, entry := range ports {
		fields, _ := entry.(map[string]any)
		if port, set := fields["nodePort"].(int64); set {
			visit(fields, "nodePort", port)
		}
	}
}

// WithTexts is a copy of a value, with each text in it replaced. Keys stay as they are.
func WithTexts(value any, replace func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = WithTexts(field, replace)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = WithTexts(item, replace)
		}
		return items
	case string:
		return replace(value)
	}
	return value
}
