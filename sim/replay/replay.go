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

	"golang.org/x/sync/semaphore"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/internal/run"
	"github.com/applysim/applysim/sim/internal/selfcheck"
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
	args := []string{"applysim", "run", "--name", c.Scenario.Name}
	if file := c.Scenario.File(); c.Scenario.OnDisk() {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		args = []string{"applysim", "run", file}
	}
	args = append(args, "--strategy", string(c.Strategy))
	if backend != "memory" {
		args = append(args, "--backend", backend)
	}
	return args
}

// Options say what to replay against.
type Options struct {
	Subject subject.Subject
	// Backends each give a result. The last is the authority: any other is errored where it differs from it.
	Backends []backend.Backend
	// Cluster is what each cluster has before the first step. ServiceAccount admission is on unless it says otherwise.
	Cluster clusterfile.Cluster
	// Reactors is called before each run of the subject, and may prepend reactors to its journal.
	Reactors func(*clienttesting.Fake)
	// Checks are those that steps may name. A scenario that names another is unsupported.
	Checks map[string]Check
	// StepTimeout is the real time after which a subject has hung. Default: two minutes.
	StepTimeout time.Duration
	// Laws has each step held to the laws of package explore too. An Inspection tells of a breach.
	Laws bool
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
	replays := make([]replay, len(options.Backends))
	var running sync.WaitGroup
	for i, on := range options.Backends {
		running.Go(func() { replays[i] = replayOn(ctx, on, c, options) })
	}
	running.Wait()
	results := make([]reports.Result, len(replays))
	for i := range replays {
		if last := len(replays) - 1; i < last {
			replays[i].compareWith(replays[last])
		}
		results[i] = replays[i].result
	}
	return results
}

// Progress is told of each case, one call at a time. Either function may be nil.
type Progress struct {
	Started func(Case)
	// Finished may add to the results.
	Finished func(Case, []reports.Result)
}

