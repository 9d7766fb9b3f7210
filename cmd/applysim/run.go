package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/reduce"
	"github.com/applysim/applysim/sim/replay"
)

type runFlags struct {
	selection
	clusterFlags
	backend, subject, shard string
	baseline, saveBaseline  string
	reports                 []string
	parallel                int
	stepTimeout             time.Duration
	verbose, update, pause  bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Replay scenario files, or the built-in catalogue",
		Long: `Replay scenario files. A folder is searched for *.scenario.yaml and *.scenario.yml.
With no path, replay the built-in catalogue.

Exit status: 0 if all passed; 1 if an expectation failed, nothing passed, or a required
scenario is unsupported and not in the baseline; 2 for bad input or a fault of the harness.`,
		PreRunE: checkBaselineNamed,
		RunE:    func(command *cobra.Command, paths []string) error { return flags.run(command, paths) },
	}
	set := command.Flags()
	flags.addFlags(set)
	flags.addClusterFlags(set)
	flags.addReleaseFlag(set)
	set.StringVar(&flags.backend, "backend", "memory", backendUsage)
	set.StringVar(&flags.subject, "subject", "builtin", subjectUsage)
	set.StringArrayVar(&flags.reports, "report", nil, reportUsage)
	set.IntVar(&flags.parallel, "parallel", min(runtime.GOMAXPROCS(0), mostWorkersByDefault), "how many scenarios to replay at once")
	set.StringVar(&flags.shard, "shard", "", "replay only part I/N; job/N takes I from a Kubernetes Indexed Job")
	set.StringVar(&flags.baseline, "baseline", "", "tolerate the known failures in this `file`")
	set.StringVar(&flags.saveBaseline, "save-baseline", "", "record this run's failures in this `file`; with no --baseline, also accept them")
	set.DurationVar(&flags.stepTimeout, "step-timeout", replay.DefaultStepTimeout, "real time after which the subject counts as hung")
	set.BoolVarP(&flags.verbose, "verbose", "v", false, "show each step's diff and owners")
	set.BoolVar(&flags.update, "update", false, "fill in or refresh the files' expectations from what happens")
	set.BoolVar(&flags.pause, "pause-on-failure", false, "at a step that fails, serve the cluster to kubectl until Enter or Ctrl-C")
	// An expectation must hold for all of a file's strategies, and a baseline would excuse a refusal.
	for _, other := range []string{"strategy", "profile", "shard", "baseline", "save-baseline", "pause-on-failure"} {
		command.MarkFlagsMutuallyExclusive("update", other)
	}
	return command
}

// mostWorkersByDefault is modest, because on envtest each worker has a control plane of its own.
const mostWorkersByDefault = 4

// A plan is a run whose input has all been checked.
type plan struct {
	cases []replay.Case
	shard *reports.Shard
	gate
	options replay.Options
}

func (f *runFlags) plan(ctx context.Context, paths []string, stdin io.Reader, subjectGiven bool) (p plan, err error) {
	if f.parallel < 1 || f.stepTimeout <= 0 {
		return p, errors.New("--parallel and --step-timeout must be above 0")
	}
	if err := f.askRelease(ctx, f.backend); err != nil {
		return p, err
	}
	load := f.load
	if f.update {
		load = f.loadDrafts
	}
	if p.cases, err = load(paths); err != nil {
		return p, err
	}
	used := f.used()
	if p.options.Cluster, err = f.readWholeCluster(used, stdin); err != nil {
		return p, err
	}
	if err := tryCluster(ctx, p.options.Cluster); err != nil {
		return p, err
	}
	if p.gate, err = openGate(used, f.reports, f.baseline, f.saveBaseline); err != nil {
		return p, err
	}
	p.options.StepTimeout = f.stepTimeout
	if !subjectGiven {
		if f.subject, err = savedSubject(p.cases, f.subject); err != nil {
			return p, err
		}
	}
	if p.options.Subject, err = openSubject(ctx, f.subject); err != nil {
		return p, err
	}
	p.cases = f.suited(p.cases, p.options.Subject)
	if f.shard != "" {
		if p.shard, err = parseShard(f.shard); err != nil {
			return p, err
		}
		if p.cases, err = takeShard(p.cases, p.shard); err != nil {
			return p, err
		}
	}
	p.options.Backends, err = openBackends(f.backend)
	return p, err
}

