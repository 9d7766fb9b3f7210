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
		PreRunE: checkBaselineNamed,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name at least one JSON report, as written by \"applysim run --report json=FILE\"")
			}
			return flags.report(command, paths)
		},
	}
	command.Flags().StringArrayVar(&flags.targets, "report", nil, reportUsage)
	command.Flags().StringVar(&flags.baseline, "baseline", "", "tolerate the known failures in `FILE`")
	command.Flags().StringVar(&flags.saveBaseline, "save-baseline", "", "record these results' failures in `FILE`; with no --baseline, also accept them")
	command.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "show every result, with each step's diff and owners")
	return command
}

func (f reportFlags) report(command *cobra.Command, paths []string) error {
	g, err := openGate(&files{inputs: slices.Clone(paths)}, f.targets, f.baseline, f.saveBaseline)
	if err != nil {
		return err
	}
	run, err := mergeReports(paths)
	if err != nil {
		return err
	}
	terminal := reports.NewTerminal(terminalBeside(command, g.targets), reports.TerminalOptions{Verbose: f.verbose, Total: len(run.Results)})
	if f.verbose {
		for _, result := range run.Results {
			terminal.Finished(g.baseline.Mark(result))
		}
	}
	return g.conclude(terminal, run)
}

func mergeReports(paths []string) (reports.Run, error) {
	runs := make([]reports.Run, len(paths))
	for i, file := range paths {
		var err error
		if runs[i], err = reports.Read(file); err != nil {
			return reports.Run{}, err
		}
	}
	merged, err := reports.Merge(runs...)
	if refusal, refused := errors.AsType[*reports.MergeError](err); refused {
		var names []string
		for _, position := range refusal.Runs {
			names = append(names, paths[position])
		}
		return reports.Run{}, fmt.Errorf("%s: %w", strings.Join(names, ", "), err)
	}
	return merged, err
}
