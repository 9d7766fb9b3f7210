package upgrade

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"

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
