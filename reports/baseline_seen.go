package reports

import (
	_ "embed"
	"path"
	"slices"
	"strings"
)

// passes are the names of the scenarios that passed, in order, by subject and strategy.
type passes map[string]map[string][]string

func (p passes) add(subject, strategy, scenario string) {
	if p[subject] == nil {
		p[subject] = map[string][]string{}
	}
	if at, found := slices.BinarySearch(p[subject][strategy], scenario); !found {
		p[subject][strategy] = slices.Insert(p[subject][strategy], at, scenario)
	}
}

// firstCatalogue names the scenarios that there were before baselines listed their passes.
//
//go:embed first_catalogue.txt
var firstCatalogue string

// hasNotSeen says whether a result, for which the baseline has no entry, is of a run that it was not made from.
// A baseline of other subjects excuses nothing.
func (b *Baseline) hasNotSeen(result Result) bool {
	namesSubject := b.passed[result.Subject] != nil || slices.ContainsFunc(b.known, func(listed shortcoming) bool { return listed.Subject == result.Subject })
	if !namesSubject && len(b.passed)+len(b.known) > 0 {
		return false
	}
	if b.passed != nil {
		return !slices.Contains(b.passed[result.Subject][result.Strategy], result.Scenario)
	}
	inCatalogue, _ := path.Match("scenarios/*/"+result.Scenario+".scenario.yaml", result.File)
	return inCatalogue && !slices.Contains(strings.Fields(firstCatalogue), result.Scenario)
}
