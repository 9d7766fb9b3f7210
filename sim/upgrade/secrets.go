package upgrade

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
)

const lastApplied = corev1.LastAppliedConfigAnnotation

// isSecret goes by the kind alone: a Secret with a misspelt apiVersion holds secrets all the same.
func (i *item) isSecret() bool { return i.Object.GetKind() == "Secret" }

func secretsIn(items []*item) []map[string]any {
	var secrets []map[string]any
	for _, each := range items {
		if each.isSecret() {
			secrets = append(secrets, each.Object.Object, recordedIn(each.Object))
		}
	}
	return secrets
}

// recordedIn is the manifest in the last-applied annotation, or nil.
func recordedIn(object *unstructured.Unstructured) (recorded map[string]any) {
	_ = json.Unmarshal([]byte(object.GetAnnotations()[lastApplied]), &recorded)
	return recorded
}

// shown hides a Secret's values by where they stand, and anywhere else by their text.
func (p *plan) shown(each *item, differences []content.Difference) []reports.FieldChange {
	changes := make([]reports.FieldChange, len(differences))
	for i, difference := range differences {
		harmless := difference.Path == ".type" || difference.Path == ".immutable" || content.Within(difference.Path, ".metadata.labels")
		value := func(text string) string {
			switch {
			case text == content.Absent || text == "":
				return ""
			case each.isSecret() && !harmless:
				return content.Hidden
			}
			return p.secrets.Replace(text)
		}
		changes[i] = reports.FieldChange{Path: difference.Path, Before: value(difference.Expected), After: value(difference.Actual)}
	}
	return changes
}

// quotedValue finds where a message about a Secret starts to quote it. A short value cannot be found by its text.
var quotedValue = regexp.MustCompile(`(?s)(, got |map\[|\{|unrecognized type|\[\]interface).*`)

func (p *plan) shownMessage(each *item, message string) string {
	message = shorten(p.secrets.Replace(message))
	if each.isSecret() {
		return quotedValue.ReplaceAllString(message, " "+content.Hidden)
	}
	return message
}

// standIns replace Secret values with others that the server treats alike: equal
// where they were equal, about as large, and as valid as base64 and as JSON.
type standIns map[string]string

func (s standIns) replaceIn(secret map[string]any) {
	for _, key := range []string{"data", "stringData"} {
		values, isMap := secret[key].(map[string]any)
		if !isMap && secret[key] != nil {
			secret[key] = content.Hidden
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = s.value(values[name], key == "data")
		}
	}
	object := &unstructured.Unstructured{Object: secret}
	if text, _, _ := unstructured.NestedString(secret, "metadata", "annotations", lastApplied); text != "" {
		recorded := recordedIn(object)
		s.replaceIn(recorded)
		_ = unstructured.SetNestedField(secret, content.Render(recorded)+"\n", "metadata", "annotations", lastApplied) // It was just read there.
	}
}

func (s standIns) value(value any, encoded bool) any {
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

func (s standIns) text(secret string) string {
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
