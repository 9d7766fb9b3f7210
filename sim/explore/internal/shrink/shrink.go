// Package shrink makes a failing scenario smaller, for as long as it still fails.
package shrink

import (
	"encoding/json"
	"iter"
	"reflect"
	"slices"

	"github.com/applysim/applysim/sim/scenario"
)

// Steps returns the smallest steps that it finds for which fails holds, in at most so many tries.
// It changes nothing that it is given, and its tries depend on nothing but their answers.
func Steps(steps []scenario.Step, tries int, fails func([]scenario.Step) bool) []scenario.Step {
	return by(steps, tries, fails, withoutObjects, withoutSteps, withoutOptions, withoutFields)
}

// WholeSteps leaves the manifests as they are. An operator given less of its resource may fail for another reason.
func WholeSteps(steps []scenario.Step, tries int, fails func([]scenario.Step) bool) []scenario.Step {
	return by(steps, tries, fails, withoutSteps)
}

func by(steps []scenario.Step, tries int, fails func([]scenario.Step) bool, passes ...func([]scenario.Step) iter.Seq[cut]) []scenario.Step {
	tried := map[string]bool{}
	// Each pass is a list of cuts. After one that holds, the pass goes on from the same place in the new list.
	try := func(pass func([]scenario.Step) iter.Seq[cut]) (shrunk bool) {
		cuts := slices.Collect(pass(steps))
		for i := 0; i < len(cuts) && tries > 0; i++ {
			candidate := cuts[i]()
			key, _ := json.Marshal(candidate) // Steps always encode.
			if tried[string(key)] || reflect.DeepEqual(candidate, steps) {
				continue
			}
			tried[string(key)] = true
			if tries--; fails(candidate) {
				steps, shrunk = candidate, true
				cuts, i = slices.Collect(pass(steps)), i-1
			}
		}
		return shrunk
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for _, pass := range passes {
			shrunk = try(pass) || shrunk
		}
	}
	return steps
}

// A cut makes a smaller candidate.
type cut func() []scenario.Step

// withoutSteps cuts runs of steps, the longest first.
func withoutSteps(steps []scenario.Step) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		for length := len(steps) / 2; length > 0; length /= 2 {
			for end := len(steps); end >= length; end -= length {
				if !yield(func() []scenario.Step { return slices.Concat(steps[:end-length], steps[end:]) }) {
					return
				}
			}
		}
	}
}

// withoutOptions turns off one option of one step.
func withoutOptions(steps []scenario.Step) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		for i, step := range steps {
			for _, clear := range clearers(step) {
				if !yield(func() []scenario.Step { return changing(steps, i, clear) }) {
					return
				}
			}
		}
	}
}

func clearers(step scenario.Step) (all []func(*scenario.Step)) {
	add := func(clearers ...func(*scenario.Step)) { all = append(all, clearers...) }
	switch {
	case step.Apply != nil:
		add(func(s *scenario.Step) { s.Apply.Force = false }, func(s *scenario.Step) { s.Apply.Prune = false },
			func(s *scenario.Step) { s.Apply.AllowDataLoss = false }, func(s *scenario.Step) { s.Apply.OnImmutable = "" },
			func(s *scenario.Step) { s.Apply.DryRun = false }, func(s *scenario.Step) { s.Apply.Strategy = "" })
		for i := range step.Apply.Objects {
			add(func(s *scenario.Step) {
				s.Apply.Objects = slices.Concat(s.Apply.Objects[:i], s.Apply.Objects[i+1:])
			})
		}
	case step.Edit != nil:
		add(func(s *scenario.Step) { s.Edit.Force = false }, func(s *scenario.Step) { s.Edit.Propagation = "" })
	case step.Pods != nil:
		add(func(s *scenario.Step) { s.Pods.ControllerLag = 0 }, func(s *scenario.Step) { s.Pods.TerminateAfter = 0 },
			func(s *scenario.Step) { s.Pods.ReadyAfter = 0 }, func(s *scenario.Step) { s.Pods.Stuck = "" })
	case step.Fault != nil:
		add(func(s *scenario.Step) { s.Fault.Times = 0 }, func(s *scenario.Step) { s.Fault.Skip = 0 }, func(s *scenario.Step) { s.Fault.DryRuns = false })
	case step.Merge != nil:
		add(func(s *scenario.Step) { s.Merge.DetectConflicts = false })
	}
	return all
}

// changing returns the steps with one of them changed.
func changing(steps []scenario.Step, i int, change func(*scenario.Step)) []scenario.Step {
	steps = slices.Clone(steps)
	steps[i] = detached(steps[i])
	change(&steps[i])
	return steps
}

// detached copies a step's verb, but not the content under it.
func detached(step scenario.Step) scenario.Step {
	step.Apply, step.Edit, step.Pods = own(step.Apply), own(step.Edit), own(step.Pods)
	step.Wait, step.Merge, step.Fault = own(step.Wait), own(step.Merge), own(step.Fault)
	if step.Apply != nil {
		step.Apply.Objects = slices.Clone(step.Apply.Objects)
	}
	if step.Fault != nil {
		step.Fault.Before = slices.Clone(step.Fault.Before)
	}
	return step
}

func own[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}
