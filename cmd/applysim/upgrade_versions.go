package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/scratch"
	"github.com/applysim/applysim/sim/upgrade"
)

// parseReleases puts the oldest first.
func parseReleases(versions []string) (releases []backend.Release, err error) {
	for _, version := range versions {
		release, err := backend.ParseRelease(version)
		if err != nil {
			return nil, fmt.Errorf("--kubernetes: %w", err)
		}
		releases = append(releases, release)
	}
	slices.Sort(releases)
	return slices.Compact(releases), nil
}

// A spool holds the inputs that can be read only once, so that each version's process can read them.
type spool struct {
	stdin  []byte
	folder *scratch.Folder
	// renames are pairs: the path of a copy, and that of its pipe.
	renames []string
}

// keep replaces the path of each pipe with that of a copy.
func (s *spool) keep(stdin io.Reader, paths ...*string) (err error) {
	for _, path := range paths {
		if *path == "-" && s.stdin == nil {
			if s.stdin, err = io.ReadAll(stdin); err != nil {
				return err
			}
		} else if info, err := os.Stat(*path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			content, err := os.ReadFile(*path)
			if err == nil && s.folder == nil {
				s.folder, err = scratch.NewFolder("upgrade")
			}
			if err != nil {
				return err
			}
			kept := filepath.Join(s.folder.Path, fmt.Sprint(len(s.renames), ".pipe"))
			if err := os.WriteFile(kept, content, 0o600); err != nil {
				return err
			}
			s.renames, *path = append(s.renames, kept, *path), kept
		}
	}
	return nil
}

// restore gives the pipes their own names again.
func (s *spool) restore(text string) string { return strings.NewReplacer(s.renames...).Replace(text) }

// checkSeveral reads the inputs itself too, so that a fault in one is told once and no report is written over one.
func (f *upgradeFlags) checkSeveral(command *cobra.Command, releases []backend.Release, targets []reports.Target, oldPath, newPath string) (
	result *upgrade.Result, baseline *reports.UpgradeBaseline, err error,
) {
	if f.save != "" {
		return nil, nil, errors.New("--save keeps the check of one version; give --kubernetes only one")
	}
	inputs, paths := &spool{}, []*string{&oldPath, &newPath, &f.clusterFile}
	for _, list := range [][]string{f.values, f.oldValues, f.crds} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	defer func() {
		if err = errors.Join(err, inputs.folder.Remove()); err != nil {
			err = errors.New(inputs.restore(err.Error()))
		}
	}()
	f.release = releases[len(releases)-1]
	if err := inputs.keep(command.InOrStdin(), paths...); err != nil {
		return nil, nil, err
	}
	if baseline, err = f.open(targets, oldPath, newPath, bytes.NewReader(inputs.stdin)); err != nil {
		return nil, nil, err
	}
	report, err := checkEach(command, releases, inputs, oldPath, newPath)
	return &upgrade.Result{Report: report}, baseline, err
}

// checkEach gives each release a process, since feature gates are process-wide.
func checkEach(command *cobra.Command, releases []backend.Release, inputs *spool, oldPath, newPath string) (reports.Upgrade, error) {
	began, checks := time.Now(), make([]reports.Upgrade, len(releases))
	group, ctx := errgroup.WithContext(command.Context())
	group.SetLimit(runtime.GOMAXPROCS(0))
	shared := checkingFlags(command.Flags())
	for i, release := range releases {
		group.Go(func() (err error) {
			args := slices.Concat([]string{"upgrade", "--kubernetes=" + release.String(), "--report=json=-"}, shared, []string{"--", oldPath, newPath})
			if checks[i], err = checkInProcess(ctx, args, inputs); err != nil {
				return fmt.Errorf("on Kubernetes %s: %w", release, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return reports.Upgrade{}, err
	}
	merged := reports.MergeUpgrades(checks...)
	merged.WallSeconds = time.Since(began).Seconds()
	return merged, nil
}

// checkingFlags repeats the flags that were given, but for those on what is done with the findings.
func checkingFlags(set *pflag.FlagSet) (args []string) {
	set.Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"kubernetes", "report", "baseline", "save-baseline", "strict", "allow", "verbose"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}

func checkInProcess(ctx context.Context, args []string, inputs *spool) (check reports.Upgrade, err error) {
	program, err := os.Executable()
	if err != nil {
		return check, err
	}
	var report, said strings.Builder
	child := exec.CommandContext(ctx, program, args...)
	child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(inputs.stdin), &report, &said
	child.Cancel, child.WaitDelay = func() error { return child.Process.Signal(syscall.SIGTERM) }, clientGrace
	if err := child.Run(); err != nil && child.ProcessState.ExitCode() != 1 {
		return check, errors.Join(errors.New(strings.TrimSpace(said.String())), err)
	}
	err = json.Unmarshal([]byte(inputs.restore(report.String())), &check)
	return check, err
}
