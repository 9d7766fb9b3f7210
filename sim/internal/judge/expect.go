package judge

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/record"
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
		s.report(reports.Mismatch{Line: s.lineOf("reason"), Expected: fmt.Sprintf("an explanation that holds %q", s.expect.Reason), Actual: cmp.Or(said, "none")})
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

func (s *step) expectObjects() {
	for _, name := range slices.Sorted(maps.Keys(s.expect.Objects)) {
		check, want := objectCheck{s, name, s.Expected[name]}, s.expect.Objects[name]
		if exists := want.Exists == nil || *want.Exists; exists != (check.Live != nil) {
			check.fail("exists", nil, "", content.Existence(exists), content.Existence(!exists))
		} else if exists {
			check.match(want.Match)
			check.absent(want.Absent)
			check.owners(want.Owners)
			check.cel(want.CEL, s.Named[name].Began)
		}
	}
}

type objectCheck struct {
	*step
	name string
	record.State
}

func (c objectCheck) fail(check string, keys []string, path, expected, actual string) {
	c.report(reports.Mismatch{
		Check: check, Line: c.lineOf(append([]string{"objects", c.name, check}, keys...)...),
		Object: c.name, Path: path, Expected: expected, Actual: actual,
	})
}

func (c objectCheck) match(expected scenario.Content) {
	for _, found := range content.Subset(expected, c.Live.Object, c.Schema.Root()) {
		c.fail("match", found.Keys, found.Path.String(), found.Expected, found.Actual)
	}
}

func (c objectCheck) path(text string) (fieldmanager.Path, bool) {
	path, err := c.Scenario.Path(c.Live.GroupVersionKind(), text)
	c.Err = cmp.Or(c.Err, err)
	return path, err == nil
}

func (c objectCheck) absent(paths []string) {
	for i, text := range paths {
		if path, ok := c.path(text); ok {
			if value, found := path.Lookup(c.Live.Object); found {
				c.fail("absent", []string{strconv.Itoa(i)}, text, content.Absent, content.Render(value))
			}
		}
	}
}

func (c objectCheck) owners(expected map[string][]string) {
	for _, text := range slices.Sorted(maps.Keys(expected)) {
		if path, ok := c.path(text); ok {
			actual, err := fieldmanager.Owners(c.Live, path)
			if c.Err = cmp.Or(c.Err, err); c.managerSet(expected[text]) != c.managerSet(actual) {
				c.fail("owners", []string{text}, text, c.managerSet(expected[text]), c.managerSet(actual))
			}
		}
	}
}

func (s *step) managerSet(managers []string) string {
	var shown []string
	for _, manager := range managers {
		shown = append(shown, s.shown(manager))
	}
	return content.Set(shown)
}

// shown is a manager's name as scenarios write it.
func (s *step) shown(manager string) string {
	if manager == s.Subject.Manager() {
		return scenario.SubjectManager
	}
	return manager
}

func (c objectCheck) cel(expressions []string, before *unstructured.Unstructured) {
	earlier := cmp.Or(before, &unstructured.Unstructured{}).Object
	for i, expression := range expressions {
		compiled, err := predicate.Compile(expression)
		if c.Err = cmp.Or(c.Err, err); err != nil {
			continue
		}
		if holds, err := compiled.Holds(c.Live.Object, earlier); err != nil {
			c.fail("cel", []string{strconv.Itoa(i)}, "", expression, "an error: "+err.Error())
		} else if !holds {
			c.fail("cel", []string{strconv.Itoa(i)}, "", expression, "false"+c.valuesIn(expression))
		}
	}
}

var plainSelection = regexp.MustCompile(`\bobject(\.[A-Za-z_]\w*)+`)

// valuesIn shows the single values that an expression reads by plain paths.
func (c objectCheck) valuesIn(expression string) string {
	var shown []string
	for _, selection := range plainSelection.FindAllString(expression, -1) {
		value, found, _ := unstructured.NestedFieldNoCopy(c.Live.Object, strings.Split(selection, ".")[1:]...)
		if text := content.Render(value); found && !strings.ContainsAny(text[:1], "{[") && !content.IsSecret(c.Live) {
			shown = append(shown, selection+" is "+text)
		}
	}
	if len(shown) == 0 {
		return ""
	}
	return ", where " + strings.Join(slices.Compact(shown), " and ")
}
