package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/reports"
)

// A gate judges a run and writes what was asked for, alike for every command that has a run to judge.
type gate struct {
	targets []reports.Target
	// baseline is nil if none was given.
	baseline *reports.Baseline
	saveTo   string
}

// checkBaselineNamed keeps an unset variable in a CI job from turning its gate into a recording.
func checkBaselineNamed(command *cobra.Command, _ []string) error {
	if given := command.Flag("baseline"); given.Changed && given.Value.String() == "" && command.Flag("save-baseline").Value.String() != "" {
		return errors.New("--baseline names no file, so --save-baseline would accept every failure")
	}
	return nil
}

// openGate checks, before a run, that its outputs can be written and would destroy nothing.
func openGate(used *files, targets []string, baseline, saveTo string) (g gate, err error) {
	if baseline != "" {
		used.read(baseline)
		if g.baseline, err = reports.ReadBaseline(baseline); err != nil {
			return g, err
		}
	}
	if g.targets, err = reports.ParseTargets(targets); err != nil {
		return g, err
	}
	used.writeReports(g.targets)
	used.write("--save-baseline", saveTo)
	if err := used.check(); err != nil || saveTo == "" {
		return g, err
	}
	g.saveTo = saveTo
	return g, g.baseline.CheckSave(saveTo)
}

// conclude saves the baseline, writes the reports and returns the exit status, unless there is an error to show instead.
func (g gate) conclude(terminal *reports.Terminal, run reports.Run) error {
	var faults []error
	if g.saveTo != "" {
		err := g.baseline.Save(g.saveTo, run)
		// Saving accepts the run's failures only where no baseline is in force.
		if faults = append(faults, err); err == nil && g.baseline == nil {
			g.baseline = reports.BaselineOf(run)
		}
	}
	run = g.baseline.MarkAll(run)
	verdict := reports.Judge(run, g.baseline)
	terminal.Close(run, verdict)
	for _, target := range g.targets {
		faults = append(faults, target.Write(run))
	}
	if err := errors.Join(faults...); err != nil || verdict.ExitStatus() == 0 {
		return err
	}
	return exitStatus(verdict.ExitStatus())
}
