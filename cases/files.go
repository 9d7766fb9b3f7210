package cases

import (
	"errors"
	"fmt"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

// openFiles reads the baseline, and checks that the outputs can be written and would destroy nothing.
func (r *runner) openFiles(loaded []*scenario.Scenario) (err error) {
	var inputs, outputs []string
	for _, each := range loaded {
		inputs = append(inputs, each.Files()...)
	}
	if r.Baseline != "" {
		if r.baseline, err = reports.ReadBaseline(r.Baseline); err != nil {
			return err
		}
		inputs = append(inputs, r.Baseline)
	}
	if r.targets, err = reports.ParseTargets(r.Reports); err != nil {
		return err
	}
	for _, target := range r.targets {
		outputs = append(outputs, target.Path)
	}
	if r.SaveBaseline != "" {
		outputs = append(outputs, r.SaveBaseline)
	}
	for i, output := range outputs {
		for _, other := range outputs[:i] {
			if reports.Collide(output, other) {
				return fmt.Errorf("%s: two of the suite's outputs would be written here; give each its own file", output)
			}
		}
		for _, input := range inputs {
			if reports.Overwrites(output, input) {
				return fmt.Errorf("%s: this output would be written over the input %s; choose another file", output, input)
			}
		}
	}
	if r.SaveBaseline == "" {
		return nil
	}
	return r.baseline.CheckSave(r.SaveBaseline)
}

// baselineFor is what a run is judged by. Saving accepts its failures only where no baseline is in force.
func (r *runner) baselineFor(run reports.Run) *reports.Baseline {
	if r.SaveBaseline != "" && r.baseline == nil {
		return reports.BaselineOf(run)
	}
	return r.baseline
}

// writeFiles leaves the files alone if no case ran, as when go test's -run chose none.
func (r *runner) writeFiles(results []reports.Result) (err error) {
	if len(results) == 0 {
		return nil
	}
	run := reports.NewRun(results)
	run.WallSeconds = time.Since(r.began).Seconds()
	if r.SaveBaseline != "" {
		err = r.baseline.Save(r.SaveBaseline, run)
	}
	run = r.baselineFor(run).MarkAll(run)
	for _, target := range r.targets {
		err = errors.Join(err, target.Write(run))
	}
	return err
}
