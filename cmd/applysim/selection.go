package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// selection is the flags that choose among scenarios.
type selection struct {
	names, tags, strategies, profiles []string
	// loaded is what they chose among.
	loaded []*scenario.Scenario
}

func (s *selection) addFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.names, "name", nil, "only scenarios with this name, in which * and ? are wildcards (repeatable)")
	flags.StringSliceVar(&s.tags, "tag", nil, "only scenarios with any of these tags; required and optional count as tags")
	flags.StringSliceVar(&s.profiles, "profile", nil, "only the scenarios of these profiles: "+strings.Join(scenarios.Profile("").Choices(), ", "))
	flags.StringSliceVar(&s.strategies, "strategy", nil, "only these strategies: "+strings.Join(scenario.Strategy("").Choices(), ", "))
}

// load reads the paths, or the catalogue if there are none. A filter that matches nothing is a typo, and an error.
func (s *selection) load(paths []string) ([]replay.Case, error) {
	load := scenarios.Catalogue
	if len(paths) > 0 {
		load = func() ([]*scenario.Scenario, error) { return scenario.Load(paths...) }
	}
	loaded, err := load()
	if err != nil {
		return nil, err
	}
	return s.choose(loaded)
}

func (s *selection) choose(loaded []*scenario.Scenario) ([]replay.Case, error) {
	s.loaded = loaded
	for _, name := range s.profiles {
		if err := scenarios.Profile(name).Check(); err != nil {
			return nil, err
		}
	}
	all := replay.Cases(loaded...)
	chosen := slices.Clone(all)
	for _, filter := range []struct {
		flag    string
		values  []string
		matches func(replay.Case, string) bool
	}{{"name", s.names, hasName}, {"tag", s.tags, hasTag}, {"strategy", s.strategies, hasStrategy}, {"profile", s.profiles, inProfile}} {
		for _, value := range filter.values {
			if !slices.ContainsFunc(all, func(c replay.Case) bool { return filter.matches(c, value) }) {
				return nil, fmt.Errorf("--%s %q matches no scenario", filter.flag, value)
			}
		}
		chosen = slices.DeleteFunc(chosen, func(c replay.Case) bool {
			return len(filter.values) > 0 && !slices.ContainsFunc(filter.values, func(value string) bool { return filter.matches(c, value) })
		})
	}
	if len(chosen) == 0 {
		return nil, errors.New("no scenario matches all of the filters")
	}
	// A gate on two profiles must not pass on one.
	for _, name := range s.profiles {
		if !slices.ContainsFunc(chosen, func(c replay.Case) bool { return inProfile(c, name) }) {
			return nil, fmt.Errorf("--profile %s: the other filters leave none of its scenarios", name)
		}
	}
	return chosen, nil
}

// suited leaves out of a profile the strategies that a subject lacks, since each is a way to pass it. No scenario is left out.
func (s *selection) suited(cases []replay.Case, who subject.Subject) []replay.Case {
	if len(s.profiles) == 0 || len(s.strategies) > 0 {
		return cases
	}
	playable := map[*scenario.Scenario]bool{}
	for _, c := range cases {
		playable[c.Scenario] = playable[c.Scenario] || who.Has(scenario.Feature(c.Strategy))
	}
	return slices.DeleteFunc(cases, func(c replay.Case) bool { return playable[c.Scenario] && !who.Has(scenario.Feature(c.Strategy)) })
}

func hasName(c replay.Case, pattern string) bool {
	matched, _ := path.Match(pattern, c.Scenario.Name)
	return matched || pattern == c.Scenario.Name
}

func hasTag(c replay.Case, tag string) bool {
	return slices.Contains(c.Scenario.Tags, tag) || tag == string(c.Scenario.Level)
}

func hasStrategy(c replay.Case, strategy string) bool { return strategy == string(c.Strategy) }

func inProfile(c replay.Case, name string) bool {
	return scenarios.ProfileOf(c.Scenario, c.Strategy) == scenarios.Profile(name)
}

const jobIndexVariable = "JOB_COMPLETION_INDEX"

// parseShard reads I/N, where I counts from 1 or is "job" for an Indexed Job's own index, which counts from 0.
func parseShard(text string) (*reports.Shard, error) {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(indexText)
	count, countErr := strconv.Atoi(countText)
	if indexText == "job" {
		if index, indexErr = strconv.Atoi(os.Getenv(jobIndexVariable)); indexErr != nil {
			return nil, fmt.Errorf("--shard %s needs %s, which Kubernetes sets in the pods of an Indexed Job", text, jobIndexVariable)
		}
		index++
	}
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard %q is not I/N with I from 1 to N, or job/N with the Job's index below N", text)
	}
	return &reports.Shard{Index: index, Count: count}, nil
}

// takeShard deals the cases out by name, so that shards agree whatever order their paths came in.
func takeShard(cases []replay.Case, shard *reports.Shard) ([]replay.Case, error) {
	if shard.Count > len(cases) {
		return nil, fmt.Errorf("%d shards are more than the %d runs to divide among them", shard.Count, len(cases))
	}
	key := func(c replay.Case) string { return c.Scenario.Name + "\x00" + string(c.Strategy) + "\x00" }
	sorted := slices.SortedFunc(slices.Values(cases), func(a, b replay.Case) int { return strings.Compare(key(a), key(b)) })
	digest := sha256.New()
	contents := json.NewEncoder(digest)
	var own []replay.Case
	for i, c := range sorted {
		// Shards from two commits may have the same names and other contents.
		if err := errors.Join(contents.Encode(key(c)), contents.Encode(c.Scenario), contents.Encode(c.Scenario.Written())); err != nil {
			return nil, err
		}
		if i%shard.Count == shard.Index-1 {
			own = append(own, c)
		}
	}
	shard.Suite = fmt.Sprintf("%x", digest.Sum(nil)[:8])
	return own, nil
}
