package replay

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/record"
)

// longestValue keeps a large object from making a large report.
const longestValue = 2000

const hiddenOutput = "(the output is hidden, since it holds a Secret's value)"

// A mask hides Secret values: by where they stand in a Secret, and by their text anywhere else.
type mask struct {
	*content.Secrets
	// leaked says that the subject has put a value somewhere, in any spelling, so that names and paths may hold it too.
	leaked bool
	// output is the subject's explanation, if its output leaks. The end of an output may hold a part of a value that no search would know.
	output string
}

func (m *mask) step(step *reports.Step, made *record.Step, verdict judge.Verdict) {
	m.leaked = m.leaked || slices.ContainsFunc(step.Mismatches, func(each reports.Mismatch) bool { return each.Check == judge.CheckSecrets })
	if m.output = ""; verdict.OutputLeaks && made.Call.Err != nil {
		m.output = made.Call.Err.Error()
	}
	m.mismatches(step.Mismatches, made.Merge != nil && made.Merge.Desired["kind"] == "Secret")
	for i := range step.Errors {
		m.text(&step.Errors[i].Message)
		m.name(&step.Errors[i].Object)
	}
	for i := range step.Changes {
		change := &step.Changes[i]
		for j := range change.Fields {
			field := &change.Fields[j]
			m.changed(&field.Before, change.Object, field.Path)
			m.changed(&field.After, change.Object, field.Path)
			m.name(&field.Path)
		}
		for j := range change.Owners {
			m.name(&change.Owners[j].Path)
		}
		m.name(&change.Object)
	}
	for i := range step.Requests {
		m.name(&step.Requests[i].Path)
	}
	if step.Wait != nil {
		m.text(&step.Wait.Reason)
	}
}

func (m *mask) mismatches(all []reports.Mismatch, ofSecret bool) {
	for i := range all {
		each := &all[i]
		for _, value := range []*string{&each.Expected, &each.Actual} {
			if each.Check == "owners" || each.Check == checkFieldManager || each.Check == judge.CheckSecrets {
				continue
			}
			if (ofSecret || isSecret(each.Object)) && holdsValues(each.Path, *value) {
				*value = content.Hidden
			}
			m.text(value)
		}
		m.name(&each.Object)
		m.name(&each.Path)
	}
}

// changed cuts a value only once it is masked, since half of a Secret's value would not be known.
func (m *mask) changed(value *string, object, path string) {
	switch {
	case *value == content.Absent:
		*value = ""
	case isSecret(object) && holdsValues(path, *value):
		*value = content.Hidden
	case m.leaked:
		*value = m.Hide(*value)
	default:
		*value = m.Replace(*value)
	}
	if len(*value) > longestValue {
		*value = strings.ToValidUTF8((*value)[:longestValue], "") + "…"
	}
}

func (m *mask) text(text *string) {
	if m.output != "" {
		*text = strings.ReplaceAll(*text, m.output, hiddenOutput)
	}
	*text = m.Hide(*text)
}

// name spares one that only resembles a short value, since baselines go by names.
func (m *mask) name(name *string) {
	if m.leaked && len(m.LeaksIn(*name)) > 0 {
		*name = m.Hide(*name)
	}
}

func isSecret(object string) bool {
	return strings.HasPrefix(object, "Secret/") || strings.HasPrefix(object, "Secret.core/")
}

func holdsValues(path, value string) bool {
	const lastApplied = corev1.LastAppliedConfigAnnotation
	return value != "" && value != content.Absent && (strings.HasPrefix(path, ".data") || strings.HasPrefix(path, ".stringData") ||
		strings.HasSuffix(path, lastApplied) || strings.Contains(value, lastApplied) || strings.Contains(value, `"data":`))
}
