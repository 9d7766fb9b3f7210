package main

import (
	"context"
	"errors"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/update"
)

func (f *runFlags) loadDrafts(paths []string) ([]replay.Case, error) {
	if len(paths) == 0 {
		return nil, errors.New("--update needs a path: the built-in catalogue cannot be changed")
	}
	drafts, err := scenario.LoadDrafts(paths...)
	if err != nil {
		return nil, err
	}
	return f.choose(drafts)
}

// updateAll goes on past a file that cannot be written. It returns the results
// of the files as they now are, and what to tell the user once those are shown.
func updateAll(ctx context.Context, p plan, progress replay.Progress) (results []reports.Result, summary string, fault error) {
	var changes, refusals []string
	for _, each := range byScenario(p.cases) {
		report, err := update.File(ctx, each.File, p.options)
		if err != nil && ctx.Err() != nil {
			break
		}
		if fault = errors.Join(fault, err); err != nil {
			continue
		}
		for _, c := range p.cases {
			for i, result := range report.Results {
				if c.Scenario.Name == result.Scenario && string(c.Strategy) == result.Strategy {
					progress.Finished(c, report.Results[i:i+1])
				}
			}
		}
		results, changes = append(results, report.Results...), append(changes, report.Changes...)
		if report.Refusal != nil {
			refusals = append(refusals, strings.Split(report.Refusal.Error(), "\n")...)
		}
	}
	summary = section("Updated; review these as you would code:", changes) + section("Not updated:", refusals)
	if summary == "" && fault == nil && ctx.Err() == nil {
		summary = "\nNothing needed updating.\n"
	}
	return results, summary, fault
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + "\n  " + strings.Join(lines, "\n  ") + "\n"
}
