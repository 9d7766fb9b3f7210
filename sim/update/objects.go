package update

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const secretValue = "the new value is a Secret's, which is never written"

// An objectEdit changes what is expected of one object.
type objectEdit struct {
	moment
	live     *unstructured.Unstructured
	expected scenario.Content
}

func (m moment) refreshObject(objects scenario.Content, name string) error {
	e := objectEdit{m, m.object(name).After, under(objects, name)}
	if e.live == nil || e.expected["exists"] == false {
		objects[name] = scenario.Content{"exists": e.live != nil}
		return nil
	}
	if err := e.refreshMatch(name); err != nil {
		return err
	}
	for _, mismatch := range m.record.Mismatches {
		if mismatch.Object != name {
			continue
		}
		if err := e.refreshCheck(mismatch); err != nil {
			return err
		}
	}
	if len(e.expected) == 0 {
		e.expected["exists"] = true
	}
	return nil
}

// refreshMatch moves a field that has gone under "absent", so that the scenario still speaks of it.
func (e objectEdit) refreshMatch(name string) error {
	match := under(e.expected, "match")
	for _, found := range content.Subset(match, e.live.Object, e.shape(e.live)) {
		switch {
		case found.Actual == content.Absent:
			setAt(match, found.Keys, gone{})
			if !e.expectAbsent(found.Path.String()) {
				return e.byHand(e.step.Line(append([]string{"expect", "objects", name, "match"}, found.Keys...)...), "this field was removed, and no path can name it")
			}
		case e.reveals(e.live, found.Path.String(), found.Actual):
			return e.byHand(e.step.Line(append([]string{"expect", "objects", name, "match"}, found.Keys...)...), secretValue)
		default:
			setAt(match, found.Keys, decoded(found.Actual))
		}
	}
	match, _ = sweep(match).(scenario.Content)
	put(e.expected, "match", match)
	return nil
}

// expectAbsent is false for a path that a scenario cannot hold.
func (e objectEdit) expectAbsent(text string) bool {
	_, err := e.Scenario.Path(e.live.GroupVersionKind(), text)
	if err == nil {
		paths, _ := e.expected["absent"].([]any)
		e.expected["absent"] = setOf(nil, append(paths, text))
	}
	return err == nil
}

func (e objectEdit) expectMatch(part scenario.Content) {
	e.expected["match"] = joined(under(e.expected, "match"), part, e.shape(e.live))
}

func (e objectEdit) refreshCheck(mismatch reports.Mismatch) error {
	if mismatch.Check == "cel" {
		return e.byHand(mismatch.Line, "a CEL expression cannot be worked out from what happened")
	}
	if mismatch.Check != "owners" && mismatch.Check != "absent" {
		return nil
	}
	path, err := e.Scenario.Path(e.live.GroupVersionKind(), mismatch.Path)
	if err != nil {
		return e.byHand(mismatch.Line, err.Error())
	}
	if mismatch.Check == "owners" {
		managers, err := fieldmanager.Owners(e.live, path)
		for i, manager := range managers {
			managers[i] = e.shown(manager)
		}
		owners := under(e.expected, "owners")
		owners[mismatch.Path] = setOf(owners[mismatch.Path], managers)
		return err
	}
	part := isolate(e.live.Object, e.shape(e.live), path)
	if e.reveals(e.live, path.String(), content.Render(part)) {
		return e.byHand(mismatch.Line, secretValue)
	}
	e.expectMatch(part)
	paths, _ := e.expected["absent"].([]any)
	paths = slices.DeleteFunc(paths, func(text any) bool { return text == mismatch.Path })
	if e.expected["absent"] = paths; len(paths) == 0 {
		delete(e.expected, "absent")
	}
	return nil
}

// fill is a first expectation for a step: how it ended, and what it changed in objects that were there.
func (m moment) fill() scenario.Content {
	expect := scenario.Content{}
	switch {
	case m.record.Wait != nil:
		expect["verdict"] = m.record.Wait.Verdict
	case m.step.Merge != nil:
		if result, safe := m.mergeResult(); safe {
			put(expect, "result", result)
		}
	case m.step.Apply != nil:
		outcomes, objects := scenario.Content{}, scenario.Content{}
		for name, outcome := range m.record.Outcomes {
			if name, ok := m.spelling(name); ok {
				outcomes[name] = outcome
			}
		}
		for _, manifest := range m.step.Apply.Manifests() {
			name := m.Scenario.NameOf(manifest.Ref())
			put(objects, name, m.changed(name, manifest.Object))
		}
		put(expect, "outcomes", outcomes)
		put(expect, "objects", objects)
	}
	return expect
}

// changed takes its values from the manifest, so that none is one that a server generated.
func (m moment) changed(name string, manifest *unstructured.Unstructured) scenario.Content {
	const longestWorthReading = 400
	object := m.object(name)
	e := objectEdit{m, object.After, scenario.Content{}}
	if object.Before == nil || object.After == nil {
		return nil
	}
	shape := m.shape(e.live)
	for _, found := range content.Diff(content.Of(object.Before), content.Of(e.live), shape) {
		path, err := m.Scenario.Path(e.live.GroupVersionKind(), found.Path.String())
		if err != nil || strings.Contains(found.Path.String()+found.Expected, lastApplied) {
			continue
		}
		if _, named := path.Lookup(manifest.Object); found.Actual == content.Absent {
			e.expectAbsent(found.Path.String())
		} else if named {
			part := isolate(manifest.Object, shape, path)
			text := content.Render(part)
			if len(text) <= longestWorthReading && !m.reveals(e.live, found.Path.String(), text) && len(content.Subset(part, e.live.Object, shape)) == 0 {
				e.expectMatch(part)
			}
		}
	}
	return e.expected
}
