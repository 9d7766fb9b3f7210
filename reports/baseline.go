package reports

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
)

const baselineVersion = 1

// A Baseline lists the shortcomings that a team has chosen to live with, so that
// only new ones fail the gate. It holds for any backend and any version of a
// subject. A nil *Baseline is an empty one.
type Baseline struct {
	known []shortcoming
	// passed tells a scenario that the subject has stopped supporting from a new one. It is nil if the file does not say.
	passed passes
}

type baselineFile struct {
	Version int           `json:"version"`
	Known   []shortcoming `json:"known"`
	Passed  passes        `json:"passed,omitzero"`
}

// A shortcoming is a result that failed or was unsupported, less all that may vary.
type shortcoming struct {
	Subject  string        `json:"subject"`
	Scenario string        `json:"scenario"`
	Strategy string        `json:"strategy"`
	Status   Status        `json:"status"`
	Checks   []failedCheck `json:"checks,omitempty"`
}

type failedCheck struct {
	// Step counts from 1.
	Step     int    `json:"step"`
	StepName string `json:"stepName,omitempty"`
	Check    string `json:"check,omitempty"`
	Object   string `json:"object,omitempty"`
	Path     string `json:"path,omitempty"`
}

// Standing is how a result compares with a baseline. It is empty if the baseline
// has nothing to say, or if the result is a new shortcoming.
type Standing string

const (
	// Known marks a failure or a lack of support that the baseline lists.
	Known Standing = "known"
	// Fixed marks a pass that the baseline still lists. Stored reports hold its value.
	Fixed Standing = "mended"
	// Unseen marks a required scenario that is unsupported, and that the baseline was not made from.
	Unseen Standing = "unseen"
)

func shortcomingOf(result Result) shortcoming {
	s := shortcoming{Subject: result.Subject, Scenario: result.Scenario, Strategy: result.Strategy, Status: result.Status}
	if result.Status != Failed {
		return s
	}
	for i, step := range result.Steps {
		if step.Status == Failed && len(step.Mismatches) == 0 {
			s.Checks = append(s.Checks, failedCheck{Step: i + 1, StepName: step.Name})
		}
		for _, m := range step.Mismatches {
			s.Checks = append(s.Checks, failedCheck{Step: i + 1, StepName: step.Name, Check: m.Check, Object: m.Object, Path: m.Path})
		}
	}
	return s
}

func compareShortcomings(a, b shortcoming) int {
	return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(a.Strategy, b.Strategy))
}

// covers reports whether nothing in the other is new. Checks are counted, because
// two of one step may differ only in their line.
func (s shortcoming) covers(other shortcoming) bool {
	if s.Status != other.Status || len(other.Checks) == 0 && len(s.Checks) > 0 {
		return false
	}
	remaining := slices.Clone(s.Checks)
	for _, check := range other.Checks {
		i := slices.Index(remaining, check)
		if i < 0 {
			return false
		}
		remaining = slices.Delete(remaining, i, i+1)
	}
	return true
}

// BaselineOf accepts each failure of a run, and each required scenario that was
// unsupported. A fault of the harness is never accepted.
func BaselineOf(run Run) *Baseline {
	var known []shortcoming
	passed := passes{}
	for _, result := range run.Results {
		if result.Status == Failed || result.Status == Unsupported && result.isOwed() {
			known = append(known, shortcomingOf(result))
		} else if result.Status == Passed {
			passed.add(result.Subject, result.Strategy, result.Scenario)
		}
	}
	slices.SortStableFunc(known, compareShortcomings)
	return &Baseline{passed: passed, known: slices.CompactFunc(known, func(a, b shortcoming) bool { return reflect.DeepEqual(a, b) })}
}

// Mark returns the result with its Standing against the baseline, so that
// reports can tell known failures from new ones.
func (b *Baseline) Mark(result Result) Result {
	result.Standing = ""
	if b == nil {
		return result
	}
	current := shortcomingOf(result)
	first, isListed := slices.BinarySearchFunc(b.known, current, compareShortcomings)
	if !isListed && result.Status == Unsupported && result.isOwed() && b.hasNotSeen(result) {
		result.Standing = Unseen
	}
	for _, listed := range b.known[first:] {
		switch {
		case compareShortcomings(listed, current) != 0:
			return result
		case result.Status == Passed:
			result.Standing = Fixed
		case listed.covers(current):
			result.Standing = Known
		}
	}
	return result
}

// MarkAll returns the run with every result marked.
func (b *Baseline) MarkAll(run Run) Run {
	run.Results = slices.Clone(run.Results)
	for i, result := range run.Results {
		run.Results[i] = b.Mark(result)
	}
	return run
}

// Write replaces the file atomically. The content is sorted, for review.
func (b *Baseline) Write(path string) error {
	file := baselineFile{Version: baselineVersion, Known: []shortcoming{}}
	if b != nil {
		file.Known, file.Passed = append(file.Known, b.known...), b.passed
	}
	return writeFile(path, func(w io.Writer) error { return encodeJSON(w, file) })
}

// ReadBaseline reads what [Baseline.Write] wrote.
func ReadBaseline(path string) (*Baseline, error) {
	source, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	return parseBaseline(source)
}

func parseBaseline(source document) (*Baseline, error) {
	if err := source.checkHeader("baseline", "known", baselineVersion); err != nil {
		return nil, err
	}
	var file baselineFile
	if err := source.decodeStrictly(&file); err != nil {
		return nil, err
	}
	for i, listed := range file.Known {
		switch {
		case listed.Scenario == "":
			return nil, source.errorAtItem("known", i, fmt.Errorf("entry %d names no scenario", i+1))
		case listed.Status != Failed && listed.Status != Unsupported:
			return nil, source.errorAtItem("known", i, fmt.Errorf("the status of %q is %q; a baseline holds only failed and unsupported", listed.Scenario, listed.Status))
		}
	}
	slices.SortStableFunc(file.Known, compareShortcomings)
	return &Baseline{known: file.Known, passed: file.Passed}, nil
}
