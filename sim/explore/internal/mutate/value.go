package mutate

import (
	_ "embed"
	"math/rand/v2"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Dice make all of a scenario's random choices.
type Dice struct{ *rand.Rand }

// NewDice returns the dice for one of a seed's scenarios, which owe nothing to the others'.
func NewDice(seed uint64, index int) Dice { return Dice{rand.New(rand.NewPCG(seed, uint64(index)))} }

// Chance is true so many times in a hundred.
func (d Dice) Chance(percent int) bool { return d.IntN(100) < percent }

// Pick returns one of the choices.
func Pick[T any](dice Dice, choices ...T) T { return choices[dice.IntN(len(choices))] }

// A Choice is something to do, and how likely it is beside the others.
type Choice struct {
	Weight int
	Do     func()
}

// Choose does one of the choices, and says false if none has any weight.
func (d Dice) Choose(choices ...Choice) bool {
	total := 0
	for _, choice := range choices {
		total += choice.Weight
	}
	if total == 0 {
		return false
	}
	left := d.IntN(total)
	for _, choice := range choices {
		if left -= choice.Weight; left < 0 {
			choice.Do()
			break
		}
	}
	return true
}

//go:embed examples.yaml
var examplesText []byte

var examples = sync.OnceValue(func() (byRole map[string][]any) {
	var decoded map[string]any
	if err := yaml.Unmarshal(examplesText, &decoded); err != nil {
		panic(err)
	}
	byRole = map[string][]any{}
	for role, values := range decoded {
		byRole[role], _ = values.([]any)
	}
	return byRole
})

func (s Shape) examples() []any { return examples()[s.role] }

// maxGeneratedDepth bounds a value that is made from a schema, which may refer to itself.
const maxGeneratedDepth = 4

// value makes a value of the shape: mostly one of the examples, if it has any.
func (d Dice) value(s Shape, depth int) any {
	switch known := s.examples(); {
	case s.isList():
		return []any{d.value(s.Item(), depth+1)}
	case len(known) > 0 && (s.IsMap() || d.Chance(90)):
		return runtime.DeepCopyJSONValue(Pick(d, known...))
	case s.IsMap():
		return map[string]any{d.word(): d.value(s.Field(""), depth+1)}
	case len(s.of.Properties) > 0:
		return d.structure(s, depth)
	}
	return d.scalar(s)
}

func (d Dice) structure(s Shape, depth int) map[string]any {
	fields, names := map[string]any{}, s.changeable()
	if depth > maxGeneratedDepth || len(names) == 0 {
		return fields
	}
	wanted := append(slices.Clone(s.of.Required), Pick(d, names...))
	for _, name := range wanted {
		fields[name] = d.value(s.Field(name), depth+1)
	}
	return fields
}

func (d Dice) scalar(s Shape) any {
	_, either := s.of.Extensions["x-kubernetes-int-or-string"]
	switch {
	case len(s.of.Enum) > 0:
		return Pick(d, s.of.Enum...)
	case s.IsQuantity():
		return Pick(d, "1", "1000m", "500m", "0.5", "1Gi", "1024Mi")
	case s.typeName == "IntOrString" || either:
		return Pick[any](d, int64(1), int64(2), "50%")
	case s.of.Type.Contains("boolean"):
		return d.Chance(50)
	case s.of.Type.Contains("integer") || s.of.Type.Contains("number"):
		least := int64(0)
		if s.of.Minimum != nil {
			least = int64(*s.of.Minimum)
		}
		return least + d.Int64N(4)
	case s.of.Type.Contains("object"):
		return map[string]any{d.word(): d.word()}
	case s.of.Format == "byte":
		return Pick(d, "bWFkZS11cC0x", "bWFkZS11cC0y")
	}
	return d.word()
}

// word comes from few, so that managers often write the same key.
func (d Dice) word() string { return Pick(d, "amber", "birch", "cedar") }
