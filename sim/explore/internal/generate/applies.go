package generate

import (
	"maps"
	"net/http"
	"slices"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/scenario"
)

// Annotations choose a strategy or an order. Each has the valid value that the generator gives it.
var Annotations = map[string]string{
	"pipecd.dev/sync-by-replace": "enabled", "pipecd.dev/force-sync-by-replace": "enabled",
	"pipecd.dev/server-side-apply": "true", "pipecd.dev/order": "-1",
}

// applies builds a scenario of releases, between which others write.
func (s *builder) applies() {
	s.pickMembers(s.models, 3)
	s.prepare(s.maybe(scenario.FeatureOrdering, 60))
	if s.maybe(scenario.FeatureAdopt, 15) {
		s.predecessor(s.anyone())
	}
	s.release()
	for range 2 + s.IntN(5) {
		for range s.IntN(3) {
			s.edit(s.anyone())
		}
		s.revise()
		s.release()
	}
	// With every permission and no fault, nothing excuses a subject that does not arrive.
	last := s.apply()
	last.DryRun, last.Force = false, s.has(scenario.FeatureForce)
	if s.has(scenario.FeatureRecreate) {
		last.OnImmutable = scenario.Recreate
	}
	s.add(scenario.Step{Apply: last})
}

// revise changes what the subject is to apply.
func (s *builder) revise() {
	for range s.IntN(3) + 1 {
		m := s.anyone()
		s.Choose(
			when(true, 65, func() { m.desired = s.valid(m, s.ordinaryMove()) }),
			when(true, 15, func() { m.desired = s.valid(m, mutate.TouchImmutable) }),
			when(true, 2, func() { m.desired = s.valid(m, mutate.Null) }),
			when(len(s.members) > 1, 15, func() { m.omitted = !m.omitted }),
			when(s.has(scenario.FeatureAnnotations) && s.strategy != scenario.Reconcile, 3, func() {
				key := mutate.Pick(s.Dice, slices.Sorted(maps.Keys(Annotations))...)
				m.desired = with(m.desired, Annotations[key], "metadata", "annotations", key)
			}),
		)
	}
	if !slices.ContainsFunc(s.members, func(m *member) bool { return !m.omitted }) {
		s.anyone().omitted = false
	}
}

func (s *builder) apply() *scenario.Apply {
	apply := &scenario.Apply{
		Objects: s.objects(), Force: s.maybe(scenario.FeatureForce, 25),
		Prune: s.maybe(scenario.FeaturePrune, 45), DryRun: s.maybe(scenario.FeatureDryRun, 8),
	}
	if s.maybe(scenario.FeatureRecreate, 45) {
		apply.OnImmutable, apply.AllowDataLoss = scenario.Recreate, s.Chance(25)
	}
	// An owner's children are not an inventory's members, so a scenario does not move between the two.
	if other := mutate.Pick(s.Dice, s.strategies...); s.Chance(8) && other != scenario.Reconcile && s.strategy != scenario.Reconcile {
		apply.Strategy = other
	}
	return apply
}

// release is one apply: plain, with an invalid manifest, or under a fault and then again without.
func (s *builder) release() {
	s.Choose(
		when(true, 65, func() { s.add(scenario.Step{Apply: s.apply()}) }),
		when(true, 12, func() {
			m := s.anyone()
			was := m.desired
			m.desired = s.mutated(was, m.shape, mutate.Invalidate, false)
			s.add(scenario.Step{Apply: s.apply()})
			m.desired = was
		}),
		when(true, 23, func() {
			apply := s.apply()
			s.add(scenario.Step{Fault: s.applyFault(apply)})
			s.add(scenario.Step{Apply: apply})
			s.add(scenario.Step{Apply: apply})
		}),
	)
}

func (s *builder) applyFault(apply *scenario.Apply) *scenario.Fault {
	fault := &scenario.Fault{Optional: true, Verb: mutate.Pick[scenario.RequestVerb](s.Dice, "any", "write", "write", "read"), Skip: s.IntN(3)}
	fault.DryRuns = apply.DryRun || s.Chance(30)
	m := s.anyone()
	leaving := slices.IndexFunc(s.members, func(m *member) bool { return m.omitted })
	race := func(verb scenario.RequestVerb, edits ...scenario.Edit) {
		fault = &scenario.Fault{Optional: true, Verb: verb, Object: m.name, Before: edits}
	}
	s.Choose(
		when(true, 20, func() { s.refuse(fault) }),
		when(true, 12, func() { fault.LoseReply = true }),
		when(true, 12, func() { fault.Kill = true }),
		when(true, 3, func() { fault.Delay = s.seconds(5, 40) }),
		when(true, 15, func() { race("write", s.change(m)) }),
		when(true, 8, func() { race("write", scenario.Edit{Delete: m.name}) }),
		when(leaving >= 0 && apply.Prune, 90, func() {
			m = s.members[leaving]
			if race("delete", scenario.Edit{Delete: m.name}); s.Chance(50) {
				fault.Before = append(fault.Before, scenario.Edit{Create: m.Object.Object})
			}
		}),
	)
	return fault
}

// refuse makes a fault answer with an error: mostly transient, and sometimes permanent.
func (s *builder) refuse(fault *scenario.Fault) {
	fault.Status = mutate.Pick(s.Dice, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusConflict, http.StatusForbidden)
	if fault.Status == http.StatusConflict {
		fault.Verb = "write"
	}
	if fault.Status == http.StatusTooManyRequests {
		fault.RetryAfter = s.seconds(1)
	} else {
		fault.Times = mutate.Pick(s.Dice, 0, 0, 2, 50)
	}
}
