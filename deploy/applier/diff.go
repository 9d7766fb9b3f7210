package applier

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/deploy/applier/internal/redact"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// Diff returns what changed or, after a dry run, what would, as a unified diff
// of YAML. It is empty for an object that is unchanged, skipped or failed.
// Status, the server's own metadata and the last-applied annotation are left
// out, and a Secret's values are masked.
func (r Result) Diff() string {
	if !slices.Contains([]Outcome{Created, Configured, Recreated, Removed}, r.Outcome) {
		return ""
	}
	before, after := shown(r.before), shown(r.Live)
	if r.Ref.GroupKind() == kinds.Secret {
		redact.Change(before, after)
	}
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{ // It writes to memory.
		A: linesOf(before), FromFile: r.Ref.String(), FromDate: "live",
		B: linesOf(after), ToFile: r.Ref.String(), ToDate: string(r.Outcome),
		Context: 3,
	})
	if diff == "" {
		// Being recreated is a change even with the same content.
		return fmt.Sprintf("--- %s\tlive\n+++ %[1]s\t%s\n", r.Ref, r.Outcome)
	}
	return diff
}

// Diff joins the [Result.Diff] of every result.
func (rs Results) Diff() string {
	var text strings.Builder
	for _, result := range rs {
		text.WriteString(result.Diff())
	}
	return text.String()
}

// shown copies the part of an object that a diff is about.
func shown(o *object) map[string]any {
	if o == nil {
		return nil
	}
	copied := &object{Object: runtime.DeepCopyJSON(contentOf(o))}
	setEntry(copied, "annotations", corev1.LastAppliedConfigAnnotation, "")
	return copied.Object
}

func linesOf(content map[string]any) []string {
	if content == nil {
		return nil
	}
	text, _ := yaml.Marshal(content) // It was decoded from JSON.
	return slices.Collect(strings.Lines(string(text)))
}
