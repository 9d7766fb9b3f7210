package main

import (
	"errors"
	"fmt"
	"io"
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
	options         upgrade.Options
	backend, save   string
	reports, allow  []string
	strict, verbose bool
}

func upgradeCommand() *cobra.Command {
	var flags upgradeFlags
	command := &cobra.Command{
		Use:   "upgrade OLD NEW",
		Short: "Say whether NEW would apply over OLD, with no cluster",
		Long: `Install OLD on a fresh cluster, apply NEW as plain kubectl would, and report every object.

Each is a file, a folder, a kustomization, or - for standard input. OLD may be an export from
"kubectl get -o yaml --show-managed-fields", whose owners are kept.

Exit status: 0 if nothing is refused; 1 if the upgrade would fail, or with --strict if there is a
warning or something was not checked; 2 for bad input or a fault of the harness.`,
		Example: `  applysim upgrade v1.yaml v2.yaml
  helm template shop ./chart | applysim upgrade live.yaml - -n shop --field-manager helm --helm-hooks`,
		Args: func(command *cobra.Command, paths []string) error {
			if len(paths) != 2 {
				return fmt.Errorf("give two paths, OLD and NEW; see %q", command.CommandPath()+" --help")
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) error { return flags.run(command, paths[0], paths[1]) },
	}
	set, options := command.Flags(), &flags.options
	set.StringVar((*string)(&options.Strategy), "strategy", string(scenario.ServerSide), "how NEW is applied: client-side or server-side")
	set.StringVar((*string)(&options.FromStrategy), "from-strategy", "", "how OLD was applied, if in another way")
	set.StringVarP(&options.Namespace, "namespace", "n", scenario.DefaultNamespace, "the namespace of objects that name none")
	set.StringVar(&options.FieldManager, "field-manager", "", "the `name` to apply under (default kubectl's own)")
	set.BoolVar(&options.ForceConflicts, "force-conflicts", false, "take conflicting fields from their managers")
	set.BoolVar(&options.HelmHooks, "helm-hooks", false, "create Helm's hooks afresh, as Helm does, where kubectl would update them")
	flags.addClusterFlags(set)
	set.BoolVar(&flags.strict, "strict", false, "also fail on a warning, or on anything that was not checked")
	set.StringSliceVar(&flags.allow, "allow", nil, "`kinds` of note that --strict lets pass, such as restart,webhook")
	set.StringVar(&flags.backend, "backend", "memory", backendUsage)
	set.StringArrayVar(&flags.reports, "report", nil, reportUsage)
	set.StringVar(&flags.save, "save", "", "keep the check as a scenario in this `folder`")
	set.BoolVarP(&flags.verbose, "verbose", "v", false, "list unchanged objects too")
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
	var used files
	if err := f.read(&used, oldPath, newPath, command.InOrStdin()); err != nil {
		return err
	}
	used.writeReports(targets)
	used.writeInto("--save", f.save, "upgrade.scenario.yaml", "given.yaml", "old.yaml", "new.yaml")
	if err := used.check(); err != nil {
		return err
	}
	if f.save != "" {
		if err := upgrade.CheckFolder(f.save); err != nil {
			return err
		}
	}
	if f.options.Backends, err = openBackends(f.backend); err != nil {
		return err
	}
	result, err := upgrade.Check(command.Context(), f.options)
	if command.Context().Err() != nil {
		err = errors.New("interrupted: the upgrade was not checked")
	}
	if err := errors.Join(err, closeBackends(f.options.Backends)); err != nil {
		return err
	}
	report := result.Report
	report.Old, report.New, report.Strict, report.Allow = oldPath, newPath, f.strict, allowed
	reports.NewTerminal(terminalBeside(command, targets), reports.TerminalOptions{Verbose: f.verbose}).Upgrade(report)
	var faults []error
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

// read reports the faults of all paths at once.
func (f *upgradeFlags) read(used *files, oldPath, newPath string, stdin io.Reader) error {
	if namesStdinTwice(append([]string{oldPath, newPath}, f.crds...)) {
		return errStdinTwice
	}
	var faults [3]error
	f.options.Old, faults[0] = upgrade.Read(oldPath, stdin)
	f.options.New, faults[1] = upgrade.Read(newPath, stdin)
	f.options.Cluster, f.options.Definitions, faults[2] = f.readCluster(used, stdin)
	used.readManifests(oldPath, f.options.Old)
	used.readManifests(newPath, f.options.New)
	return errors.Join(faults[:]...)
}

func noteKinds(names []string) ([]reports.NoteKind, error) {
	var known []string
	for _, kind := range reports.NoteKinds() {
		known = append(known, string(kind))
	}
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
