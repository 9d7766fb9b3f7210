package upgrade

import (
	"encoding/base64"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
)

const lastApplied = corev1.LastAppliedConfigAnnotation

// isSecret goes by the kind alone: a Secret with a misspelt apiVersion holds secrets all the same.
func (i *item) isSecret() bool { return i.Object.GetKind() == "Secret" }

func secretsIn(items []*item) []map[string]any {
	var secrets []map[string]any
	for _, each := range items {
		if each.isSecret() && !helm.IsRecord(each.Object) {
			secrets = append(secrets, each.Object.Object, content.LastApplied(each.Object))
		}
	}
	return secrets
}

// shown hides a Secret's values by where they stand, and anywhere else by their text.
func (p *plan) shown(each *item, differences []content.Difference) []reports.FieldChange {
	changes := make([]reports.FieldChange, len(differences))
	for i, difference := range differences {
		harmless := difference.Path.Under("type") || difference.Path.Under("immutable") || difference.Path.Under("metadata", "labels")
		value := func(text string) string {
			switch {
			case text == content.Absent || text == "":
				return ""
			case each.isSecret() && !harmless:
				return content.Hidden
			}
			return p.secrets.Replace(text)
		}
		changes[i] = reports.FieldChange{Path: difference.Path.String(), Before: value(difference.Expected), After: value(difference.Actual)}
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

// freeText are the keys under which any text is valid. Elsewhere a Secret's value can only be a name that happens to equal it.
var freeText = []string{"annotations", "data", "binaryData", "value", "args", "command"}

// withoutSecrets is a manifest that is no Secret, less the copies that it holds of a Secret's values.
func (p *plan) withoutSecrets(manifest map[string]any) map[string]any {
	isCustom := !object.IsBuiltin((&unstructured.Unstructured{Object: manifest}).GroupVersionKind().Group)
	var visit func(value any)
	visit = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, each := range value {
				visit(each)
			}
		case map[string]any:
			for key, field := range value {
				if !slices.Contains(freeText, key) && (!isCustom || key != "spec") {
					visit(field)
					continue
				}
				value[key] = content.WithTexts(field, func(text string) string {
					hidden := p.secrets.Replace(text)
					if key == "binaryData" && hidden != text {
						return base64.StdEncoding.EncodeToString([]byte(hidden))
					}
					return hidden
				})
			}
		}
	}
	visit(manifest)
	return manifest
}
