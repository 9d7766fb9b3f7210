package replay

import (
	"cmp"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const noError = "no error"

func (s *stage) expectErrors(failures []diagnosed) {
	expected := s.expectation()
	if expected.MayFail {
		return
	}
	if expected.Error != nil {
		s.expectError(*expected.Error, failures, "", "error")
		return
	}
	for _, name := range sortedKeys(expected.Errors) {
		var own []diagnosed
		if at := slices.IndexFunc(failures, func(failure diagnosed) bool { return failure.id == s.world.identify(s.ref(name)) }); at >= 0 {
			own, failures = []diagnosed{failures[at]}, slices.Concat(failures[:at], failures[at+1:])
		}
		s.expectError(expected.Errors[name], own, name, "errors", name)
	}
	for _, failure := range failures {
		s.report(reports.Mismatch{Check: "error", Object: failure.Object, Expected: noError, Actual: failure.Class + ": " + failure.Message})
	}
}

// expectError wants every failure to be of the class, and their fields and conflicts together to be exactly those listed.
func (s *stage) expectError(expected scenario.ExpectedError, failures []diagnosed, object string, keys ...string) {
	fail := func(key, object, want, got string) {
		s.report(reports.Mismatch{Check: "error." + key, Line: s.lineOf(append(keys, key)...), Object: object, Expected: want, Actual: got})
	}
	if len(failures) == 0 {
		fail("class", object, cmp.Or(string(expected.Class), "an error"), noError)
		return
	}
	wantFields := slices.Clone(expected.Fields)
	var wantConflicts, fields, conflicts []string
	for i, field := range wantFields {
		wantFields[i] = content.Field(field)
	}
	for _, conflict := range expected.Conflicts {
		wantConflicts = append(wantConflicts, content.Field(conflict.Field)+" held by "+s.shown(conflict.Manager))
	}
	for _, failure := range failures {
		if expected.Class != "" && string(expected.Class) != failure.Class {
			fail("class", failure.Object, string(expected.Class), failure.Class+": "+failure.Message)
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
	if expected.Fields != nil && listOf(wantFields) != listOf(fields) {
		fail("fields", object, listOf(wantFields), listOf(fields))
	}
	if expected.Conflicts != nil && listOf(wantConflicts) != listOf(conflicts) {
		fail("conflicts", object, listOf(wantConflicts), listOf(conflicts))
	}
}

// spelling lets a scenario name a list item by its key where the server gave an index.
func (s *stage) spelling(field string, failure diagnosed, wanted []string) string {
	if failure.manifest == nil || slices.Contains(wanted, field) {
		return field
	}
	keyed := content.ByKey(field, failure.manifest.Object, s.world.shapeOf(failure.manifest))
	canonical := func(text string) string {
		if path, err := s.Scenario.Path(failure.manifest.GroupVersionKind(), text); err == nil {
			return path.String()
		}
		return text
	}
	for _, want := range wanted {
		if canonical(want) == canonical(keyed) {
			return want
		}
	}
	return field
}