func (f *runFlags) run(command *cobra.Command, paths []string) error {
	ctx, began := command.Context(), time.Now()
	enforceMemoryLimit(f.parallel)
	p, err := f.plan(ctx, paths, command.InOrStdin(), command.Flags().Changed("subject"))
	if err != nil {
		return err
	}
	enforceMemoryLimit(min(f.parallel, len(p.cases)))
	out := terminalBeside(command, p.targets)
	terminal := reports.NewTerminal(out, reports.TerminalOptions{Verbose: f.verbose, Total: len(p.cases) * len(p.options.Backends)})
	progress := replay.Progress{
		Started: func(c replay.Case) { terminal.Started(c.Scenario.Name, string(c.Strategy)) },
		Finished: func(c replay.Case, results []reports.Result) {
			for i := range results {
				results[i].Repeat = f.repeat(c)
				terminal.Finished(p.baseline.Mark(results[i]))
			}
		},
	}
	var results []reports.Result
	var fault error
	switch {
	case f.update:
		var summary string
		results, summary, fault = updateAll(ctx, p, progress)
		defer func() { fmt.Fprint(out, summary) }()
	case f.pause:
		pauses := newPauser(ctx, os.Stdin, command.ErrOrStderr())
		defer pauses.close()
		ctx, p.options.Inspect = pauses.ctx, pauses.inspect
		results = replay.RunAll(ctx, p.cases, 1, p.options, progress)
		fault = pauses.fault
	default:
		results = replay.RunAll(ctx, p.cases, f.parallel, p.options, progress)
	}
	fault = errors.Join(fault, closeBackends(p.options.Backends))

	run := reports.NewRun(results)
	run.Shard, run.WallSeconds = p.shard, time.Since(began).Seconds()
	run.Interrupted = ctx.Err() != nil
	addExamples(ctx, p, run)
	ending := p.conclude(terminal, run)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.profiles))) {
		for _, tally := range scenarios.Profile(name).Tally(f.loaded, results) {
			fmt.Fprintln(out, tally)
		}
	}
	return cmp.Or(fault, ending)
}

// mostExamples keeps a subject that fails every round trip from being run again for each.
const mostExamples = 3

// addExamples gives the first new failures a smaller scenario that shows them.
func addExamples(ctx context.Context, p plan, run reports.Run) {
	tried := map[string]bool{}
	for i, result := range run.Results {
		if len(tried) < mostExamples && !tried[result.Scenario] && reduce.Applies(p.baseline.Mark(result)) {
			at := slices.IndexFunc(p.cases, func(c replay.Case) bool { return c.Scenario.Name == result.Scenario })
			run.Results[i].Example, tried[result.Scenario] = reduce.Example(ctx, p.cases[at].Scenario, result, p.options), true
		}
	}
}

// used holds the files of the subject and of all scenarios that were loaded, chosen or not.
func (f *runFlags) used() *files {
	var used files
	used.readScenarios(f.loaded)
	used.readSubject(f.subject)
	return &used
}

// terminalBeside leaves standard output to a report that goes there.
func terminalBeside(command *cobra.Command, targets []reports.Target) io.Writer {
	for _, target := range targets {
		if target.IsStandardOutput() {
			return command.ErrOrStderr()
		}
	}
	return command.OutOrStdout()
}

// repeat is the command that replays one case as this run did.
func (f *runFlags) repeat(c replay.Case) []string {
	args := append(c.Command(f.backend), f.clusterArgs()...)
	if f.subject != "builtin" {
		args = append(args, "--subject", f.subject)
	}
	if f.stepTimeout != replay.DefaultStepTimeout {
		args = append(args, "--step-timeout", fmt.Sprint(f.stepTimeout))
	}
	return args
}
