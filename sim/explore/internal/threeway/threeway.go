// Package threeway is a small model of three-way merging, which gives a generated merge its expectation.
package threeway

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/scenario"
)

// Expect says what must come of a merge, or nil where sound merges differ: over
// unions, over what stays of a struct that is dropped, and over what is left empty.
func Expect(merge *scenario.Merge) *scenario.Expect {
	kind := (&unstructured.Unstructured{Object: merge.Desired}).GroupVersionKind()
	shape := mutate.Builtin(kind)
	if merge.CRD != nil {
		var err error
		if shape, err = mutate.Custom(&unstructured.Unstructured{Object: merge.CRD}, kind.Version); err != nil {
			return nil
		}
	}
	m := &merger{custom: merge.CRD != nil, detecting: merge.DetectConflicts}
	result := m.fields(sides{merge.Recorded, merge.Desired, merge.Live}, shape, "")
	switch {
	case m.undecided:
		return nil
	case merge.DetectConflicts && len(m.conflicts) > 0:
		return &scenario.Expect{Error: &scenario.ExpectedError{Class: scenario.ClassConflict, Fields: m.conflicts}}
	}
	return &scenario.Expect{Result: result}
}

// sides are one place in the three inputs, each nil where it has nothing.
type sides struct{ recorded, desired, live any }

type merger struct {
	custom, detecting bool
	undecided         bool
	conflicts         []string
}

func (m *merger) giveUpIf(debatable bool) { m.undecided = m.undecided || debatable }

// conflict notes that the merge undoes someone's change. Only that of a plain value is beyond debate.
func (m *merger) conflict(at sides, path string) {
	if !reflect.DeepEqual(at.live, at.recorded) && !reflect.DeepEqual(at.live, at.desired) {
		m.giveUpIf(m.detecting && (!isScalar(at.live) || strings.Contains(path, "[]")))
		m.conflicts = append(m.conflicts, path)
	}
}

func (m *merger) value(at sides, shape mutate.Shape, path string) any {
	switch at.desired.(type) {
	case scenario.Content:
		if !m.isReplaced(shape) {
			return m.fields(at, shape, path)
		}
	case []any:
		if len(shape.Keys()) > 0 && (m.custom || strings.Contains(shape.PatchStrategy(), "merge")) {
			return m.items(at, shape, path)
		}
		// A list of plain values may merge as a set.
		m.giveUpIf(shape.IsSet() && at.live != nil && !reflect.DeepEqual(at.live, at.recorded))
	}
	// A merge may keep the live spelling of an equal quantity, and a null inside a value that is taken whole.
	m.giveUpIf(shape.IsQuantity() && at.live != nil && at.live != at.desired || holdsNull(at.desired))
	m.conflict(at, path)
	return at.desired
}

func (m *merger) isReplaced(shape mutate.Shape) bool {
	return shape.PatchStrategy() == "replace" || m.custom && shape.IsAtomicMap()
}

func (m *merger) fields(at sides, shape mutate.Shape, path string) scenario.Content {
	recorded, _ := at.recorded.(scenario.Content)
	desired, _ := at.desired.(scenario.Content)
	live, _ := at.live.(scenario.Content)
	result := scenario.Content{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(live)), maps.Keys(desired))))) {
		inner, field, within := sides{recorded[name], desired[name], live[name]}, shape.Field(name), path+"."+name
		_, named := desired[name]
		_, wasNamed := recorded[name]
		switch {
		case inner.desired != nil:
			result[name] = m.value(inner, field, within)
		case named && inner.live != nil:
			m.conflict(inner, within)
		case named:
		case !wasNamed:
			m.giveUpIf(inner.live == nil || shape.IsUnion() || shape.HasType())
			result[name] = inner.live
		default:
			if rest := m.dropped(inner, field, within); rest != nil {
				result[name] = rest
			}
		}
	}
	m.giveUpIf(len(result) == 0 && len(desired) > 0)
	return result
}

// dropped is what stays of a value that was recorded and is no longer desired.
func (m *merger) dropped(at sides, shape mutate.Shape, path string) any {
	if isScalar(at.live) || reflect.DeepEqual(at.live, at.recorded) {
		m.conflict(at, path)
		return nil
	}
	if shape.IsMap() && !m.isReplaced(shape) {
		rest := m.fields(at, shape, path)
		m.giveUpIf(len(rest) == 0)
		return rest
	}
	m.undecided = true
	return nil
}

func (m *merger) items(at sides, shape mutate.Shape, path string) []any {
	recorded, desired, live := m.byKey(at.recorded, shape), m.byKey(at.desired, shape), m.byKey(at.live, shape)
	result := []any{}
	wanted, _ := at.desired.([]any)
	for _, item := range wanted {
		key := shape.KeyOf(item)
		m.giveUpIf(m.detecting && recorded[key] != nil && live[key] == nil)
		result = append(result, m.fields(sides{recorded[key], item, live[key]}, shape.Item(), path+selectorOf(item, shape)))
	}
	held, _ := at.live.([]any)
	othersSeen := false
	for _, item := range held {
		switch key := shape.KeyOf(item); {
		case desired[key] == nil && recorded[key] == nil:
			// Two ports of one name, for example, are not for every merge to keep.
			name := namesOf([]any{item})[0]
			m.giveUpIf(name != "" && slices.Contains(namesOf(wanted), name))
			result, othersSeen = append(result, item), true
		case othersSeen:
			m.undecided = true // Where others' items go among the desired ones is a matter of taste.
		case desired[key] == nil:
			m.giveUpIf(m.detecting && !reflect.DeepEqual(item, recorded[key]))
		}
	}
	return result
}

func (m *merger) byKey(list any, shape mutate.Shape) map[string]any {
	items, _ := list.([]any)
	keyed := map[string]any{}
	for _, item := range items {
		key := shape.KeyOf(item)
		m.giveUpIf(keyed[key] != nil || strings.Contains(key, "null") || strings.Contains(key, `""`) || strings.HasPrefix(key, "[0"))
		keyed[key] = item
	}
	return keyed
}

// selectorOf is "[]" for an item whose path merges may spell in more than one way.
func selectorOf(item any, shape mutate.Shape) string {
	if !slices.Equal(shape.Keys(), []string{"name"}) {
		return "[]"
	}
	return fmt.Sprintf("[name=%q]", namesOf([]any{item})[0])
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, int64, float64, bool:
		return true
	}
	return false
}

func holdsNull(value any) bool {
	switch value := value.(type) {
	case scenario.Content:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsNull)
	case []any:
		return slices.ContainsFunc(value, holdsNull)
	}
	return value == nil
}

func namesOf(items []any) []string {
	names := make([]string, len(items))
	for i, item := range items {
		fields, _ := item.(scenario.Content)
		names[i], _ = fields["name"].(string)
	}
	return names
}
