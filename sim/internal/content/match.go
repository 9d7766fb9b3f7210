// Package content compares unstructured Kubernetes content, by the shape of its kind.
package content

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/object"
)

// Absent stands for a field that is not there, which null and empty are not.
const Absent = "(absent)"

// A Difference is one place where two values part. Both sides are JSON, or Absent.
type Difference struct {
	Path object.Path
	// Keys lead to the place in the expected value, as map keys and list indexes.
	Keys             []string
	Expected, Actual string
}

type rule int

const (
	// exact wants nothing more and nothing less, in the same order.
	exact rule = iota
	// subset lets maps and keyed lists hold more, unless the expected one is empty.
	subset
	// manifest also allows for what a server does to one: it drops nulls and
	// empty maps and lists, and fills in defaults inside any list.
	manifest
	// verbatim is manifest, but wants the empty maps and lists too.
	verbatim
	// diff is exact, but pairs the items of keyed lists by key.
	diff
)

func (r rule) isOfManifest() bool { return r == manifest || r == verbatim }

// Exact lists where actual is not expected.
func Exact(expected, actual map[string]any, shape fieldmanager.Shape) []Difference {
	return walk(exact, expected, actual, shape)
}

// Subset lists where actual lacks what expected holds. Keyed lists match by key, and others exactly.
func Subset(expected, actual map[string]any, shape fieldmanager.Shape) []Difference {
	return walk(subset, expected, actual, shape)
}

// Unstored lists what a manifest asks for and an object does not hold.
func Unstored(asked, actual map[string]any, shape fieldmanager.Shape) []Difference {
	return walk(manifest, asked, actual, shape)
}

// UnstoredOrEmpty also lists the empty maps and lists that are gone. Only the server can say which of them it drops itself.
func UnstoredOrEmpty(asked, actual map[string]any, shape fieldmanager.Shape) []Difference {
	return walk(verbatim, asked, actual, shape)
}

// Diff lists what changed, with before as Expected and after as Actual.
func Diff(before, after map[string]any, shape fieldmanager.Shape) []Difference {
	return walk(diff, before, after, shape)
}

type missing struct{}

type place struct {
	rule  rule
	shape fieldmanager.Shape
	// path and keys share memory with those of other places, until a difference copies them.
	path object.Path
	keys []string
}

func (p place) into(shape fieldmanager.Shape, element fieldpath.PathElement, key string) place {
	return place{p.rule, shape, object.Path{Elements: append(p.path.Elements, element), Root: p.path.Root}, append(p.keys, key)}
}

func (p place) differ(expected, actual any) []Difference {
	return p.differAs(Render(expected), Render(actual))
}

func (p place) differAs(expected, actual string) []Difference {
	return []Difference{{object.Path{Elements: p.path.Elements.Copy(), Root: p.path.Root}, slices.Clone(p.keys), expected, actual}}
}

func walk(by rule, expected, actual map[string]any, shape fieldmanager.Shape) []Difference {
	return place{rule: by, shape: shape, path: object.Path{Root: shape}}.maps(expected, actual)
}

func (p place) values(expected, actual any) []Difference {
	if p.rule.isOfManifest() && expected == nil || p.rule == manifest && isEmpty(expected) && (actual == missing{} || actual == nil) {
		return nil
	}
	mustBeEmpty := p.rule == subset && isEmpty(expected)
	switch expected := expected.(type) {
	case map[string]any:
		fields, isMap := actual.(map[string]any)
		// Going on into a map that is not there names each value that was expected in it.
		if isMap && !mustBeEmpty || actual == (missing{}) && len(expected) > 0 && p.rule != diff {
			return p.maps(expected, fields)
		}
	case []any:
		if items, isList := actual.([]any); isList && !mustBeEmpty {
			return p.lists(expected, items)
		}
	}
	if Equal(expected, actual) {
		return nil
	}
	return p.differ(expected, actual)
}

func (p place) maps(expected, actual map[string]any) []Difference {
	names := slices.Collect(maps.Keys(expected))
	if p.rule == exact || p.rule == diff {
		names = slices.AppendSeq(names, maps.Keys(actual))
	}
	slices.Sort(names)
	var found []Difference
	for _, name := range slices.Compact(names) {
		shape, _ := p.shape.Field(name)
		found = append(found, p.into(shape, fieldpath.PathElement{FieldName: &name}, name).values(lookup(expected, name), lookup(actual, name))...)
	}
	return found
}

