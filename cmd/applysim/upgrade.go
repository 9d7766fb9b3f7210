package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

type upgradeFlags struct {
	clusterFlags
	options                     upgrade.Options
	backend, save               string
	baseline, saveBaseline      string
	reports, allow, versions    []string
	values, oldValues           []string
	strict, allowEmpty, verbose bool
}

func upgradeCommand() *cobra.Command {
	var flags upgradeFlags
	command := &cobra.Command{
		Use:   "upgrade OLD NEW",
		Short: "Say whether NEW would deploy over OLD, with no cluster",
		Long: `Install OLD on a fresh cluster, deploy NEW over it, and report every object.

Each is a chart's folder or archive, which your own Helm deploys; or a file, a folder, a kustomization
or - for standard input, which is applied as kubectl would. OLD may be an export from
"kubectl get -o yaml --show-managed-fields", whose owners are kept.

Exit status: 0 if the upgrade is safe to merge; 1 if it would fail, lose data or not store what NEW
asks for, or was not checked in full; 2 for bad input or a fault of the harness.`,
		Example: `  applysim upgrade v1.yaml v2.yaml
  applysim upgrade shop-1.2.0.tgz ./chart --values production.yaml --release shop -n shop
  applysim upgrade live.yaml ./chart -n shop --report markdown=comment.md
  applysim upgrade v1.yaml v2.yaml --kubernetes 1.34,1.35`,
		Args: func(command *cobra.Command, paths []string) error {
			if len(paths) != 2 {
				return fmt.Errorf("give two paths, OLD and NEW; see %q", command.CommandPath()+" --help")
			}
			return nil
		},
		PreRunE: checkBaselineNamed,
		RunE:    func(command *cobra.Command, paths []string) error { return flags.run(command, paths[0], paths[1]) },
	}
	set, options := command.Flags(), &flags.options
	set.StringArrayVarP(&flags.values, "values", "f", nil, "a `file` of values for the charts (repeatable)")
	set.StringArrayVar(&flags.oldValues, "old-values", nil, "a `file` of values for OLD, if they differ from NEW's (repeatable)")
	set.StringVar(&options.Release, "release", "", "the release's `name` (default that in OLD, or else the chart's)")
	set.StringVar(&options.Helm, "helm", "", "the Helm `program` that you deploy with (default the helm in PATH)")
	set.StringVar((*string)(&options.Strategy), "strategy", "", "how NEW is applied: client-side or server-side (default as an export or Helm does, or else server-side)")
	set.StringVar((*string)(&options.FromStrategy), "from-strategy", "", "how OLD was applied, if not with the same strategy")
	set.StringVarP(&options.Namespace, "namespace", "n", scenario.DefaultNamespace, "the namespace of the release, and of objects that name none")
	set.StringVar(&options.FieldManager, "field-manager", "", "the `name` to apply under (default that in an export, or else kubectl's own)")
	set.BoolVar(&options.ForceConflicts, "force-conflicts", false, "take conflicting fields from their managers")
	set.BoolVar(&options.HelmHooks, "helm-hooks", false, "in rendered manifests, create hooks afresh as Helm does, where kubectl would update them")
	flags.addClusterFlags(set)
	set.StringSliceVar(&flags.versions, "kubernetes", nil, kubernetesUsage+"; several are shown side by side")
	set.BoolVar(&flags.allowEmpty, "allow-empty", false, "treat an OLD with no objects as a first install")
	set.BoolVar(&flags.strict, "strict", false, "also fail on a warning")
	set.StringSliceVar(&flags.allow, "allow", nil, "`kinds` of finding that do not fail the check, such as webhook,data-loss")
	set.StringVar(&flags.baseline, "baseline", "", "tolerate the findings that this `file` lists")
	set.StringVar(&flags.saveBaseline, "save-baseline", "", "list in this `file` the findings that fail the check")
	set.StringVar(&flags.backend, "backend", "memory", backendUsage)
	set.StringArrayVar(&flags.reports, "report", nil, reportUsage)
	set.StringVar(&flags.save, "save", "", "keep the check as a scenario in this `folder`")
	set.BoolVarP(&flags.verbose, "verbose", "v", false, "list unchanged objects too, and show every diff whole")
	return command
}

func (f *upgradeFlags) run(command *cobra.Command, oldPath, newPath string) error {
	allowed, err := noteKinds(f.allow)
	if err != nil {
		return err
	}
	targets, err := reports.ParseTargets(f.reports)
	if err != nil {
		return err
	}
	enforceMemoryLimit(1)
	result, baseline, err := f.check(command, targets, oldPath, newPath)
	if command.Context().Err() != nil {
		err = errors.New("interrupted: the upgrade was not checked")
	}
	if err != nil {
		return err
	}
	report := result.Report
	report.Old, report.New, report.Strict, report.Allow = oldPath, newPath, f.strict, allowed
	var faults []error
	if f.saveBaseline != "" {
		found := reports.UpgradeBaselineOf(report)
		// Saving accepts the findings only where no baseline is in force.
		if faults = append(faults, found.Write(f.saveBaseline)); baseline == nil {
			baseline = found
		}
	}
	report = baseline.Mark(report)
	reports.NewTerminal(terminalBeside(command, targets), reports.TerminalOptions{Verbose: f.verbose}).Upgrade(report)
	for _, target := range targets {
		faults = append(faults, target.WriteUpgrade(report))
	}
	if f.save != "" {
		faults = append(faults, result.Save(f.save))
	}
	if err := errors.Join(faults...); err != nil || report.ExitStatus() == 0 {
		return err
	}
	return exitStatus(report.ExitStatus())
}

