package judge

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

func (s *step) expectObjects() {
	for _, name := range slices.Sorted(maps.Keys(s.expect.Objects)) {
		objectCheck{s, []string{"objects", name}, name, s.Expected[name]}.all(s.expect.Objects[name], s.Named[name].Began)
	}
}

type objectCheck struct {
	*step
	// keys lead from "expect" to what is expected.
	keys []string
	name string
	record.State
}

func (c objectCheck) all(want scenario.ExpectedObject, before *unstructured.Unstructured) {
	if exists := want.Exists == nil || *want.Exists; exists != (c.Live != nil) {
		c.fail("exists", nil, "", content.Existence(exists), content.Existence(!exists))
	} else if exists {
		c.match(want.Match)
		c.absent(want.Absent)
		c.owners(want.Owners)
		c.cel(want.CEL, before)
	}
}

func (c objectCheck) fail(check string, keys []string, path, expected, actual string) {
	mismatch := reports.Mismatch{Line: c.lineOf(slices.Concat(c.keys, []string{check}, keys)...), Object: c.name, Path: path, Expected: expected, Actual: actual}
	if c.keys[0] == "objects" {
		mismatch.Check = check
	}
	c.report(mismatch)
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
