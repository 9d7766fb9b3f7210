package main

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// families are the values tried for a scalar. Those of one family have one format, so one can replace another.
var families = map[apischema.Form][][]any{
	apischema.String: {
		{"cedar", "maple", "willow"},
		{"/cedar", "/maple", "/willow"},
		{"cedar.example", "maple.example", "willow.example"},
		{"trees.example/cedar", "trees.example/maple", "trees.example/willow"},
		{"192.0.2.1", "192.0.2.2", "192.0.2.3"},
		{"192.0.2.0/25", "192.0.2.0/24"},
		{"1 < 2", "2 < 3"},
		{"https://cedar.example", "https://maple.example"},
		{"v1", "v2"},
	},
	apischema.Integer:     {{int64(2), int64(3), int64(1)}, {int64(3700), int64(3800)}},
	apischema.Number:      {{0.5, 1.5}},
	apischema.Boolean:     {{true, false}},
	apischema.IntOrString: {{int64(2), "http", "30%", int64(3)}},
	apischema.Quantity:    {{"2", "3", "1"}, {"2Gi", "3Gi"}},
	apischema.Time:        {{"2030-01-02T03:04:05Z", "2031-01-02T03:04:05Z"}, {"2030-01-02T03:04:05.000006Z", "2031-01-02T03:04:05.000006Z"}},
	apischema.Bytes:       {{"AP8QY2VkYXI=", "AP8QbWFwbGU="}},
	apischema.Opaque:      {{tree.Object{"tree": "cedar"}, tree.Object{"tree": "maple"}}, {tree.Object{}}},
}

// mapKeys are tried in turn for a map's first entry.
var mapKeys = []string{"cedar", "cpu", "storage", "trees.example/cedar"}

// values proposes what a field might hold. Only the server knows whether it may.
type values struct {
	examples map[string][]any
	// supported is what the server has said that a field takes, where its schema does not.
	supported map[*apischema.Field][]any
}

// lookup finds the entry of a field by the end of its ID, such as "PodSpec.containers" or "caBundle". The longest key wins.
func lookup[T any](entries map[string]T, field *apischema.Field) (entry T, found bool) {
	for key, more := field.ID, true; more && !found; _, key, more = strings.Cut(key, ".") {
		entry, found = entries[key]
	}
	return entry, found
}

// named lists the values that an example, the schema or the server names for a field, or for its items.
func (v values) named(field *apischema.Field) []any {
	if examples, found := lookup(v.examples, field); found {
		return examples
	}
	return slices.DeleteFunc(slices.Concat(field.Type.Element().Enum, v.supported[field]), tree.IsZero)
}

// candidates are whole values for a field. A struct has what its schema requires.
func (v values) candidates(field *apischema.Field) []any { return v.ofType(field, field.Type) }

func (v values) ofType(field *apischema.Field, of *apischema.Type) (candidates []any) {
	named := v.named(field)
	switch {
	case of.Form == apischema.List:
		for _, item := range v.ofType(field, of.Item) {
			candidates = append(candidates, []any{item})
		}
	case len(named) > 0:
		return named
	case of.Form == apischema.Map:
		for _, item := range v.ofType(field, of.Item) {
			for _, key := range mapKeys {
				candidates = append(candidates, tree.Object{key: item})
			}
		}
	case of.Form == apischema.Struct:
		filled := tree.Object{}
		for _, part := range of.Fields {
			if part.Required {
				filled[part.Name] = v.candidates(part)[0]
			}
		}
		return []any{filled}
	case of.Form == apischema.Boolean:
		return families[of.Form][0]
	default:
		for _, family := range families[of.Form] {
			candidates = append(candidates, family[0])
		}
	}
	return candidates
}

// alternatives are what might replace a scalar, the likeliest first.
func (v values) alternatives(node apischema.Node) []any {
	same := func(other any) bool { return reflect.DeepEqual(other, node.Value) }
	others := func(all []any) []any {
		at := slices.IndexFunc(all, same)
		return slices.Concat(all[at+1:], all[:max(at, 0)])
	}
	named := slices.DeleteFunc(others(v.named(node.Field)), func(other any) bool { return isScalar(other) != isScalar(node.Value) })
	if len(named) > 0 {
		return named
	}
	for _, family := range families[node.Type.Form] {
		if slices.ContainsFunc(family, same) {
			return others(family)
		}
	}
	switch value := node.Value.(type) {
	case int64:
		return []any{value + 1, value - 1}
	case string:
		if node.Type.Form == apischema.String {
			return []any{value + "2"}
		}
	}
	return slices.Concat(families[node.Type.Form]...)
}

var (
	supportedValues = regexp.MustCompile(`supported values: (.*)`)
	quotedWord      = regexp.MustCompile(`"([^"]*)"`)
)

// learn takes note of the values that an objection to a field offers.
func (v values) learn(field *apischema.Field, from objection) {
	if list := supportedValues.FindStringSubmatch(from.message); list != nil && field.Type.Element().IsScalar() && len(field.Type.Element().Enum) == 0 && v.supported[field] == nil {
		for _, word := range quotedWord.FindAllStringSubmatch(list[1], -1) {
			v.supported[field] = append(v.supported[field], word[1])
		}
	}
}

// zeroOf is nil for a type that has no zero value in JSON.
func zeroOf(of *apischema.Type) any {
	return map[apischema.Form]any{
		apischema.Struct: tree.Object{}, apischema.Map: tree.Object{}, apischema.Opaque: tree.Object{}, apischema.List: []any{},
		apischema.String: "", apischema.Bytes: "", apischema.Quantity: "0", apischema.Boolean: false,
		apischema.Integer: int64(0), apischema.Number: int64(0), apischema.IntOrString: int64(0),
	}[of.Form]
}