func (p place) lists(expected, actual []any) []Difference {
	keyed := len(p.shape.Keys()) > 0
	switch {
	case keyed && p.rule == diff:
		return p.diffByKey(expected, actual)
	case keyed && p.rule != exact:
		return p.matchByKey(expected, actual)
	case p.shape.IsSet() && p.rule.isOfManifest():
		for _, item := range expected {
			if !slices.ContainsFunc(actual, func(held any) bool { return Equal(item, held) }) {
				return p.differ(expected, actual)
			}
		}
		return nil
	case len(expected) != len(actual):
		return p.differ(expected, actual)
	}
	if p.rule == subset {
		p.rule = exact
	}
	var found []Difference
	for i := range expected {
		found = append(found, p.into(p.shape.Item(), fieldpath.PathElement{Index: &i}, strconv.Itoa(i)).values(expected[i], actual[i])...)
	}
	return found
}

// matchByKey lets an expected item leave out part of a composite key, so it takes the best of the candidates.
func (p place) matchByKey(expected, actual []any) []Difference {
	var found []Difference
	taken, places := make([]bool, len(actual)), make([]int, len(expected))
	keys := p.shape.Keys()
	for _, i := range mostSpecificFirst(expected, keys) {
		at := p.into(p.shape.Item(), object.KeyOf(expected[i], keys), strconv.Itoa(i))
		best, differences := -1, []Difference(nil)
		for j, candidate := range actual {
			if taken[j] || !sharesKey(expected[i], candidate, keys) {
				continue
			}
			if these := at.values(expected[i], candidate); best < 0 || len(these) < len(differences) {
				best, differences = j, these
			}
		}
		if best < 0 {
			differences = at.differ(expected[i], missing{})
		} else {
			taken[best], places[i] = true, best
		}
		found = append(found, differences...)
	}
	// Init containers run in order, and variables refer to earlier ones.
	if p.rule.isOfManifest() && len(found) == 0 && !slices.IsSorted(places) {
		return p.differAs(order(expected, keys), order(actual, keys))
	}
	return found
}

func order(items []any, keys []string) string {
	text := "in the order"
	for _, item := range items {
		text += " " + selector(item, keys)
	}
	return text
}

func mostSpecificFirst(items []any, keys []string) []int {
	var whole, partial []int
	for i, item := range items {
		fields, _ := item.(map[string]any)
		if slices.ContainsFunc(keys, func(key string) bool { return fields[key] == nil }) {
			partial = append(partial, i)
		} else {
			whole = append(whole, i)
		}
	}
	return append(whole, partial...)
}

func (p place) diffByKey(before, after []any) []Difference {
	if Equal(before, after) {
		return nil
	}
	was, is := map[string]any{}, map[string]any{}
	for _, item := range before {
		was[selector(item, p.shape.Keys())] = item
	}
	for _, item := range after {
		is[selector(item, p.shape.Keys())] = item
	}
	var found []Difference
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))))) {
		either, kept := is[key]
		if !kept {
			either = was[key]
		}
		element := object.KeyOf(either, p.shape.Keys())
		found = append(found, p.into(p.shape.Item(), element, key).values(lookup(was, key), lookup(is, key))...)
	}
	if len(found) == 0 || len(was) < len(before) || len(is) < len(after) {
		// Only the order changed, or a repeated key hides an item.
		return p.differ(before, after)
	}
	return found
}

func sharesKey(expected, actual any, keys []string) bool {
	want, _ := expected.(map[string]any)
	have, _ := actual.(map[string]any)
	for _, key := range keys {
		if want[key] != nil && want[key] != "" && !Equal(want[key], have[key]) {
			return false
		}
	}
	return true
}

// selector writes a list item's key as the server does.
func selector(item any, keys []string) string {
	return object.Path{Elements: fieldpath.Path{object.KeyOf(item, keys)}}.String()
}

func lookup(fields map[string]any, name string) any {
	if value, found := fields[name]; found {
		return value
	}
	return missing{}
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return false
}

// Equal goes by JSON, in which 1 and 1.0 are the same number.
func Equal(a, b any) bool {
	x, isText := a.(string)
	if y, alsoText := b.(string); isText && alsoText {
		return x == y
	}
	return reflect.DeepEqual(a, b) || Render(a) == Render(b)
}

// Render writes a value as compact JSON.
func Render(value any) string {
	if value == (missing{}) {
		return Absent
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprintf("(not JSON: %v)", err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Shown is a value as a difference shows it, where nil is a field that is not there.
func Shown(value any) string {
	if value == nil {
		return Absent
	}
	return Render(value)
}

// Fits says whether a shape has every field of a value.
func Fits(value any, shape fieldmanager.Shape) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			// A dollar starts a directive of a strategic merge patch.
			if field, known := shape.Field(name); !strings.HasPrefix(name, "$") && (!known || !Fits(inner, field)) {
				return false
			}
		}
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !Fits(item, shape.Item()) })
	}
	return true
}

// Set writes names in order, each once.
func Set(members []string) string {
	return "[" + strings.Join(slices.Compact(slices.Sorted(slices.Values(members))), ", ") + "]"
}

// Existence says whether an object exists, as a difference shows it.
func Existence(exists bool) string {
	if exists {
		return "true: the object exists"
	}
	return "false: the object does not exist"
}
