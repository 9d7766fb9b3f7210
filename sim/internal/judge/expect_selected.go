package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// mostNamed is how many of the selected objects a mismatch names.
const mostNamed = 5

func (s *step) expectSelected() {
	for i, selection := range s.expect.Selected {
		s.checkSelection([]string{"selected", strconv.Itoa(i)}, selection, s.Listed)
	}
}

// expectAlways reports only the first moment at which something does not hold.
func (s *step) expectAlways() {
	states, sound := map[object.ID]record.State{}, len(s.Mismatches)
	for _, moment := range s.Moments {
		maps.Copy(states, moment.Changed)
		for _, name := range slices.Sorted(maps.Keys(s.expect.Always.Objects)) {
			named := s.Named[name]
			objectCheck{s, []string{"always", "objects", name}, name, states[named.ID]}.all(s.expect.Always.Objects[name], named.Began)
		}
		for i, selection := range s.expect.Always.Selected {
			s.checkSelection([]string{"always", "selected", strconv.Itoa(i)}, selection, states)
		}
		for i := sound; i < len(s.Mismatches); i++ {
			s.Mismatches[i].Expected += " at every moment"
			s.Mismatches[i].Actual += ", " + scenario.Duration(moment.At).String() + " into the step"
		}
		if len(s.Mismatches) > sound {
			return
		}
	}
}

func (s *step) checkSelection(keys []string, selection scenario.Selection, states map[object.ID]record.State) {
	found, err := s.selectFrom(states, selection)
	if err != nil {
		s.report(reports.Mismatch{Line: s.lineOf(append(keys, "where")...), Object: selection.Kind, Expected: selection.Where, Actual: "an error: " + err.Error()})
		return
	}
	if least, most := selection.Bounds(); len(found) < least || len(found) > most {
		s.report(reports.Mismatch{Line: s.lineOf(keys...), Object: selection.Kind, Expected: describeSelection(selection, len(found)), Actual: counted(found)})
	}
	sound := len(s.Mismatches)
	for _, id := range found {
		// Replicas fail alike, so one is enough.
		if selection.Each != nil && len(s.Mismatches) == sound {
			objectCheck{s, slices.Concat(keys, []string{"each"}), id.String(), states[id]}.all(*selection.Each, nil)
		}
	}
}

func (s *step) selectFrom(states map[object.ID]record.State, selection scenario.Selection) (found []object.ID, err error) {
	kind, _ := s.Scenario.Kind(selection.Kind)
	selector, _ := labels.Parse(selection.Selector)
	for id, state := range states {
		inNamespace := id.Namespace == "" || selection.Namespace == scenario.AllNamespaces || id.Namespace == cmp.Or(selection.Namespace, scenario.DefaultNamespace)
		if state.Live != nil && id.GroupKind() == kind.GroupKind() && inNamespace && selector.Matches(labels.Set(state.Live.GetLabels())) &&
			(selection.Ready == nil || *selection.Ready == isReady(state.Live)) {
			found = append(found, id)
		}
	}
	if slices.SortFunc(found, object.ID.Compare); selection.Where == "" {
		return found, nil
	}
	where, err := predicate.Compile(selection.Where)
	if err != nil {
		return nil, err
	}
	var kept []object.ID
	for _, id := range found {
		if holds, err := where.Holds(states[id].Live.Object, nil); err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		} else if holds {
			kept = append(kept, id)
		}
	}
	return kept, nil
}

func isReady(live *unstructured.Unstructured) bool {
	return !object.IsTerminating(live) && slices.ContainsFunc(object.Maps(live.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == "Ready" && condition["status"] == "True"
	})
}

func describeSelection(selection scenario.Selection, found int) string {
	least, most := selection.Bounds()
	text := strconv.Itoa(least)
	if least != most && found < least {
		text = "at least " + text
	} else if least != most {
		text = "at most " + strconv.Itoa(most)
	}
	if selection.Ready != nil && *selection.Ready {
		text += " ready"
	} else if selection.Ready != nil {
		text += " not ready"
	}
	if selection.Selector != "" {
		text += " with " + selection.Selector
	}
	if selection.Where != "" {
		text += " where " + selection.Where
	}
	return text
}

func counted(found []object.ID) string {
	var names []string
	for _, id := range found[:min(len(found), mostNamed)] {
		names = append(names, id.Name)
	}
	if len(found) > mostNamed {
		names = append(names, "…")
	}
	return strings.TrimSuffix(fmt.Sprintf("%d (%s)", len(found), strings.Join(names, ", ")), " ()")
}
