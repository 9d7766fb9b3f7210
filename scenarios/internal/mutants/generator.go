package main

import (
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
	"github.com/applysim/applysim/sim/scenario"
)

// A generator draws mutants from the schemas.
type generator struct {
	*rand.Rand
	kinds []apischema.Kind
	types map[schema.GroupVersionKind]*apischema.Type
	// exempt are the IDs of the fields, and the kinds, that coverage.tsv leaves out by a rule.
	exempt map[string]bool
	fields []*apischema.Field
	// values are those that each field has in the catalogue.
	values map[*apischema.Field][]any
	// byPath confines each mutant to one path of one kind.
	byPath bool
}

func newGenerator(seed uint64, kinds []apischema.Kind, ledger string, catalogue []*scenario.Scenario) *generator {
	g := &generator{
		Rand: rand.New(rand.NewPCG(seed, 0)), types: map[schema.GroupVersionKind]*apischema.Type{},
		exempt: map[string]bool{}, values: map[*apischema.Field][]any{},
	}
	for line := range strings.Lines(ledger) {
		if id, _, exempt := strings.Cut(line, "\texempt\t"); exempt {
			g.exempt[id] = true
		}
	}
	g.kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind apischema.Kind) bool { return g.exempt[kind.Kind] })
	for _, kind := range g.kinds {
		g.types[kind.GroupVersionKind] = kind.Type
		g.addFields(kind.Type)
	}
	for _, scn := range catalogue {
		for _, object := range scn.Written() {
			if of := g.types[object.GroupVersionKind()]; of != nil && slices.Contains(scn.Tags, "round-trip") {
				for node := range of.Nodes(object.Object) {
					if !node.IsItem() && node.Value != nil {
						g.values[node.Field] = append(g.values[node.Field], node.Value)
					}
				}
			}
		}
	}
	return g
}

// mutable leaves out what says which object is meant, whose loss any test would notice.
func (g *generator) mutable(of *apischema.Type) []*apischema.Field {
	isKind := of.Element().Field("metadata") != nil
	return slices.DeleteFunc(slices.Clone(of.Element().Fields), func(field *apischema.Field) bool {
		return g.exempt[field.ID] || isKind && (field.Name == "apiVersion" || field.Name == "kind")
	})
}

func (g *generator) addFields(of *apischema.Type) {
	for _, field := range g.mutable(of) {
		if !slices.Contains(g.fields, field) {
			g.fields = append(g.fields, field)
			g.addFields(field.Type)
		}
	}
}

func (g *generator) valuesOf(field *apischema.Field) []any { return slices.Clone(g.values[field]) }

// A site is a field of a type, wherever that stands or, if kind is set, only by one path of field names.
type site struct {
	field *apischema.Field
	kind  *apischema.Kind
	names tree.Path
}

func (g *generator) site() site {
	if !g.byPath {
		return site{field: g.fields[g.IntN(len(g.fields))]}
	}
	at := site{kind: &g.kinds[g.IntN(len(g.kinds))]}
	for of := at.kind.Type; len(g.mutable(of)) > 0; of = at.field.Type {
		at.field = g.mutable(of)[g.IntN(len(g.mutable(of)))]
		at.names = append(at.names, at.field.Name)
	}
	return at
}

func (s site) matches(kind *apischema.Type, path tree.Path) bool {
	if s.kind == nil || s.kind.Type != kind {
		return s.kind == nil
	}
	var names tree.Path
	for depth, step := range path {
		if kind.At(path[:depth]).Form == apischema.Struct {
			names = append(names, step)
		}
	}
	return slices.Equal(names, s.names)
}

func (s site) String() string {
	if s.kind == nil {
		return s.field.ID
	}
	return s.kind.Kind + " " + s.names.String()
}

// next draws each way of changing a field twice as often as each of the other two.
func (g *generator) next() mutant {
	ways := []func() mutant{g.drop, g.drop, g.alter, g.alter, g.add, g.add, g.skip, g.shorten}
	return ways[g.IntN(len(ways))]()
}
