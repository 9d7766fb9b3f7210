package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// abstainIfNotModelled takes back what the rules found, since a real cluster may have gone another way. A leak stands on any.
func (s *step) abstainIfNotModelled() {
	if gap := s.notModelled(); gap != nil && !slices.ContainsFunc(s.Mismatches, func(m reports.Mismatch) bool { return m.Check == CheckSecrets }) {
		s.NotModelled, s.Mismatches, s.Breach, s.Graded, s.Repeat = gap, nil, nil, nil, false
	}
}

// notModelled is the first thing that a verdict on the step would rest on, and that a real cluster may do otherwise.
func (s *step) notModelled() error {
	if len(s.ServerGaps) > 0 {
		return fmt.Errorf("%w: %s", controllers.ErrNotModelled, s.ServerGaps[0])
	}
	for _, o := range s.Step.Objects {
		for _, gap := range o.Gaps {
			if s.restsOn(o, gap.Field) {
				return gap
			}
		}
	}
	for _, selection := range slices.Concat(s.expect.Selected, cmp.Or(s.expect.Always, &scenario.Always{}).Selected) {
		kind, _ := s.Scenario.Kind(selection.Kind)
		for _, gap := range s.ListedGaps[kind.GroupKind()] {
			if len(gap.Field) == 0 || s.selects(selection, s.Listed[object.ID(gap.Object)], gap.Field) {
				return gap
			}
		}
	}
	return nil
}

func (s *step) selects(selection scenario.Selection, state record.State, field []string) bool {
	want := *cmp.Or(selection.Each, &scenario.ExpectedObject{})
	want.CEL = append(slices.Clip(want.CEL), selection.Where)
	return state.Live != nil && (reads(want, state, field) || selection.Ready != nil && overlap([]string{"status", "conditions"}, field))
}

// restsOn says whether the step looks at a field of an object. With no field, any use of the object counts.
func (s *step) restsOn(o *record.Object, field []string) bool {
	if len(field) == 0 && (o.Manifest != nil || len(o.Writes) > 0 || slices.ContainsFunc(s.Edits, func(edit record.RefusedEdit) bool { return edit.Target == o })) {
		return true
	}
	for name, named := range s.Named {
		if named == o && (len(field) == 0 || s.hasRuleFor(o) || s.expects(name, field)) {
			return true
		}
	}
	return false
}

// hasRuleFor says whether a wait has its own idea of the object's readiness, which may read any field.
func (s *step) hasRuleFor(o *record.Object) bool {
	return s.Wait != nil && !s.Wait.Deleted && slices.ContainsFunc(slices.Collect(maps.Keys(s.Wait.Rules)), func(name string) bool {
		kind, _ := s.Scenario.Kind(name)
		return kind.GroupKind() == o.ID.GroupKind()
	})
}

func (s *step) expects(name string, field []string) bool {
	return reads(s.expect.Objects[name], s.Expected[name], field) ||
		s.expect.Always != nil && reads(s.expect.Always.Objects[name], record.State{Schema: s.Named[name].Schema}, field)
}

func reads(want scenario.ExpectedObject, state record.State, field []string) bool {
	return slices.ContainsFunc(placesRead(want, state), func(place []string) bool { return overlap(place, field) })
}

// overlap says whether one place is within the other. A dot in a key counts as a step, as it may in a written path.
func overlap(a, b []string) bool {
	a, b = strings.FieldsFunc(strings.Join(a, "."), isDot), strings.FieldsFunc(strings.Join(b, "."), isDot)
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}

func isDot(r rune) bool { return r == '.' }

// placesRead gives each place that an expectation looks at, by its field names down to the first list.
func placesRead(want scenario.ExpectedObject, state record.State) [][]string {
	places := leavesOf(want.Match, nil)
	for _, text := range slices.AppendSeq(slices.Clone(want.Absent), maps.Keys(want.Owners)) {
		if path, err := state.Schema.ParsePath(text); err == nil {
			names, _, _ := strings.Cut(path.String(), "[")
			places = append(places, []string{names})
		}
	}
	for _, expression := range want.CEL {
		if compiled, err := predicate.Compile(expression); err == nil {
			places = append(places, compiled.Places()...)
		}
	}
	return places
}

func leavesOf(content map[string]any, above []string) (leaves [][]string) {
	for name, value := range content {
		place := append(slices.Clip(above), name)
		if inner, isMap := value.(map[string]any); isMap && len(inner) > 0 {
			leaves = append(leaves, leavesOf(inner, place)...)
		} else {
			leaves = append(leaves, place)
		}
	}
	return leaves
}
