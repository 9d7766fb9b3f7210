package reports

import "slices"

// Updated is [BaselineOf] the run, with the entries of b of which the run says nothing:
// those of other subjects, scenarios and strategies, and those whose result is errored.
func (b *Baseline) Updated(run Run) *Baseline {
	updated := BaselineOf(run)
	if b == nil {
		return updated
	}
	type entry struct{ subject, scenario, strategy string }
	judged, errored := map[entry]bool{}, map[entry]bool{}
	for _, result := range run.Results {
		key := entry{result.Subject, result.Scenario, result.Strategy}
		judged[key], errored[key] = true, errored[key] || result.Status == Errored
	}
	for _, listed := range b.known {
		if key := (entry{listed.Subject, listed.Scenario, listed.Strategy}); !judged[key] || errored[key] {
			updated.known = append(updated.known, listed)
		}
	}
	slices.SortStableFunc(updated.known, compareShortcomings)
	return updated
}
