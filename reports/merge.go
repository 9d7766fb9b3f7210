package reports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A MergeError says why some runs do not add up to a whole.
type MergeError struct {
	// Runs are the positions, from 0, of the arguments at fault.
	Runs    []int
	problem string
}

func (e *MergeError) Error() string { return e.problem }

func refuse(runs []int, format string, arguments ...any) error {
	return &MergeError{Runs: runs, problem: visible(fmt.Sprintf(format, arguments...))}
}

// Merge joins the shards of a run, and lays the runs of several subjects or
// backends side by side. A part could pass where the whole would not, so it gives a
// [*MergeError] for a shard that is missing, repeated or from another suite, for
// an interrupted run, and for a result that occurs twice.
//
// Results are sorted by scenario. Subjects keep the order of the arguments.
func Merge(runs ...Run) (Run, error) {
	if len(runs) == 0 {
		return Run{}, errors.New("there is no run to merge")
	}
	for _, check := range []func([]Run) error{checkWhole, checkShards, checkRepeats} {
		if err := check(runs); err != nil {
			return Run{}, err
		}
	}
	var results []Result
	rank := map[string]int{}
	for _, run := range runs {
		for _, result := range run.Results {
			if _, seen := rank[result.Subject]; !seen {
				rank[result.Subject] = len(rank)
			}
			results = append(results, result)
		}
	}
	slices.SortStableFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(rank[a.Subject], rank[b.Subject]),
			cmp.Compare(a.Strategy, b.Strategy), cmp.Compare(a.Backend, b.Backend))
	})
	merged := NewRun(results)
	for _, run := range runs {
		merged.Kubernetes = cmp.Or(merged.Kubernetes, run.Kubernetes)
		merged.WallSeconds += run.WallSeconds
	}
	return merged, nil
}

func checkWhole(runs []Run) error {
	reference := slices.IndexFunc(runs, func(run Run) bool { return run.Kubernetes != "" })
	for i, run := range runs {
		switch {
		case run.Interrupted:
			return refuse([]int{i}, "the run was interrupted, so results are missing")
		case run.Shard == nil && len(run.Results) == 0:
			return refuse([]int{i}, "the run has no results")
		case run.Shard != nil && !run.Shard.isValid():
			return refuse([]int{i}, "there is no shard %d/%d", run.Shard.Index, run.Shard.Count)
		case run.Kubernetes != "" && run.Kubernetes != runs[reference].Kubernetes:
			return refuse([]int{reference, i}, "the runs are against Kubernetes %s and %s", runs[reference].Kubernetes, run.Kubernetes)
		}
	}
	return nil
}

func (s Shard) isValid() bool { return 1 <= s.Index && s.Index <= s.Count }

// A shardSet is the shards that one subject ran on one backend.
type shardSet struct {
	subject, backend string
	version          string
	// like is any of its shards, and runs has their positions in the arguments.
	like    Shard
	runs    []int
	byIndex map[int]int
}

func (s *shardSet) lacks(shard Shard) bool {
	_, has := s.byIndex[shard.Index]
	return !has && shard.Suite == s.like.Suite && shard.Count == s.like.Count
}

func (s *shardSet) add(position int, run Run) error {
	shard, version := *run.Shard, ""
	for _, result := range run.Results {
		version = cmp.Or(version, result.SubjectVersion)
	}
	s.version = cmp.Or(s.version, version)
	switch {
	case shard.Suite != s.like.Suite || shard.Count != s.like.Count:
		return refuse([]int{s.runs[0], position}, "shards %d/%d and %d/%d are not parts of the same run: their scenarios or their counts differ",
			s.like.Index, s.like.Count, shard.Index, shard.Count)
	case version != "" && version != s.version:
		return refuse([]int{s.runs[0], position}, "the shards are of %s %s and %s", s.subject, s.version, version)
	case !s.lacks(shard):
		return refuse([]int{s.byIndex[shard.Index], position}, "shard %d/%d is repeated", shard.Index, shard.Count)
	}
	s.runs, s.byIndex[shard.Index] = append(s.runs, position), position
	return nil
}

func checkShards(runs []Run) error {
	var sets []*shardSet
	var empty []int
	for i, run := range runs {
		if run.Shard == nil {
			continue
		}
		if len(run.Results) == 0 {
			empty = append(empty, i)
			continue
		}
		first := run.Results[0]
		at := slices.IndexFunc(sets, func(s *shardSet) bool { return s.subject == first.Subject && s.backend == first.Backend })
		if at < 0 {
			at, sets = len(sets), append(sets, &shardSet{subject: first.Subject, backend: first.Backend, like: *run.Shard, byIndex: map[int]int{}})
		}
		if err := sets[at].add(i, run); err != nil {
			return err
		}
	}
	// A shard with no results names no subject, so it goes wherever it fits.
	for _, i := range empty {
		at := slices.IndexFunc(sets, func(s *shardSet) bool { return s.lacks(*runs[i].Shard) })
		if at < 0 {
			return refuse([]int{i}, "the empty shard %d/%d is repeated, or belongs to none of the other runs", runs[i].Shard.Index, runs[i].Shard.Count)
		}
		if err := sets[at].add(i, runs[i]); err != nil {
			return err
		}
	}
	for _, set := range sets {
		if lacking := set.like.Count - len(set.byIndex); lacking > 0 {
			return refuse(set.runs, "%s of %s on %s missing: %s", plural(lacking, "shard"), set.subject, set.backend, set.missing())
		}
	}
	return nil
}

func (s *shardSet) missing() string {
	const mostListed = 10
	var names []string
	for index := 1; index <= s.like.Count; index++ {
		if _, has := s.byIndex[index]; has {
			continue
		}
		if len(names) == mostListed {
			return strings.Join(names, ", ") + ", ..."
		}
		names = append(names, fmt.Sprintf("%d/%d", index, s.like.Count))
	}
	return strings.Join(names, ", ")
}

func checkRepeats(runs []Run) error {
	type identity struct {
		scenario string
		column   columnKey
	}
	seen := map[identity]int{}
	for i, run := range runs {
		for _, result := range run.Results {
			key := identity{result.Scenario, columnOf(result)}
			if earlier, repeated := seen[key]; repeated {
				return refuse(slices.Compact([]int{earlier, i}), "%s occurs twice", title(result))
			}
			seen[key] = i
		}
	}
	return nil
}
