package content

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// StandIns replace Secret values with others that the server treats alike: equal
// where they were equal, about as large, and as valid as base64 and as JSON.
type StandIns map[string]string

// ReplaceIn changes a Secret: its values, whatever stands under a misspelt key, and the annotations in which tools keep copies.
func (s StandIns) ReplaceIn(secret map[string]any) {
	for _, key := range []string{"data", "stringData"} {
		values, isMap := secret[key].(map[string]any)
		if !isMap && secret[key] != nil {
			secret[key] = Hidden
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = s.value(values[name], key == "data")
		}
	}
	const lastApplied = corev1.LastAppliedConfigAnnotation
	for _, key := range slices.Sorted(maps.Keys(secret)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"}, key) {
			secret[key] = Hidden
		}
	}
	found, _, _ := unstructured.NestedFieldNoCopy(secret, "metadata", "annotations")
	annotations, _ := found.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if key != lastApplied && !IsHarmlessAnnotation(key) {
			annotations[key] = s.value(annotations[key], false)
		}
	}
	if text, _, _ := unstructured.NestedString(secret, "metadata", "annotations", lastApplied); text != "" {
		var recorded map[string]any
		_ = json.Unmarshal([]byte(text), &recorded) // What cannot be read is dropped.
		s.ReplaceIn(recorded)
		_ = unstructured.SetNestedField(secret, Render(recorded)+"\n", "metadata", "annotations", lastApplied) // It was just read there.
	}
}

// IsHarmlessAnnotation says whether a Secret's annotation is one that changes how it is deployed, and that is known to hold no value of it.
func IsHarmlessAnnotation(key string) bool {
	return strings.HasPrefix(key, "helm.sh/") || strings.HasPrefix(key, "meta.helm.sh/") || strings.HasPrefix(key, "kubernetes.io/service-account.")
}

func (s StandIns) value(value any, encoded bool) any {
	text, isText := value.(string)
	switch {
	case value == nil || value == "":
		return value
	case !isText:
		return int64(0)
	case !encoded:
		return s.text(text)
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "not base64!"
	}
	return base64.StdEncoding.EncodeToString([]byte(s.text(string(decoded))))
}

func (s StandIns) text(secret string) string {
	if _, known := s[secret]; !known {
		standIn := fmt.Sprintf("stand-in-%d", len(s)+1)
		if json.Unmarshal([]byte(secret), &map[string]any{}) == nil {
			standIn = fmt.Sprintf(`{%q:0}`, standIn)
		}
		// Rounding the length keeps a large Secret large, and tells nothing of a password.
		const step = 1024
		s[secret] = standIn + strings.Repeat(" ", max(0, len(secret)/step*step-len(standIn)))
	}
	return s[secret]
}