// check gives the findings, and the baseline in force or nil.
func (f *upgradeFlags) check(command *cobra.Command, targets []reports.Target, oldPath, newPath string) (result *upgrade.Result, baseline *reports.UpgradeBaseline, err error) {
	releases, err := parseReleases(f.versions)
	if err != nil {
		return nil, nil, err
	}
	if len(releases) > 1 {
		return f.checkSeveral(command, releases, targets, oldPath, newPath)
	} else if len(releases) == 1 {
		f.release = releases[0]
	}
	if err := f.askRelease(command.Context(), f.backend); err != nil {
		return nil, nil, err
	}
	if baseline, err = f.open(targets, oldPath, newPath, command.InOrStdin()); err != nil {
		return nil, nil, err
	}
	if f.options.Backends, err = openBackends(f.backend); err != nil {
		return nil, nil, err
	}
	result, err = upgrade.Check(command.Context(), f.options)
	return result, baseline, errors.Join(err, closeBackends(f.options.Backends))
}

// open reads the inputs and checks the outputs.
func (f *upgradeFlags) open(targets []reports.Target, oldPath, newPath string, stdin io.Reader) (*reports.UpgradeBaseline, error) {
	var used files
	if err := f.read(&used, oldPath, newPath, stdin); err != nil {
		return nil, err
	}
	return f.checkOutputs(&used, targets)
}

// checkOutputs finds out, before the check, that each can be written and would destroy nothing. It gives the baseline in force, or nil.
func (f *upgradeFlags) checkOutputs(used *files, targets []reports.Target) (baseline *reports.UpgradeBaseline, err error) {
	if f.baseline != "" {
		used.read(f.baseline)
		if baseline, err = reports.ReadUpgradeBaseline(f.baseline); err != nil {
			return nil, err
		}
	}
	used.writeReports(targets)
	used.write("--save-baseline", f.saveBaseline)
	used.writeInto("--save", f.save, "upgrade.scenario.yaml", "given.yaml", "old.yaml", "new.yaml")
	if err := used.check(); err != nil {
		return nil, err
	}
	if f.saveBaseline != "" {
		if err := (reports.Target{Format: reports.JSON, Path: f.saveBaseline}).Check(); err != nil {
			return nil, err
		}
		if info, err := os.Stat(f.saveBaseline); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if _, err := reports.ReadUpgradeBaseline(f.saveBaseline); err != nil {
				return nil, fmt.Errorf("%w\n--save-baseline replaces only a baseline; delete the file to start afresh", err)
			}
		}
	}
	switch {
	case f.save == "":
		return baseline, nil
	case f.options.OldChart != nil || f.options.NewChart != nil:
		return nil, upgrade.ErrChartNotSaved
	}
	return baseline, upgrade.CheckFolder(f.save)
}

// read reports the faults of all paths at once.
func (f *upgradeFlags) read(used *files, oldPath, newPath string, stdin io.Reader) error {
	if namesStdinTwice(append([]string{oldPath, newPath}, f.crds...)) {
		return errStdinTwice
	}
	oldIsChart, newIsChart := upgrade.IsChart(oldPath), upgrade.IsChart(newPath)
	switch {
	case len(f.oldValues) > 0 && !oldIsChart:
		return errors.New("--old-values is for a chart, and OLD is not one")
	case len(f.values) > 0 && !newIsChart && (!oldIsChart || len(f.oldValues) > 0):
		return errors.New("--values is for a chart, and NEW is not one")
	}
	used.read(slices.Concat(f.values, f.oldValues)...)
	values, err := upgrade.ReadValues(f.values...)
	oldValues, faults := values, [5]error{err}
	if len(f.oldValues) > 0 {
		oldValues, faults[1] = upgrade.ReadValues(f.oldValues...)
	}
	if oldIsChart {
		f.options.OldChart, faults[2] = upgrade.ReadChart(oldPath, oldValues)
	} else if f.options.Old, faults[2] = upgrade.Read(oldPath, stdin); errors.Is(faults[2], upgrade.ErrEmpty) && f.allowEmpty {
		faults[2] = nil
	} else if errors.Is(faults[2], upgrade.ErrEmpty) {
		faults[2] = fmt.Errorf("%w; for a first install, add --allow-empty", faults[2])
	}
	if newIsChart {
		f.options.NewChart, faults[3] = upgrade.ReadChart(newPath, values)
	} else {
		f.options.New, faults[3] = upgrade.Read(newPath, stdin)
	}
	f.options.Cluster, f.options.Definitions, faults[4] = f.readCluster(used, stdin)
	used.readManifests(oldPath, f.options.Old)
	used.readManifests(newPath, f.options.New)
	return errors.Join(faults[:]...)
}

func allowable() (names []string) {
	for _, kind := range reports.NoteKinds() {
		names = append(names, string(kind))
	}
	return names
}

func noteKinds(names []string) ([]reports.NoteKind, error) {
	known := allowable()
	var kinds []reports.NoteKind
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("--allow %q is not one of %s", name, strings.Join(known, ", "))
		}
		kinds = append(kinds, reports.NoteKind(name))
	}
	return kinds, nil
}

// savedSubject is the subject that saved upgrades ask for, or otherwise if the cases are not such.
func savedSubject(cases []replay.Case, otherwise string) (string, error) {
	for _, c := range cases {
		if name := upgrade.SavedSubject(c.Scenario); name != "" {
			if slices.ContainsFunc(cases, func(other replay.Case) bool { return upgrade.SavedSubject(other.Scenario) != name }) {
				return "", &scenario.Error{
					File:  c.Scenario.File(),
					Cause: fmt.Sprintf("this saved upgrade needs the subject %s, and other scenarios do not; run it apart, or give --subject", name),
				}
			}
			return name, nil
		}
	}
	return otherwise, nil
}
