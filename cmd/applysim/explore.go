package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

type exploreFlags struct {
	runFlags
	generation explore.Generation
	options    explore.Options
	systematic bool
}

func exploreCommand() *cobra.Command {
	var flags exploreFlags
	command := &cobra.Command{
		Use:   "explore [PATH...]",
		Short: "Generate scenarios from a seed, and shrink those that fail",
		Long: `Generate scenarios from a seed and replay them. Each failure is shrunk to a few steps and
saved as a scenario file. Paths are your own manifests to explore over: files, folders,
kustomizations, or - for standard input.

With --systematic, paths are scenarios instead, and the default is the catalogue. Each is
replayed once for each fault at each of the subject's requests.

Exit status: 0 if nothing was found; 1 if something was, or nothing passed; 2 for bad input
or a fault of the harness.`,
		RunE: func(command *cobra.Command, paths []string) error { return flags.explore(command, paths) },
	}
	set := command.Flags()
	set.Uint64Var(&flags.generation.Seed, "seed", 1, "the same seed generates the same scenarios")
	set.IntVar(&flags.generation.Count, "count", 100, "how many scenarios to generate")
	set.BoolVar(&flags.systematic, "systematic", false, "inject each fault at each request of the given scenarios, instead of generating any")
	flags.addFlags(set)
	flags.addReleaseFlag(set)
	set.StringVar(&flags.backend, "backend", "memory", backendUsage)
	set.StringVar(&flags.subject, "subject", "builtin", subjectUsage)
	set.StringArrayVar(&flags.reports, "report", nil, reportUsage)
	set.StringVar(&flags.options.Folder, "save", "findings", "the `folder` for the scenarios that fail, made when one does")
	set.IntVar(&flags.options.MaxFindings, "max-findings", 5, "stop after this many findings; 0 is no limit")
	set.IntVar(&flags.options.Shrinks, "shrink", explore.DefaultShrinks, "the most `replays` to spend on shrinking one failure")
	set.IntVar(&flags.options.Parallel, "parallel", min(runtime.GOMAXPROCS(0), mostWorkersByDefault), "how many scenarios to try at once")
	set.DurationVar(&flags.stepTimeout, "step-timeout", replay.DefaultStepTimeout, "real time after which the subject counts as hung")
	set.BoolVarP(&flags.verbose, "verbose", "v", false, "show each step's diff and owners")
	return command
}

func (f *exploreFlags) check(command *cobra.Command) error {
	changed := command.Flags().Changed
	switch {
	case f.generation.Count < 1 || f.options.Parallel < 1 || f.stepTimeout <= 0:
		return errors.New("--count, --parallel and --step-timeout must be above 0")
	case f.options.MaxFindings < 0 || f.options.Shrinks < 0:
		return errors.New("--max-findings and --shrink cannot be below 0")
	case f.options.Folder == "":
		return errors.New("--save needs a folder")
	case f.systematic && (changed("seed") || changed("count")):
		return errors.New("--systematic generates nothing, so it takes no --seed or --count")
	case !f.systematic && (changed("name") || changed("tag") || changed("profile")):
		return errors.New("--name, --tag and --profile choose among scenarios, so they need --systematic")
	}
	for _, strategy := range f.strategies {
		if choices := scenario.Strategy("").Choices(); !slices.Contains(choices, strategy) {
			return fmt.Errorf("--strategy %q is not one of %s", strategy, strings.Join(choices, ", "))
		}
		f.generation.Strategies = append(f.generation.Strategies, scenario.Strategy(strategy))
	}
	return nil
}

// read loads the scenarios to disturb, or the manifests to generate over.
func (f *exploreFlags) read(used *files, paths []string, stdin io.Reader) ([]replay.Case, error) {
	if f.systematic {
		cases, err := f.load(paths)
		used.readScenarios(f.loaded)
		return cases, cmp.Or(err, f.checkVariants(cases))
	}
	for _, path := range paths {
		manifests, err := upgrade.Read(path, stdin)
		if err != nil {
			return nil, err
		}
		if len(manifests) == 0 {
			return nil, fmt.Errorf("%s holds no object to explore over", path)
		}
		used.readManifests(path, manifests)
		f.generation.Manifests = append(f.generation.Manifests, manifests...)
	}
	return nil, nil
}

