package generate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/scenario"
)

// A builder builds one scenario.
type builder struct {
	*Generator
	mutate.Dice
	ctx      context.Context
	strategy scenario.Strategy
	members  []*member
	// needed are the namespaces and CRDs that the subject applies along with the members.
	needed []*unstructured.Unstructured
	steps  []scenario.Step
	err    error
}

// A member is an object of the scenario.
type member struct {
	*model
	name string
	// desired is the subject's latest valid manifest. It is replaced, and never changed.
	desired scenario.Content
	// omitted keeps the member out of the applies.
	omitted bool
}

func (s *builder) add(step scenario.Step) { s.steps = append(s.steps, step) }

func (s *builder) has(feature scenario.Feature) bool { return s.who.Has(feature) }

// maybe is a chance that needs a feature.
func (s *builder) maybe(feature scenario.Feature, percent int) bool {
	return s.Chance(percent) && s.has(feature)
}

func (s *builder) seconds(choices ...int) scenario.Duration {
	return scenario.Duration(time.Duration(mutate.Pick(s.Dice, choices...)) * time.Second)
}

// pickMembers picks up to so many of the models, each a little changed.
func (s *builder) pickMembers(from []*model, most int) {
	for _, i := range s.Perm(len(from))[:min(len(from), 1+s.IntN(most))] {
		m := &member{model: from[i], desired: from[i].Object.Object}
		for range s.IntN(4) {
			m.desired = s.valid(m, mutate.Add)
		}
		s.members = append(s.members, m)
	}
	for _, m := range s.members {
		own := m.Ref()
		m.name = Name(own, m.crd != nil || slices.ContainsFunc(s.members, func(other *member) bool {
			return other.Ref().Kind == own.Kind && other.Ref().Group != own.Group
		}))
	}
}

// prepare sees to what the members need: through the subject if it claims to order objects, or else beforehand.
func (s *builder) prepare(bySubject bool) {
	var seen []*unstructured.Unstructured
	for _, m := range s.members {
		for _, needed := range m.needs() {
			if slices.Contains(seen, needed) {
				continue
			}
			if seen = append(seen, needed); bySubject {
				s.needed = append(s.needed, needed)
			} else {
				s.add(scenario.Step{Edit: &scenario.Edit{Manager: "admin", Create: needed.Object}})
			}
		}
	}
}

func (s *builder) anyone() *member { return mutate.Pick(s.Dice, s.members...) }

// attempts is how often the generator tries for a manifest of the sort it wants.
const attempts = 6

// mutated returns a manifest that the move has changed, and that is valid or not as asked. Failing that, it returns the manifest as it was.
func (s *builder) mutated(from scenario.Content, shape mutate.Shape, move mutate.Move, wantValid bool) scenario.Content {
	for range attempts {
		next, changed := s.Mutate(from, shape, move)
		if !changed {
			continue
		}
		valid, err := s.validator.accepts(s.ctx, next)
		if s.err = cmp.Or(s.err, err); valid == wantValid {
			return next
		}
	}
	return from
}

func (s *builder) valid(m *member, move mutate.Move) scenario.Content {
	return s.mutated(m.desired, m.shape, move, true)
}

// ordinaryMove is one that a new release of a manifest might make.
func (s *builder) ordinaryMove() mutate.Move {
	return mutate.Pick(s.Dice, mutate.Add, mutate.Add, mutate.Add, mutate.Change, mutate.Change, mutate.Change,
		mutate.Drop, mutate.Drop, mutate.Drop, mutate.SwitchUnion, mutate.SwitchUnion, mutate.Reorder)
}

// objects lists what an apply holds, in any order.
func (s *builder) objects() []scenario.Content {
	var objects []scenario.Content
	for _, m := range s.members {
		if !m.omitted {
			objects = append(objects, m.desired)
		}
	}
	for _, needed := range s.needed {
		objects = append(objects, needed.Object)
	}
	s.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	return objects
}

// with returns a copy of a manifest that has one more value.
func with(manifest scenario.Content, value any, path ...string) scenario.Content {
	changed := runtime.DeepCopyJSON(manifest)
	fields := changed
	for _, name := range path[:len(path)-1] {
		inner, isMap := fields[name].(scenario.Content)
		if !isMap {
			inner = scenario.Content{}
			fields[name] = inner
		}
		fields = inner
	}
	fields[path[len(path)-1]] = value
	return changed
}
