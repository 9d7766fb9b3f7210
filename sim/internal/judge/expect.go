package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// lineOf is that of an expected value.
func (s *step) lineOf(keys ...string) int { return s.Line(append([]string{"expect"}, keys...)...) }

func (s *step) expectOutcomes() {
	for _, name := range slices.Sorted(maps.Keys(s.expect.Outcomes)) {
		o, expected := s.named(name), s.expect.Outcomes[name]
		actual := string(o.Outcome)
		if o.Manifest == nil && o.LastWrite() < 0 && o.Outcome != scenario.Failed && (o.found == nil || o.After == nil) {
			actual = "none: the subject did nothing to it, and it does not exist"
		} else if s.mayBe(o, expected) {
			continue
		}
		s.report(reports.Mismatch{Line: s.lineOf("outcomes", name), Object: name, Expected: string(expected), Actual: actual})
	}
}

func (s *step) expectReason() {
	said := ""
	if s.failed() {
		said = s.Call.Err.Error()
	}
	if !strings.Contains(said, s.expect.Reason) {
		s.report(reports.Mismatch{Line: s.lineOf("reason"), Expected: fmt.Sprintf("an explanation that contains %q", s.expect.Reason), Actual: cmp.Or(said, "none")})
	}
}

func (s *step) expectElapsed() {
	bounds := cmp.Or(s.expect.Elapsed, &scenario.Elapsed{})
	// A bound is spelt as the file does, and as the actual time is if that differs.
	report := func(key, expected string, bound scenario.Duration) {
		if written := s.Text("expect", "elapsed", key); written != "" && written != bound.String() {
			expected += fmt.Sprintf("%s (%s)", written, bound)
		} else {
			expected += bound.String()
		}
		s.report(reports.Mismatch{Line: s.lineOf("elapsed", key), Expected: expected, Actual: scenario.Duration(s.Call.Elapsed).String()})
	}
	if bounds.Min != nil && s.Call.Elapsed < time.Duration(*bounds.Min) {
		report("min", "at least ", *bounds.Min)
	}
	if bounds.Max != nil && s.Call.Elapsed > time.Duration(*bounds.Max) {
		report("max", "at most ", *bounds.Max)
	}
}

func (s *step) expectWarnings() {
	if s.expect.Warnings == nil {
		return
	}
	received := slices.Compact(slices.Sorted(slices.Values(s.Warnings)))
	for i, text := range s.expect.Warnings {
		if !slices.ContainsFunc(received, func(warning string) bool { return strings.Contains(warning, text) }) {
			s.report(reports.Mismatch{Line: s.lineOf("warnings", strconv.Itoa(i)), Expected: fmt.Sprintf("a warning that contains %q", text), Actual: cmp.Or(strings.Join(received, "; "), "none")})
		}
	}
	for _, warning := range received {
		if !slices.ContainsFunc(s.expect.Warnings, func(text string) bool { return strings.Contains(warning, text) }) {
			s.report(reports.Mismatch{Line: s.lineOf("warnings"), Expected: "no warning but those listed", Actual: warning})
		}
	}
}

// expectFewWrites counts refused writes too. A review of access is sent as a write, and is only a question.
func (s *step) expectFewWrites() {
	if s.expect.MaxWrites == nil {
		return
	}
	count := func(requests []journal.Entry) (writes int) {
		for _, request := range requests {
			if journal.IsWrite(request.Action) && !journal.IsDryRun(request.Action) && !strings.HasSuffix(request.Action.GetResource().Resource, "accessreviews") {
				writes++
			}
		}
		return writes
	}
	writes := count(s.Call.Requests)
	for _, o := range s.objects {
		if o.IsBookkeeping {
			writes -= count(o.Requests)
		}
	}
	if writes > *s.expect.MaxWrites {
		s.report(reports.Mismatch{Line: s.lineOf("maxWrites"), Expected: fmt.Sprintf("at most %d write(s)", *s.expect.MaxWrites), Actual: strconv.Itoa(writes)})
	}
}
