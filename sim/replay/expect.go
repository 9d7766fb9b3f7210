package replay

import (
	"cmp"
	"fmt"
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
	"github.com/applysim/applysim/sim/scenario"
)

func (s *stage) expectation() scenario.Expect {
	if s.current.Expect == nil {
		return scenario.Expect{}
	}
	return *s.current.Expect
}

// lineOf is that of an expected value.
func (s *stage) lineOf(keys ...string) int {
	return s.current.Line(append([]string{"expect"}, keys...)...)
}

func (s *stage) expectOutcomes(result *applied) {
	expected := s.expectation().Outcomes
	if len(expected) == 0 {
		return
	}
	outcomes := map[id]scenario.Outcome{}
	for _, e := range result.objects {
		if e.manifest != nil || e.before != nil || e.after != nil {
			outcomes[e.id] = e.outcome
		}
	}
	for _, name := range sortedKeys(expected) {
		object := s.world.identify(s.ref(name))
		actual, known := outcomes[object]
		if !known && sameUID(s.current.before[object], s.world.objects[object]) {
			actual = scenario.Unchanged
		}
		if actual != expected[name] {
			s.report(reports.Mismatch{
				Check: "outcomes", Line: s.lineOf("outcomes", name), Object: name,
				Expected: string(expected[name]), Actual: cmp.Or(string(actual), "none: the subject did nothing to it, and it does not exist"),
			})
		}
	}
}

// expectExplanation checks what a subject said of its failure, and how long it took.
func (s *stage) expectExplanation(given answer) {
	expected := s.expectation()
	said := ""
	if given.word != nil {
		said = given.word.Error()
	}
	if !strings.Contains(said, expected.Reason) {
		s.report(reports.Mismatch{
			Check: "reason", Line: s.lineOf("reason"),
			Expected: fmt.Sprintf("an explanation that holds %q", expected.Reason), Actual: cmp.Or(said, "none"),
		})
	}
	if expected.Elapsed == nil {
		return
	}
	elapsed := scenario.Duration(given.elapsed).String()
	if least := expected.Elapsed.Min; least != nil && given.elapsed < time.Duration(*least) {
		s.report(reports.Mismatch{Check: "elapsed", Line: s.lineOf("elapsed", "min"), Expected: "at least " + s.asWritten(*least, "min"), Actual: elapsed})
	}
	if most := expected.Elapsed.Max; most != nil && given.elapsed > time.Duration(*most) {
		s.report(reports.Mismatch{Check: "elapsed", Line: s.lineOf("elapsed", "max"), Expected: "at most " + s.asWritten(*most, "max"), Actual: elapsed})
	}
}

// asWritten spells a bound as the file does, and as the actual time is spelt if that differs.
func (s *stage) asWritten(bound scenario.Duration, key string) string {
	if written := s.current.Text("expect", "elapsed", key); written != "" && written != bound.String() {
		return fmt.Sprintf("%s (%s)", written, bound)
	}
	return bound.String()
}

func (s *stage) expectObjects() {
	expected := s.expectation().Objects
	for _, name := range sortedKeys(expected) {
		object := s.world.identify(s.ref(name))
		check := objectCheck{s, name, s.world.objects[object]}
		want := expected[name]
		if exists := want.Exists == nil || *want.Exists; exists != (check.live != nil) {
			check.fail("exists", nil, "", existence(exists), existence(!exists))
		} else if exists {
			check.match(want.Match)
			check.absent(want.Absent)
			check.owners(want.Owners)
			check.cel(want.CEL, s.current.began[object])
		}
	}
}

func existence(exists bool) string {
	if exists {
		return "true: the object exists"
	}
	return "false: the object does not exist"
}

type objectCheck struct {
	*stage
	name string
	live *unstructured.Unstructured
}

func (c objectCheck) fail(check string, keys []string, path, expected, actual string) {
	c.report(reports.Mismatch{
		Check: check, Line: c.lineOf(append([]string{"objects", c.name, check}, keys...)...),
		Object: c.name, Path: path, Expected: expected, Actual: actual,
	})
}

func (c objectCheck) match(expected scenario.Content) {
	for _, found := range content.Subset(expected, c.live.Object, c.world.shapeOf(c.live)) {
		c.fail("match", found.Keys, found.Path, found.Expected, found.Actual)
	}
}

func (c objectCheck) path(text string) (fieldmanager.Path, bool) {
	path, err := c.Scenario.Path(c.live.GroupVersionKind(), text)
	c.keep(err)
	return path, err == nil
}

func (c objectCheck) absent(paths []string) {
	for i, text := range paths {
		if path, ok := c.path(text); ok && valueAt(path, c.live) != content.Absent {
			c.fail("absent", []string{strconv.Itoa(i)}, text, content.Absent, valueAt(path, c.live))
		}
	}
}

func (c objectCheck) owners(expected map[string][]string) {
	for _, text := range sortedKeys(expected) {
		path, ok := c.path(text)
		if !ok {
			continue
		}
		actual, err := fieldmanager.Owners(c.live, path)
		c.keep(err)
		if want, got := c.managerSet(expected[text]), c.managerSet(actual); want != got {
			c.fail("owners", []string{text}, text, want, got)
		}
	}
}

func (s *stage) managerSet(managers []string) string {
	var shown []string
	for _, manager := range managers {
		shown = append(shown, s.shown(manager))
	}
	return listOf(shown)
}

// shown is a manager's name as scenarios write it.
func (s *stage) shown(manager string) string {
	if manager == s.options.Subject.Manager() {
		return scenario.SubjectManager
	}
	return manager
}

// listOf writes a set.
func listOf(members []string) string {
	return "[" + strings.Join(slices.Compact(slices.Sorted(slices.Values(members))), ", ") + "]"
}

func (c objectCheck) cel(expressions []string, before *unstructured.Unstructured) {
	var earlier map[string]any
	if before != nil {
		earlier = before.Object
	}
	for i, expression := range expressions {
		compiled, err := predicate.Compile(expression)
		if c.keep(err); err != nil {
			continue
		}
		if holds, err := compiled.Holds(c.live.Object, earlier); err != nil {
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
		value, found, _ := unstructured.NestedFieldNoCopy(c.live.Object, strings.Split(selection, ".")[1:]...)
		if text := content.Render(value); found && !strings.ContainsAny(text[:1], "{[") && !content.IsSecret(c.live) {
			shown = append(shown, selection+" is "+text)
		}
	}
	if len(shown) == 0 {
		return ""
	}
	return ", where " + strings.Join(slices.Compact(shown), " and ")
}