// couldSave says whether a finding could be saved as this file.
func (f *exploreFlags) couldSave(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return scenarioFile.MatchString(filepath.Base(path)) && reports.Collide(filepath.Dir(path), f.options.Folder)
}

// checkVariants refuses to read a saved variant beside its source, which would be saved over it.
func (f *exploreFlags) checkVariants(cases []replay.Case) error {
	for _, each := range f.loaded {
		if each.OnDisk() && f.couldSave(each.File()) && slices.ContainsFunc(cases, func(source replay.Case) bool {
			return strings.HasPrefix(each.Name, source.Scenario.Name+"-"+string(source.Strategy)+"-")
		}) {
			return &scenario.Error{File: each.File(), Cause: "--save could write over this input; choose another folder"}
		}
	}
	return nil
}

func (f *exploreFlags) explore(command *cobra.Command, paths []string) error {
	ctx, began := command.Context(), time.Now()
	if err := cmp.Or(f.check(command), f.askRelease(ctx, f.backend)); err != nil {
		return err
	}
	var used files
	used.readSubject(f.subject)
	cases, err := f.read(&used, paths, command.InOrStdin())
	if err != nil {
		return err
	}
	used.writeInto("--save", f.options.Folder)
	g, err := openGate(&used, f.reports, "", "")
	if err != nil {
		return err
	}
	for _, target := range g.targets {
		if f.couldSave(target.Path) {
			return &scenario.Error{File: target.Path, Cause: "--save writes findings under such names; give the report another"}
		}
	}
	f.options.StepTimeout = f.stepTimeout
	if f.options.Subject, err = openSubject(ctx, f.subject); err != nil {
		return err
	}
	if f.options.Backends, err = openBackends(f.backend); err != nil {
		return err
	}

	out, shown := terminalBeside(command, g.targets), reports.TerminalOptions{Verbose: f.verbose}
	if !f.systematic {
		shown.Total = f.generation.Count * len(f.options.Backends)
	}
	terminal := reports.NewTerminal(out, shown)
	f.options.Tried = func(results []reports.Result, finding *explore.Finding) {
		for i := range results {
			results[i].Repeat = f.repeatOf(results[i], finding, cases)
			terminal.Finished(results[i])
		}
	}
	var report explore.Outcome
	if f.systematic {
		report, err = explore.Systematic(ctx, cases, f.options)
	} else {
		report, err = explore.Random(ctx, f.generation, f.options)
	}
	fault := errors.Join(err, closeBackends(f.options.Backends))
	if err != nil && len(report.Results) == 0 {
		return fault
	}

	run := reports.NewRun(report.Results)
	run.WallSeconds, run.Interrupted = time.Since(began).Seconds(), ctx.Err() != nil || err != nil
	ending := g.conclude(terminal, run)
	f.sumUp(out, report)
	return cmp.Or(fault, ending)
}

// repeatOf is the command that replays a result, if there is a file to replay.
func (f *exploreFlags) repeatOf(result reports.Result, finding *explore.Finding, cases []replay.Case) []string {
	if finding != nil {
		if saved, err := scenario.Load(finding.File); err == nil {
			cases = replay.Cases(saved...)
		}
	}
	for _, c := range cases {
		if c.Scenario.Name == result.Scenario && string(c.Strategy) == result.Strategy {
			return f.repeat(c)
		}
	}
	return nil
}

func (f *exploreFlags) sumUp(out io.Writer, report explore.Outcome) {
	fmt.Fprintf(out, "\n%s\n", report.Tally)
	for _, finding := range report.Findings {
		fmt.Fprintf(out, "saved %s: %s, at %d of %d steps\n", finding.File, finding.Check, finding.Steps, finding.StepsBefore)
	}
	if len(report.Findings) > 0 && len(report.Findings) == f.options.MaxFindings {
		fmt.Fprintf(out, "stopped at --max-findings %d\n", f.options.MaxFindings)
	}
}
