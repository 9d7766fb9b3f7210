package replay

import (
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const hidden = content.Hidden

// A mask hides Secret values: by where they stand in a Secret, and by their text anywhere else.
type mask struct{ texts *strings.Replacer }

func newMask(story *scenario.Scenario) mask {
	var secrets []scenario.Content
	for _, object := range story.Written() {
		if content.IsSecret(object) {
			secrets = append(secrets, object.Object)
		}
	}
	for _, step := range story.Steps {
		for _, edit := range step.Edits() {
			if edit.Target().Kind == "Secret" {
				secrets = append(secrets, edit.Patch)
			}
		}
		if mergesSecret(step) {
			secrets = append(secrets, step.Merge.Recorded, step.Merge.Desired, step.Merge.Live)
		}
	}
	return mask{content.Hider(secrets)}
}

func mergesSecret(step scenario.Step) bool {
	return step.Merge != nil && step.Merge.Desired["kind"] == "Secret"
}

func (m mask) result(result *reports.Result, story *scenario.Scenario) {
	m.text(&result.Reason)
	for i := range result.Steps {
		m.step(&result.Steps[i], story.Steps[i])
	}
}

func (m mask) step(step *reports.Step, source scenario.Step) {
	for j := range step.Mismatches {
		each := &step.Mismatches[j]
		if each.Check == "owners" || each.Check == checkFieldManager {
			continue
		}
		secret := isSecretName(each.Object) || mergesSecret(source)
		m.value(&each.Expected, secret, each.Path)
		m.value(&each.Actual, secret, each.Path)
	}
	for j := range step.Errors {
		m.text(&step.Errors[j].Message)
	}
	for _, change := range step.Changes {
		for j := range change.Fields {
			each := &change.Fields[j]
			m.value(&each.Before, isSecretName(change.Object), each.Path)
			m.value(&each.After, isSecretName(change.Object), each.Path)
		}
	}
	if step.Wait != nil {
		m.text(&step.Wait.Reason)
	}
}

func isSecretName(object string) bool {
	return strings.HasPrefix(object, "Secret/") || strings.HasPrefix(object, "Secret.core/")
}

func (m mask) text(text *string) { *text = m.texts.Replace(*text) }

func (m mask) value(value *string, inSecret bool, path string) {
	holdsValues := content.Within(path, ".data") || content.Within(path, ".stringData") || strings.HasSuffix(path, lastApplied) ||
		strings.Contains(*value, lastApplied) || strings.Contains(*value, `"data":`)
	if inSecret && holdsValues && *value != "" && *value != content.Absent {
		*value = hidden
	}
	m.text(value)
}
