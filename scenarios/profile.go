package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

// A Profile is a named set of required scenarios, which a subject passes as a whole or not at all.
// A scenario is in one by what it asks of a subject, so your own scenarios are in them too.
type Profile string

// The profiles.
const (
	RoundTrip    Profile = "round-trip"
	Apply        Profile = "apply"
	Conflicts    Profile = "conflicts"
	DryRun       Profile = "dry-run"
	Recreate     Profile = "recreate"
	Replace      Profile = "replace"
	Prune        Profile = "prune"
	Wait         Profile = "wait"
	WaitAnyKind  Profile = "wait-any-kind"
	WaitDeleted  Profile = "wait-deleted"
	DeployScript Profile = "deploy-script"
	Merge        Profile = "merge"
	Operator     Profile = "operator"
)

// A definition gives a profile to the scenarios that need all of its features, and no others but the basic ones.
type definition struct {
	Profile
	features []scenario.Feature
}

var definitions = []definition{
	{RoundTrip, nil},
	{Apply, nil},
	{Conflicts, []scenario.Feature{scenario.FeatureConflicts}},
	{DryRun, []scenario.Feature{scenario.FeatureDryRun}},
	{Recreate, []scenario.Feature{scenario.FeatureRecreate}},
	{Replace, nil},
	{Prune, []scenario.Feature{scenario.FeaturePrune}},
	{Wait, []scenario.Feature{scenario.FeatureWait}},
	{WaitAnyKind, []scenario.Feature{scenario.FeatureWait, scenario.FeatureWaitAnyKind}},
	{WaitDeleted, []scenario.Feature{scenario.FeatureWait, scenario.FeatureWaitDeleted}},
	{DeployScript, []scenario.Feature{scenario.FeatureApplyWaits}},
	{DeployScript, []scenario.Feature{scenario.FeatureApplyWaits, scenario.FeatureRollsBack}},
	{Merge, []scenario.Feature{scenario.FeatureMerge}},
	{Operator, nil},
}

// basic are the features that any profile may ask for.
var basic = []scenario.Feature{scenario.FeatureAdopt, scenario.FeatureCustomResources, scenario.FeatureForce, scenario.FeatureReason}

// Choices lists the profiles.
func (Profile) Choices() (names []string) {
	for _, each := range definitions {
		names = append(names, string(each.Profile))
	}
	return slices.Compact(names)
}

// Check refuses a name that is no profile's.
func (p Profile) Check() error {
	if !slices.Contains(p.Choices(), string(p)) {
		return fmt.Errorf("there is no profile %q; there are %s", string(p), strings.Join(p.Choices(), ", "))
	}
	return nil
}

// ProfileOf is the profile of a scenario when it runs with a strategy, or "" if it is in none.
func ProfileOf(scn *scenario.Scenario, strategy scenario.Strategy) Profile {
	needed := slices.Clone(scn.Needs)
	for _, step := range scn.Steps {
		needed = append(needed, step.Features(strategy)...)
	}
	needed = slices.DeleteFunc(needed, func(f scenario.Feature) bool { return f == scenario.Feature(strategy) || slices.Contains(basic, f) })
	needed = slices.Compact(slices.Sorted(slices.Values(needed)))
	switch {
	case scn.Level != scenario.Required:
		return ""
	case strategy == scenario.Reconcile:
		return Operator
	case slices.Contains(needed, scenario.FeatureWait) && strategy != scenario.ServerSide:
		// The few waits that also run with another strategy are too few to pass a waiter by.
		return ""
	case len(needed) > 0:
		if at := slices.IndexFunc(definitions, func(d definition) bool { return slices.Equal(d.features, needed) }); at >= 0 {
			return definitions[at].Profile
		}
		return ""
	case slices.Contains(scn.Tags, string(RoundTrip)):
		return RoundTrip
	case strategy == scenario.Replace || strategy == scenario.ForceReplace:
		return Replace
	}
	return Apply
}

// A Tally is how a subject fared in a profile, with one strategy.
type Tally struct {
	Profile  Profile
	Strategy scenario.Strategy
	// Total counts the profile's scenarios, but for those that the server is too old for.
	// Those that are in no other count did not run, or met a fault of the harness.
	Total, Passed, Failed, Unsupported int
	// NeedLater counts the scenarios that need a later Kubernetes.
	NeedLater int
}

// Tally counts one subject's results for each strategy that has any. A scenario passes only if it does on every backend.
// A baseline changes nothing here.
func (p Profile) Tally(all []*scenario.Scenario, results []reports.Result) (tallies []Tally) {
	byRun := map[[2]string][]reports.Result{}
	for _, result := range results {
		key := [2]string{result.Scenario, result.Strategy}
		byRun[key] = append(byRun[key], result)
	}
	for _, strategy := range scenario.Strategy("").Choices() {
		tally, ran := Tally{Profile: p, Strategy: scenario.Strategy(strategy)}, false
		for _, scn := range all {
			if !slices.Contains(scn.Strategies, tally.Strategy) || ProfileOf(scn, tally.Strategy) != p {
				continue
			}
			own := byRun[[2]string{scn.Name, strategy}]
			if len(own) > 0 && own[0].NeedsLaterKubernetes {
				tally.NeedLater++
				continue
			}
			tally.Total, ran = tally.Total+1, ran || len(own) > 0
			switch counts := reports.NewRun(own).Summary; {
			case counts.Failed > 0:
				tally.Failed++
			case counts.Unsupported > 0:
				tally.Unsupported++
			case counts.Passed > 0 && counts.Errored == 0:
				tally.Passed++
			}
		}
		if ran {
			tallies = append(tallies, tally)
		}
	}
	return tallies
}

// Verdict is "passed", "failed", "unsupported", or "incomplete" if only some scenarios ran and they passed.
func (t Tally) Verdict() string {
	switch {
	case t.Failed > 0:
		return string(reports.Failed)
	case t.Unsupported > 0:
		return string(reports.Unsupported)
	case t.Passed < t.Total:
		return "incomplete"
	}
	return string(reports.Passed)
}

func (t Tally) String() string {
	text := fmt.Sprintf("profile %s [%s]: %s, with %d of %d scenarios passed", t.Profile, t.Strategy, t.Verdict(), t.Passed, t.Total)
	if t.NeedLater > 0 {
		text += fmt.Sprintf("; %d more need a later Kubernetes", t.NeedLater)
	}
	return text
}
