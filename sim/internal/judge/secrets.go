package judge

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
)

// keepsSecrets looks for Secret values in all that the subject wrote unasked, printed or returned.
func (s *step) keepsSecrets() {
	if !s.Secrets.Any() {
		return
	}
	report := func(leak content.Leak, in reports.Mismatch) {
		in.Check, in.Line, in.Expected = s.rule, s.Line(), fmt.Sprintf("no trace of the key %q of %s", leak.Key, leak.Holders[0])
		s.Add(in)
	}
	for _, o := range s.objects {
		isSecret := o.ID.GroupKind() == object.SecretKind
		if isSecret && s.ownsWhole(o) {
			continue
		}
		for _, added := range o.accountOf().added {
			text, isText := added.After.(string)
			if !isText {
				text = content.Render(added.After)
			}
			if isSecret && added.Path.Under("metadata", "annotations", corev1.LastAppliedConfigAnnotation) {
				continue
			}
			for _, leak := range append(s.Secrets.LeaksIn(text), s.Secrets.LeaksIn(added.Path.String())...) {
				if !isSecret || !added.Path.Under("data") || !slices.Contains(leak.Holders, o.ID) {
					report(leak, reports.Mismatch{Object: o.ID.String(), Path: added.Path.String(), Actual: "its value was written here"})
				}
			}
		}
	}
	leaks := s.Secrets.LeaksIn(s.Call.Output)
	if s.OutputLeaks = len(leaks) > 0; !s.OutputLeaks && s.failed() {
		leaks = s.Secrets.LeaksIn(s.Call.Err.Error())
	}
	if len(leaks) > 0 {
		report(leaks[0], reports.Mismatch{Object: leaks[0].Holders[0].String(), Actual: "its value is in the subject's output"})
	}
}
