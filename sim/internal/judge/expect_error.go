package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const noError = "no error"

func (s *step) expectErrors() {
	if s.expect.MayFail {
		return
	}
	if s.expect.Error != nil {
		s.expectError(*s.expect.Error, s.Failures, "", "error")
		return
	}
	expected := map[*Object]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.expect.Errors)) {
		var own []Failure
		if o := s.named(name); s.mayBe(o, scenario.Failed) {
			expected[o], own = true, []Failure{s.failureOf(o)}
		}
		s.expectError(s.expect.Errors[name], own, name, "errors", name)
	}
	for _, failure := range s.Failures {
		// An object that may as well have been skipped need not be listed beside the one that is.
		if o := failure.of; !expected[o] && (o == nil || o.OrElse == "" || len(expected) == 0) {
			s.report(reports.Mismatch{Object: failure.Object, Expected: noError, Actual: failure.Class + ": " + failure.Message})
		}
	}
}

// expectError wants every failure to be of the class, and their fields and conflicts together to be exactly those listed.
func (s *step) expectError(expected scenario.ExpectedError, failures []Failure, object string, keys ...string) {
	fail := func(key, object, want, got string) {
		s.report(reports.Mismatch{Check: "error." + key, Line: s.lineOf(append(keys, key)...), Object: object, Expected: want, Actual: got})
	}
	if len(failures) == 0 {
		fail("class", object, cmp.Or(string(expected.Class), "an error"), noError)
		return
	}
	var wantFields, wantConflicts, fields, conflicts []string
	for _, field := range expected.Fields {
		wantFields = append(wantFields, content.Field(field))
	}
	for _, conflict := range expected.Conflicts {
		wantConflicts = append(wantConflicts, content.Field(conflict.Field)+" held by "+s.shown(conflict.Manager))
	}
	for _, failure := range failures {
		if expected.Class != "" && !failure.is(expected.Class) {
			fail("class", failure.Object, string(expected.Class), failure.Class+": "+failure.Message)
		} else if !failure.Met && s.expect.Reason == "" {
			// With a reason, the author has said which of the tool's own refusals is meant.
			fail("class", failure.Object, `an error caused by the cluster, or a "reason" that matches the tool's own error`, "the tool's own error: "+failure.Message)
		}
		got := "no refusal by the server: " + failure.Message
		if status := failure.status; status.Code != 0 {
			got = fmt.Sprintf("%d %s: %s", status.Code, cmp.Or(status.Reason, "with no reason"), status.Message)
		}
		if expected.Code != 0 && expected.Code != int(failure.status.Code) {
			fail("code", failure.Object, strconv.Itoa(expected.Code), got)
		}
		if expected.Reason != "" && string(expected.Reason) != string(failure.status.Reason) {
			fail("reason", failure.Object, string(expected.Reason), got)
		}
		if !strings.Contains(failure.status.Message, expected.Message) {
			fail("message", failure.Object, fmt.Sprintf("a message that contains %q", expected.Message), got)
		}
		for _, field := range failure.Fields {
			fields = append(fields, s.spelling(field, failure, wantFields))
		}
		for _, conflict := range failure.Conflicts {
			conflicts = append(conflicts, conflict.Field+" held by "+s.shown(conflict.Manager))
		}
	}
	if len(failures) == 1 {
		object = failures[0].Object
	}
	if expected.Fields != nil && content.Set(wantFields) != content.Set(fields) {
		fail("fields", object, content.Set(wantFields), content.Set(fields))
	}
	if expected.Conflicts != nil && content.Set(wantConflicts) != content.Set(conflicts) {
		fail("conflicts", object, content.Set(wantConflicts), content.Set(conflicts))
	}
}

// spelling lets a scenario name a list item by its key where the server gave an index.
func (s *step) spelling(field string, failure Failure, wanted []string) string {
	if failure.manifest == nil || slices.Contains(wanted, field) {
		return field
	}
	canonical := func(text string) string {
		if path, err := s.Scenario.Path(failure.manifest.GroupVersionKind(), text); err == nil {
			return path.String()
		}
		return text
	}
	keyed := canonical(content.ByKey(field, failure.manifest.Object, failure.of.Schema.Root()))
	if at := slices.IndexFunc(wanted, func(want string) bool { return canonical(want) == keyed }); at >= 0 {
		return wanted[at]
	}
	return field
}
