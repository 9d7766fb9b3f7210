package reports

import (
	"fmt"
	"os"
	"slices"
)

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
	for subject, byStrategy := range b.passed {
		for strategy, scenarios := range byStrategy {
			for _, scenario := range scenarios {
				if key := (entry{subject, scenario, strategy}); !judged[key] || errored[key] {
					updated.passed.add(subject, strategy, scenario)
				}
			}
		}
	}
	slices.SortStableFunc(updated.known, compareShortcomings)
	return updated
}

// CheckSave finds out, before a run, whether [Baseline.Save] could write the file.
func (b *Baseline) CheckSave(path string) error {
	if err := checkFile(path); err != nil {
		return err
	}
	_, err := b.savedAt(path)
	return err
}

// Save records a run in a file. The entries of which the run says nothing come from
// that file or, if there is none yet, from b, the baseline in force.
func (b *Baseline) Save(path string, run Run) error {
	switch {
	case run.Interrupted:
		return fmt.Errorf("%s: not written, because the run was interrupted", path)
	case run.Summary.Errored > 0:
		return fmt.Errorf("%s: not written, because the harness had a fault in %d of the results", path, run.Summary.Errored)
	}
	// It is read again, since another shard may have saved meanwhile.
	saved, err := b.savedAt(path)
	if err != nil {
		return err
	}
	return saved.Updated(run).Write(path)
}

func (b *Baseline) savedAt(path string) (*Baseline, error) {
	if info, err := os.Stat(path); err != nil || isStream(path) || !info.Mode().IsRegular() || info.Size() == 0 {
		return b, nil
	}
	saved, err := ReadBaseline(path)
	if err != nil {
		return nil, fmt.Errorf("%w\nsaving a baseline replaces only a baseline; delete the file to start afresh", err)
	}
	return saved, nil
}
