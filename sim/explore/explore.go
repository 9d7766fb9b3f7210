// Package explore looks for the failures that nobody wrote a scenario for. It
// generates scenarios from a seed, or disturbs each request of given ones in
// turn, and shrinks each failure to a short scenario file.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// DefaultShrinks is enough to shrink most failures as far as they go.
const DefaultShrinks = 400

// Options say what to explore against, and what to do with a failure.
type Options struct {
	Subject subject.Subject
	// Backends are as for replay: the last is the authority, and any other fails where it differs.
	Backends []backend.Backend
	// StepTimeout is the real time after which the subject has hung. Default: replay's.
	StepTimeout time.Duration
	// Parallel is how many scenarios to try at once. It changes nothing in the report.
	Parallel int
	// MaxFindings ends the exploration at that many. Zero is no limit.
	MaxFindings int
	// Shrinks is the most replays to spend on making one failure smaller. With zero, it is only cut off after its last step.
	Shrinks int
	// Folder is where findings are saved. It is made when the first is. With none, they are only returned.
	Folder string
	// Tried is told of each scenario, in order, and may add to its results. The finding is nil if there was none.
	Tried func(results []reports.Result, finding *Finding)
}

// Generation says which scenarios to generate.
type Generation struct {
	Seed  uint64
	Count int
	// Strategies narrow those that the subject claims.
	Strategies []scenario.Strategy
	// Manifests take the place of the built-in objects. Secrets get stand-ins for their values.
	Manifests []scenario.Manifest
}

// An Outcome is what an exploration came to. If its context ended, it holds what had finished.
type Outcome struct {
	// Results has one for each scenario and backend. That of a finding is of its file.
	Results  []reports.Result
	Findings []Finding
	Tally    Tally
}

// A Finding is a failure, or a fault of the harness, as a scenario of its own.
type Finding struct {
	// File is where Text was saved or, with no folder, a name for it.
	File string
	Text []byte
	// Check names the invariant, law or expectation that did not hold.
	Check string
	// Steps is how many the file has, and StepsBefore how many the scenario had before it was shrunk.
	Steps, StepsBefore int
}

// Random generates scenarios, with only the features that the subject claims, and tries each.
// A scenario depends only on the seed, its number, the manifests and those claims.
func Random(ctx context.Context, generation Generation, options Options) (report Outcome, err error) {
	if err := options.check(); err != nil {
		return report, err
	}
	generator, err := generate.New(ctx, options.Subject, generation.Strategies, generation.Manifests)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, generator.Close()) }()
	generateOne := generator.Draft
	if options.hasManager() {
		children, err := options.childrenOf(ctx, generator.FirstApply())
		if err != nil {
			return report, err
		}
		generateOne = func(ctx context.Context, seed uint64, index int) (scenario.Scenario, error) {
			return generator.Life(ctx, seed, index, children)
		}
	}
	return options.tryAll(ctx, generation.Count, func(ctx context.Context, index int) (trial, error) {
		draft, err := generateOne(ctx, generation.Seed, index)
		if err != nil {
			return trial{}, err
		}
		draft.Name, draft.Tags = fmt.Sprintf("seed-%d-%04d", generation.Seed, index+1), []string{"explored"}
		draft.Steps = options.leftOpen(draft.Steps)
		return options.try(ctx, testCase{Scenario: draft, checkLaws: !options.hasManager(), compared: options.hasManager()})
	})
}

func (o Options) check() error {
	if len(o.Backends) == 0 {
		return errors.New("there is no backend to explore on")
	}
	return checkFolder(o.Folder)
}

// tryAll runs trials side by side and takes them in order, so that no result depends on which was quicker.
func (o Options) tryAll(ctx context.Context, count int, try func(context.Context, int) (trial, error)) (report Outcome, err error) {
	type attempt struct {
		trial
		err error
	}
	running, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()

	parallel := max(o.Parallel, 1)
	// Others go on while one shrinks, up to this many ahead.
	queue, slots := make(chan chan attempt, 64*(parallel-1)), make(chan struct{}, parallel)
	workers.Go(func() {
		defer close(queue)
		for index := 0; index < count && running.Err() == nil; index++ {
			done := make(chan attempt, 1)
			select {
			case queue <- done:
			case <-running.Done():
				return
			}
			slots <- struct{}{}
			workers.Go(func() {
				defer func() { <-slots }()
				tried, err := try(running, index)
				done <- attempt{tried, err}
			})
		}
	})
	for done := range queue {
		next := <-done
		if ctx.Err() != nil {
			break
		}
		if next.err == nil && next.finding != nil {
			next.err = save(o.Folder, *next.finding)
		}
		if next.err != nil {
			return report, next.err
		}
		if o.Tried != nil {
			o.Tried(next.results, next.finding)
		}
		report.Results = append(report.Results, next.results...)
		report.Tally.add(next.asGenerated)
		if next.finding != nil {
			if report.Findings = append(report.Findings, *next.finding); len(report.Findings) == cmp.Or(o.MaxFindings, -1) {
				break
			}
		}
	}
	return report, nil
}
