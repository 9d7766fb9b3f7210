// Package update fills in and refreshes the expectations of a scenario file
// from what happens when it is replayed.
package update

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
)

// A Report says what became of one file.
type Report struct {
	// Changes has a line of text for each value that was written or removed.
	Changes []string
	// Refusal says why the file was left as it was, if it should have changed.
	Refusal error
	// Results are those of the file as it now is. After a refusal, they are not all passed.
	Results []reports.Result
}

// keyOrder is how a person would list the keys of an expectation, and of a manifest.
var keyOrder = []string{
	"outcomes", "error", "errors", "verdict", "elapsed", "objects", "result", "class", "fields", "conflicts",
	"exists", "match", "absent", "min", "max", "apiVersion", "kind", "metadata", "name",
}

// File replays a scenario with each of its strategies, and rewrites the
// expectations that did not hold. It fills in each empty "expect", and those of
// the steps after the last that has one. The file is replaced only once its new
// content has passed, and keeps every byte that need not change.
//
// Only what is a matter of expectation can be approved: never a broken
// invariant, a subject's false reported outcome, or a difference between backends.
// An error is bad input, a file that cannot be written, or the end of ctx.
func File(ctx context.Context, path string, options replay.Options) (Report, error) {
	file, err := open(path)
	if err != nil {
		return Report{}, err
	}
	drafts, err := scenario.LoadDrafts(path)
	if err != nil {
		return Report{}, err
	}
	runs := observe(ctx, drafts[0], options)
	report := Report{Results: resultsOf(runs)}
	data, edits, refusal := propose(path, file.data, runs)
	var updated *scenario.Scenario
	if refusal == nil {
		if updated, err = scenario.Parse(path, data); err != nil {
			refusal = errors.Join(&scenario.Error{File: path, Cause: "what happened does not make a valid scenario; write its expectations by hand"}, err)
		}
	}
	changed := refusal == nil && !bytes.Equal(data, file.data)
	if changed {
		confirmed := resultsOf(observe(ctx, updated, options))
		if refusal = confirm(path, confirmed); refusal == nil {
			report.Results, report.Changes = confirmed, describe(updated, edits)
		}
	}
	switch {
	case ctx.Err() != nil:
		return Report{}, ctx.Err()
	case refusal != nil:
		return refused(report.Results, refusal), nil
	case changed:
		return report, file.replace(data)
	}
	return report, nil
}

// An edit is a step's expectation, before and after.
type edit struct {
	step          int
	before, after scenario.Content
}

func propose(path string, data []byte, runs []*run) ([]byte, []edit, error) {
	var faults []error
	for _, each := range runs {
		faults = append(faults, each.unapprovable()...)
	}
	if err := yamlfile.Join(faults...); err != nil {
		return nil, nil, err
	}
	documents, err := yamlfile.Parse(path, data)
	if err != nil || len(documents) != 1 {
		return nil, nil, changedMeanwhile(path)
	}
	var edits []edit
	var changes []yamlfile.Change
	steps := runs[0].Scenario.Steps
	for i := range steps {
		at := []string{"steps", strconv.Itoa(i)}
		value, _ := documents[0].At(at...).Content()
		step, _ := value.(scenario.Content)
		before, _ := step["expect"].(scenario.Content)
		after, err := agreed(runs, i, before, isBlank(steps, i, before))
		if faults = append(faults, err); err != nil || step == nil || len(differences(before, after)) == 0 {
			continue
		}
		put(step, "expect", after)
		edits, changes = append(edits, edit{i, before, after}), append(changes, yamlfile.Change{Path: at, Content: step})
	}
	if err := yamlfile.Join(faults...); err != nil {
		return nil, nil, err
	}
	data, err = yamlfile.Rewrite(path, data, changes, keyOrder)
	return data, edits, err
}

// isBlank is false for a step that only sets the stage for a later expectation.
func isBlank(steps []scenario.Step, i int, expect scenario.Content) bool {
	return len(expect) == 0 &&
		(steps[i].Expect != nil || !slices.ContainsFunc(steps[i:], func(step scenario.Step) bool { return step.Expect != nil }))
}

func differences(before, after scenario.Content) []content.Difference {
	return content.Diff(before, after, fieldmanager.Shape{})
}

func confirm(path string, results []reports.Result) error {
	for _, result := range results {
		if result.Status == reports.Passed {
			continue
		}
		why := result.Reason
		for i, step := range result.Steps {
			if len(step.Mismatches) > 0 {
				first := step.Mismatches[0]
				why = fmt.Sprintf("step %d, %s: expected %s, but got %s", i+1, first.Check, first.Expected, first.Actual)
				break
			}
		}
		return &scenario.Error{File: path, Cause: fmt.Sprintf("the new expectations do not pass with %s: %s", result.Strategy, why)}
	}
	return nil
}

// describe leaves out the old values, which may be a Secret's.
func describe(updated *scenario.Scenario, edits []edit) (lines []string) {
	var notes []*scenario.Error
	for _, each := range edits {
		for _, found := range differences(each.before, each.after) {
			cause := fmt.Sprintf("expect%s is now %s", found.Path, found.Actual)
			if found.Actual == content.Absent {
				cause = fmt.Sprintf("expect%s is removed", found.Path)
			}
			line := updated.Steps[each.step].Line(append([]string{"expect"}, found.Keys...)...)
			notes = append(notes, &scenario.Error{File: updated.File(), Line: line, Cause: cause})
		}
	}
	slices.SortStableFunc(notes, func(a, b *scenario.Error) int { return a.Line - b.Line })
	for _, note := range notes {
		lines = append(lines, note.Error())
	}
	return lines
}

// refused keeps a draft, which expects too little to fail, from counting as passed.
func refused(results []reports.Result, refusal error) Report {
	if !slices.ContainsFunc(results, func(result reports.Result) bool { return result.Status != reports.Passed }) {
		for i := range results {
			last := &results[i].Steps[len(results[i].Steps)-1]
			results[i].Status, last.Status = reports.Failed, reports.Failed
			last.Mismatches = []reports.Mismatch{{Check: "update", Line: last.Line, Expected: "expectations that can be written", Actual: refusal.Error()}}
		}
	}
	return Report{Refusal: refusal, Results: results}
}
