package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

const ledgerFile = "round-trip/coverage.tsv"

// What the round trips can do to a field.
var aspects = []string{"set", "zeroed", "changed", "removed", omitted}

// omitted says that some manifest lacks a field where it could stand, so that a tool which fills it in is seen.
const omitted = "omitted"

type fact struct{ field, aspect string }

// coverage is read from the manifests, and not from the search that made them.
type coverage map[fact]bool

func coverageOf(trips []trip) coverage {
	covered := coverage{}
	mark := func(id, aspect string, when bool) {
		if when {
			covered[fact{id, aspect}] = true
		}
	}
	for _, each := range trips {
		var before map[string][]any
		for _, manifest := range slices.DeleteFunc(each.manifests[:], func(m tree.Object) bool { return m == nil }) {
			now := map[string][]any{}
			lacks := func(of *apischema.Type, value any) {
				for _, field := range of.Fields {
					mark(field.ID, omitted, tree.Get(value, tree.Path{field.Name}) == nil)
				}
			}
			lacks(each.kind.Type, manifest)
			for node := range each.kind.Type.Nodes(manifest) {
				lacks(node.Type, node.Value)
				mark(node.Field.ID, "zeroed", isZero(node))
				if !node.IsItem() {
					mark(node.Field.ID, "set", true)
					now[node.Field.ID] = append(now[node.Field.ID], node.Value)
				}
			}
			for id, values := range before {
				mark(id, "removed", len(now[id]) < len(values))
				mark(id, "changed", slices.ContainsFunc(now[id], func(value any) bool {
					return !slices.ContainsFunc(values, func(old any) bool { return reflect.DeepEqual(old, value) })
				}))
			}
			before = now
		}
	}
	return covered
}

const droppedByServer = "The server drops it, as it does the fields of a feature that is off."

// ledger accounts for every kind and field, and fails for each that is neither set nor exempt.
func (d *derivation) ledger(origin string) ([]byte, error) {
	trips := slices.Concat(slices.Collect(maps.Values(d.trips))...)
	covered, rows, counts := coverageOf(trips), map[string]string{}, map[string]int{}
	gaps := slices.Clone(d.gaps)
	var account func(of *apischema.Type)
	account = func(of *apischema.Type) {
		for _, field := range of.Element().Fields {
			if _, done := rows[field.ID]; done {
				continue
			}
			switch {
			case d.exemption(field) != "":
				rows[field.ID] = "exempt\t" + d.exemption(field)
			case covered[fact{field.ID, "set"}]:
				had := slices.DeleteFunc(slices.Clone(aspects), func(aspect string) bool { return !covered[fact{field.ID, aspect}] })
				for _, aspect := range had {
					counts[aspect]++
				}
				rows[field.ID] = strings.Join(had, ",")
				account(field.Type)
			case d.refused[field.ID].drops():
				rows[field.ID] = "exempt\t" + droppedByServer
			default:
				rows[field.ID] = "missing"
				gaps = append(gaps, fmt.Errorf("%s needs an example, a seed or an exemption in seeds.yaml: %s", field.ID, d.refused[field.ID]))
			}
		}
	}
	for _, kind := range d.kinds {
		if slices.ContainsFunc(trips, func(t trip) bool { return t.kind.GroupVersionKind == kind.GroupVersionKind }) {
			counts["kinds"]++
			account(kind.Type)
		} else if rows[kind.Kind] = "exempt\t" + d.exempt[kind.Kind]; d.exempt[kind.Kind] == "" {
			gaps = append(gaps, fmt.Errorf("%s is in no topic of seeds.yaml", kind.GroupVersionKind))
		}
	}
	text := bytes.NewBufferString(generatedMark)
	fmt.Fprintf(text, "# %d kinds. Fields: %d set, %d zeroed, %d changed, %d removed, %d omitted; %d exempt.\n",
		counts["kinds"], counts["set"], counts["zeroed"], counts["changed"], counts["removed"], counts[omitted], len(rows)-counts["set"])
	fmt.Fprintf(text, "# %s.\n", origin)
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintf(text, "%s\t%s\n", id, rows[id])
	}
	return text.Bytes(), errors.Join(gaps...)
}
