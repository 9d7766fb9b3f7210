// Package replay runs scenarios: it has a subject do each step on a clean
// cluster, and checks the expectations and the invariants.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A Case is a scenario with one of its strategies.
type Case struct {
	Scenario *scenario.Scenario
	Strategy scenario.Strategy
}

// Cases lists each scenario with each of its strategies.
func Cases(scenarios ...*scenario.Scenario) []Case {
	var cases []Case
	for _, each := range scenarios {
		for _, strategy := range each.Strategies {
			cases = append(cases, Case{each, strategy})
		}
	}
	return cases
}

// Command is the command line that replays the case alone, on a backend or on "both".
func (c Case) Command(backend string) []string {
	words := []string{"applysim", "run", "--name", c.Scenario.Name}
	if file := c.Scenario.File(); c.Scenario.OnDisk() {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		words = []string{"applysim", "run", file}
	}
	words = append(words, "--strategy", string(c.Strategy))
	if backend != "memory" {
		words = append(words, "--backend", backend)
	}
	return words
}

// Options say what to replay against.
type Options struct {
	Subject subject.Subject
	// Backends each give a result. The last is the authority: any other fails where it differs from it.
	Backends []backend.Backend
	// Reactors is called before each run of the subject, and may prepend reactors to its journal.
	Reactors func(*clienttesting.Fake)
	// StepTimeout is the real time after which a subject has hung. Default: two minutes.
	StepTimeout time.Duration
	// KeepGoing goes on after a step that failed. The result is failed all the same.
	KeepGoing bool
	// Inspect is called after each step that passed or failed. Backends call it concurrently.
	Inspect func(ctx context.Context, step Inspection)
}

// DefaultStepTimeout is far more than any sound subject takes, on a loaded machine too.
const DefaultStepTimeout = 2 * time.Minute

// Run replays one case, and returns a result for each backend.
func Run(ctx context.Context, c Case, options Options) []reports.Result {
	options.StepTimeout = cmp.Or(options.StepTimeout, DefaultStepTimeout)
	results := make([]reports.Result, len(options.Backends))
	views := make([][]view, len(options.Backends))
	secrets := newMask(c.Scenario)
	var running sync.WaitGroup
	for i, on := range options.Backends {
		running.Go(func() { results[i], views[i] = runOn(ctx, on, c, options, secrets) })
	}
	running.Wait()
	for i := range results {
		if last := len(results) - 1; i < last {
			compareBackends(&results[i], views[i], results[last].Backend, views[last])
		}
		secrets.result(&results[i], c.Scenario)
	}
	return results
}

// Progress is told of each case, one call at a time. Either function may be nil.
type Progress struct {
	Started func(Case)
	// Finished may add to the results.
	Finished func(Case, []reports.Result)
}

// RunAll replays up to parallel cases at once, and returns the results in the
// order of the cases. If ctx ends, it returns what had finished.
func RunAll(ctx context.Context, cases []Case, parallel int, options Options, progress Progress) []reports.Result {
	results := make([][]reports.Result, len(cases))
	var (
		mutex   sync.Mutex
		next    int
		workers sync.WaitGroup
	)
	for range min(max(parallel, 1), len(cases)) {
		workers.Go(func() {
			mutex.Lock()
			defer mutex.Unlock()
			for next < len(cases) && ctx.Err() == nil {
				i := next
				next++
				if progress.Started != nil {
					progress.Started(cases[i])
				}
				mutex.Unlock()
				outcome := Run(ctx, cases[i], options)
				mutex.Lock()
				if ctx.Err() != nil {
					return
				}
				if results[i] = outcome; progress.Finished != nil {
					progress.Finished(cases[i], outcome)
				}
			}
		})
	}
	workers.Wait()
	return slices.Concat(results...)
}

func runOn(ctx context.Context, on backend.Backend, c Case, options Options, secrets mask) (result reports.Result, views []view) {
	began := time.Now()
	defer func() { result.WallSeconds = time.Since(began).Seconds() }()
	result = newResult(c, on, options.Subject)
	if lacking := lacks(options.Subject, c); len(lacking) > 0 {
		result.Status = reports.Unsupported
		result.Reason = fmt.Sprintf("%s does not claim %s", options.Subject.Name, strings.Join(lacking, ", "))
		return result, nil
	}

	s := newStage(c, on, options)
	defer func() {
		if err := s.close(); err != nil && result.Status == reports.Passed {
			result.Status, result.Reason = reports.Errored, err.Error()
		}
	}()
	for i, step := range c.Scenario.Steps {
		record := &result.Steps[i]
		err := s.play(ctx, step, record)
		if err == nil && i == len(c.Scenario.Steps)-1 {
			s.checkAllEditsDone()
		}
		if err == nil && len(options.Backends) > 1 {
			views = append(views, s.view(*record))
			err = s.current.fault
		}
		record.Status, result.Reason = statusOf(record, err)
		// An earlier failure stands, unless the harness itself then broke.
		if result.Status != reports.Failed || record.Status == reports.Errored {
			result.Status = record.Status
		}
		if err == nil && options.Inspect != nil {
			secrets.step(record, step)
			options.Inspect(ctx, s.inspection(i, result))
		}
		if err != nil || record.Status == reports.Failed && !options.KeepGoing {
			break
		}
	}
	return result, views
}

// unsupportedError is a subject's own word that it cannot do a step.
type unsupportedError struct{ error }

func statusOf(record *reports.Step, err error) (status reports.Status, reason string) {
	if _, declined := errors.AsType[unsupportedError](err); declined {
		return reports.Unsupported, err.Error()
	}
	switch {
	case err != nil:
		return reports.Errored, err.Error()
	case len(record.Mismatches) > 0:
		return reports.Failed, ""
	}
	return reports.Passed, ""
}

func newResult(c Case, on backend.Backend, who subject.Subject) reports.Result {
	story := c.Scenario
	result := reports.Result{
		Scenario: story.Name, Strategy: string(c.Strategy), Backend: on.Name(), Subject: who.Name,
		SubjectVersion: who.Version, About: story.About, File: story.File(),
		Optional: story.Level == scenario.Optional, Tags: story.Tags, Incidents: story.Incidents,
	}
	for _, step := range story.Steps {
		result.Steps = append(result.Steps, reports.Step{Name: step.Name, Verb: step.Verb(), Line: step.Line(), Status: reports.NotRun})
	}
	return result
}

// lacks lists the features that a case needs and the subject does not claim.
func lacks(who subject.Subject, c Case) []string {
	needed := slices.Clone(c.Scenario.Needs)
	for _, step := range c.Scenario.Steps {
		if !standsIn(who, c.Scenario, step) {
			needed = append(needed, step.Features(c.Strategy)...)
		}
	}
	var lacking []string
	for _, feature := range needed {
		if !who.Has(feature) {
			lacking = append(lacking, string(feature))
		}
	}
	slices.Sort(lacking)
	return slices.Compact(lacking)
}

// standsIn says whether the harness does an apply in the subject's place. It
// does so only where the apply is not the point, so that its work earns no pass.
func standsIn(who subject.Subject, story *scenario.Scenario, step scenario.Step) bool {
	apply := step.Apply
	return who.Applier == nil && apply != nil && step.Expect == nil &&
		!apply.Prune && !apply.DryRun && !apply.CreateNamespace && apply.OnImmutable != scenario.Recreate &&
		slices.ContainsFunc(story.Steps, func(other scenario.Step) bool { return other.Wait != nil })
}
