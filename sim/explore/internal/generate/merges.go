package generate

import (
	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/scenario"
)

// merges is a series of three-way merges, of which the first changes nothing. In the
// rest, the manifest and the live object have both moved on from one record.
func (s *builder) merges() {
	s.strategy = scenario.ClientSide
	s.pickMembers(s.models, 3)
	for round := range 12 {
		m := s.anyone()
		merge := &scenario.Merge{Recorded: m.desired, Live: m.desired, DetectConflicts: s.maybe(scenario.FeatureMergeConflicts, 25)}
		if m.crd != nil {
			merge.CRD = m.crd.Object
		}
		if round == 0 {
			merge.Desired = m.desired
			s.add(scenario.Step{Merge: merge})
			continue
		}
		for range s.IntN(4) {
			merge.Live = s.mutated(merge.Live, m.shape, mutate.Pick(s.Dice, mutate.Add, mutate.Add, mutate.Change), true)
		}
		if merge.DetectConflicts {
			merge.Live = s.mutated(s.mutated(merge.Live, m.shape, mutate.Change, true), m.shape, mutate.Change, true)
		}
		for range 1 + s.IntN(3) {
			m.desired = s.valid(m, s.ordinaryMove())
		}
		if merge.Desired = m.desired; s.Chance(25) {
			// A null may also name a field that nobody has set.
			merge.Desired = s.mutated(s.valid(m, mutate.Add), m.shape, mutate.Null, true)
		}
		if s.Chance(10) {
			merge.Recorded = nil
		}
		s.add(scenario.Step{Merge: merge})
	}
}