// RunAll replays up to parallel cases at once, and fewer if they would not fit in the memory limit together.
// It returns the results in the order of the cases. If ctx ends, it returns what had finished.
func RunAll(ctx context.Context, cases []Case, parallel int, options Options, progress Progress) []reports.Result {
	results := make([][]reports.Result, len(cases))
	var (
		mutex   sync.Mutex
		next    int
		workers sync.WaitGroup
	)
	memory := semaphore.NewWeighted(100)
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
				var outcome []reports.Result
				if percent := cases[i].Scenario.MemoryPercent(); memory.Acquire(ctx, percent) == nil {
					outcome = Run(ctx, cases[i], options)
					memory.Release(percent)
				}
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

// A replay is one case on one backend.
type replay struct {
	result reports.Result
	mask   *mask
	// views has one for each step that ran, if there are backends to compare.
	views []selfcheck.View
}

func replayOn(ctx context.Context, on backend.Backend, c Case, options Options) (r replay) {
	began := time.Now()
	defer func() { r.result.WallSeconds = time.Since(began).Seconds() }()
	r.result = newResult(c, on, options.Subject)
	if lacking := lacks(options.Subject.For(c.Scenario), c); len(lacking) > 0 {
		r.result.Status = reports.Unsupported
		r.result.Reason = fmt.Sprintf("%s does not declare support for %s", options.Subject.Name, strings.Join(lacking, ", "))
		return r
	}
	if missing := missingChecks(c, options.Checks); len(missing) > 0 {
		r.result.Status, r.result.Reason = reports.Unsupported, "only a Go test can give the check "+strings.Join(missing, ", ")
		return r
	}
	tier := judge.Invariants
	if options.Laws {
		tier = judge.Laws
	}
	runner := run.New(c.Scenario, run.Options{
		Subject: options.Subject, Strategy: c.Strategy, Backend: on, Cluster: options.Cluster, Tier: tier, Reactors: options.Reactors,
		StepTimeout: options.StepTimeout, EndsAtFailure: !options.KeepGoing && options.Inspect == nil,
	})
	defer func() {
		if err := runner.Close(); err != nil && r.result.Status == reports.Passed {
			r.result.Status, r.result.Reason = reports.Errored, err.Error()
		}
	}()
	r.mask = &mask{Secrets: runner.Secrets}
	for i := range c.Scenario.Steps {
		made, verdict, err := runner.Play(ctx, i)
		r.result.Kubernetes = runner.Version
		_, r.result.NeedsLaterKubernetes = errors.AsType[run.TooOldError](err)
		step := &r.result.Steps[i]
		if err = cmp.Or(err, describe(step, made, verdict)); err == nil {
			step.Mismatches = append(step.Mismatches, runChecks(ctx, options.Checks, made, runner.Config())...)
			err = r.checkHarness(ctx, runner, made, step, len(options.Backends) > 1)
		}
		step.Status, r.result.Reason = statusOf(step, err)
		r.mask.step(step, made, verdict)
		r.mask.showOutput(step, made, verdict)
		r.result.TimeoutUnchecked = r.result.TimeoutUnchecked || made.Call != nil && made.Call.ClockUnseen
		// An earlier failure stands, unless the harness itself then broke.
		if r.result.Reason = r.mask.Hide(r.result.Reason); r.result.Status != reports.Failed || step.Status == reports.Errored {
			r.result.Status = step.Status
		}
		if err == nil && options.Inspect != nil {
			options.Inspect(ctx, inspection(c, i, r.result, runner.Config(), made, verdict))
		}
		if err != nil || step.Status == reports.Failed && !options.KeepGoing {
			break
		}
	}
	return r
}

const checkFieldManager = "fake field manager"

// checkHarness holds the fake field manager to the server, and takes a view for comparing backends.
func (r *replay) checkHarness(ctx context.Context, runner *run.Runner, made *record.Step, step *reports.Step, compare bool) error {
	for _, apply := range made.Applies {
		found, err := selfcheck.Mispredictions(apply)
		if addDifferences(step, checkFieldManager, found); len(found) > 0 || err != nil {
			return cmp.Or(err, errors.New("applysim's fake field manager differs from the server"))
		}
	}
	if !compare {
		return nil
	}
	objects, err := runner.Snapshot(ctx)
	if err != nil {
		return err
	}
	view, err := selfcheck.ViewOf(made, *step, objects)
	r.views = append(r.views, view)
	return err
}

// compareWith makes the result errored at the first step after which its backend differed from the authority.
func (r *replay) compareWith(authority replay) {
	if ours, theirs := r.result.Kubernetes, authority.result.Kubernetes; ours != "" && theirs != "" && backend.ReleaseOf(ours) != backend.ReleaseOf(theirs) {
		r.result.Status = reports.Errored
		r.result.Reason = fmt.Sprintf("%s answers for Kubernetes %s, and %s for %s; choose the real server's version", r.result.Backend, ours, authority.result.Backend, theirs)
		return
	}
	for i := range min(len(r.views), len(authority.views)) {
		if found := selfcheck.Differences(authority.views[i], r.views[i]); len(found) > 0 {
			r.mask.mismatches(found, false)
			addDifferences(&r.result.Steps[i], "same on "+authority.result.Backend, found)
			r.result.Status, r.result.Steps[i].Status = reports.Errored, reports.Errored
			r.result.Reason = fmt.Sprintf("applysim's %s backend differs from %s", r.result.Backend, authority.result.Backend)
			return
		}
	}
}

func addDifferences(step *reports.Step, check string, found []reports.Mismatch) {
	for _, mismatch := range found {
		mismatch.Check, mismatch.Line = check, step.Line
		step.Mismatches = append(step.Mismatches, mismatch)
	}
}

func statusOf(step *reports.Step, err error) (status reports.Status, reason string) {
	if _, declined := errors.AsType[run.UnsupportedError](err); declined {
		return reports.Unsupported, err.Error()
	}
	switch {
	case err != nil:
		return reports.Errored, err.Error()
	case len(step.Mismatches) > 0:
		return reports.Failed, ""
	}
	return reports.Passed, ""
}

func newResult(c Case, on backend.Backend, who subject.Subject) reports.Result {
	scn := c.Scenario
	result := reports.Result{
		Scenario: scn.Name, Strategy: string(c.Strategy), Backend: on.Name(), Subject: who.Name,
		SubjectVersion: who.Version, About: scn.About, File: scn.File(),
		Optional: scn.Level == scenario.Optional, Tags: scn.Tags, Incidents: scn.Incidents,
	}
	for _, step := range scn.Steps {
		result.Steps = append(result.Steps, reports.Step{Name: step.Name, Verb: step.Verb(), Line: step.Line(), Status: reports.NotRun})
	}
	return result
}

// lacks lists the features that a case needs and the subject does not claim.
func lacks(who subject.Subject, c Case) []string {
	needed := slices.Clone(c.Scenario.Needs)
	for _, step := range c.Scenario.Steps {
		if !run.StandsIn(who, c.Scenario, step) {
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
