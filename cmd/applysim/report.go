package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/reports"
)

type reportFlags struct {
	targets      []string
	baseline     string
	saveBaseline string
	verbose      bool
}

const reportUsage = "write a report, as `FORMAT=FILE`, where FORMAT is json, junit, markdown, matrix or html (repeatable)"

func reportCommand() *cobra.Command {
	var flags reportFlags
	command := &cobra.Command{
		Use:   "report FILE...",
		Short: "Merge JSON reports, convert them, and judge the whole",
		Long: `Read the JSON reports of earlier runs, join shards, and lay several subjects side by side.

A shard that is missing, repeated or from another suite is refused, and so is an
interrupted run. The exit status is that of one run with all of these results.`,
		Example: `  applysim report shard-*.json --baseline baseline.json --report markdown=summary.md
  applysim report kubectl.json helm.json --report html=report.html`,
		RunE: func(command *cobra.Command, files []string) error {
			if len(files) == 0 {
				return errors.New("name at least one JSON report, as written by \"applysim run --report json=FILE\"")
			}
			return flags.report(command, files)
		},
	}
	command.Flags().StringArrayVar(&flags.targets, "report", nil, reportUsage)
	command.Flags().StringVar(&flags.baseline, "baseline", "", "tolerate the known failures in `FILE`")
	command.Flags().StringVar(&flags.saveBaseline, "save-baseline", "", "accept these results' failures as known, and record them in `FILE`")
	command.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "show every result, with each step's diff and owners")
	command.MarkFlagsMutuallyExclusive("baseline", "save-baseline")
	return command
}

func (f reportFlags) report(command *cobra.Command, files []string) error {
	targets, err := reports.ParseTargets(f.targets)
	if err != nil {
		return err
	}
	run, err := mergeReports(files)
	if err != nil {
		return err
	}
	baseline, err := f.baselineFor(run)
	if err != nil {
		return err
	}
	run = baseline.MarkAll(run)
	verdict := reports.Judge(run, baseline)

	out := command.OutOrStdout()
	if slices.ContainsFunc(targets, reports.Target.IsStandardOutput) {
		out = command.ErrOrStderr()
	}
	terminal := reports.NewTerminal(out, reports.TerminalOptions{Verbose: f.verbose, Total: len(run.Results)})
	if f.verbose {
		for _, result := range run.Results {
			terminal.Finished(result)
		}
	}
	terminal.Close(run, verdict)

	for _, target := range targets {
		err = errors.Join(err, target.Write(run))
	}
	if status := verdict.ExitStatus(); err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

func (f reportFlags) baselineFor(run reports.Run) (*reports.Baseline, error) {
	switch {
	case f.baseline != "":
		return reports.ReadBaseline(f.baseline)
	case f.saveBaseline == "":
		return nil, nil
	case run.Summary.Errored > 0:
		return nil, fmt.Errorf("%s: not written, because the harness had a fault in %d of the results", f.saveBaseline, run.Summary.Errored)
	}
	baseline := reports.BaselineOf(run)
	return baseline, baseline.Write(f.saveBaseline)
}

func mergeReports(files []string) (reports.Run, error) {
	runs := make([]reports.Run, len(files))
	for i, file := range files {
		var err error
		if runs[i], err = reports.Read(file); err != nil {
			return reports.Run{}, err
		}
	}
	merged, err := reports.Merge(runs...)
	if refusal, refused := errors.AsType[*reports.MergeError](err); refused {
		var names []string
		for _, position := range refusal.Runs {
			names = append(names, files[position])
		}
		return reports.Run{}, fmt.Errorf("%s: %w", strings.Join(names, ", "), err)
	}
	return merged, err
}
