package reports

import (
	"errors"
	"fmt"
	"slices"
)

// Read reads a JSON report, in UTF-8 or UTF-16. Keys that it does not know are
// ignored, since the format may grow; a report that contradicts itself is refused.
func Read(path string) (Run, error) {
	source, err := readDocument(path)
	if err != nil {
		return Run{}, err
	}
	return parseRun(source)
}

func parseRun(source document) (Run, error) {
	if err := source.checkHeader("report", "results", Version); err != nil {
		return Run{}, err
	}
	var run Run
	if err := source.decode(&run); err != nil {
		return Run{}, err
	}
	for i, result := range run.Results {
		if err := checkResult(result); err != nil {
			return Run{}, source.errorAtItem("results", i, err)
		}
	}
	if counted := NewRun(run.Results).Summary; counted != run.Summary {
		return Run{}, source.errorAtKey("summary", fmt.Errorf("the summary says %s, but the results are %s", run.Summary.counts(), counted.counts()))
	}
	if run.Shard != nil && !run.Shard.isValid() {
		return Run{}, source.errorAtKey("shard", fmt.Errorf("there is no shard %d/%d", run.Shard.Index, run.Shard.Count))
	}
	return run, nil
}

func checkResult(result Result) error {
	if result.Scenario == "" {
		return errors.New("the result names no scenario")
	}
	if !slices.Contains([]Status{Passed, Failed, Unsupported, Errored}, result.Status) {
		return fmt.Errorf("the status of %q is %q, and not passed, failed, unsupported or errored", result.Scenario, result.Status)
	}
	for i, step := range result.Steps {
		if result.Status == Passed && (step.Status != Passed && step.Status != "" || len(step.Mismatches) > 0) {
			return fmt.Errorf("%q is said to have passed, but its step %d did not", result.Scenario, i+1)
		}
	}
	return nil
}
