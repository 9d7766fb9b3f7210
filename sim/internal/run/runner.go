// Package run does the steps of a scenario on one cluster: it supervises the
// subject, keeps time and injects faults, and makes a record of each step.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A verb does one kind of step. Each is in a file of its name.
type verb struct {
	do        func(*Runner, context.Context, scenario.Step) error
	noCluster bool
}

var verbs = map[string]verb{
	"advance": {do: (*Runner).advance},
	"apply":   {do: (*Runner).apply},
	"edit":    {do: (*Runner).edit},
	"fault":   {do: (*Runner).fault},
	"load":    {do: (*Runner).load},
	"merge":   {do: (*Runner).merge, noCluster: true},
	"pods":    {do: (*Runner).pods},
	"setup":   {do: (*Runner).setup},
	"status":  {do: (*Runner).status},
	"wait":    {do: (*Runner).wait},
	"webhook": {do: (*Runner).webhook},
}

// Options say what to run a scenario against.
type Options struct {
	Subject  subject.Subject
	Strategy scenario.Strategy
	Backend  backend.Backend
	// Cluster is what the cluster has before the first step.
	Cluster clusterfile.Cluster
	Tier    judge.Tier
	// Reactors is called before each run of the subject, and may prepend reactors to its journal.
	Reactors func(*clienttesting.Fake)
	// StepTimeout is the real time after which the subject has hung.
	StepTimeout time.Duration
	// EndsAtFailure promises that nobody looks at the cluster after a step that fails.
	EndsAtFailure bool
}

// A Runner is one scenario on one cluster. Only one goroutine may call it.
type Runner struct {
	scenario *scenario.Scenario
	options  Options
	// Secrets are the scenario's.
	Secrets *content.Secrets
	// Version is the one that the server gave, once a step has needed a cluster.
	Version string
	// inventory is empty if no step prunes.
	inventory string

	// mutex guards all below. The runner holds it except while the subject runs,
	// when the subject's requests and pauses take it in turn.
	mutex sync.Mutex

	// These are nil until a step needs a cluster.
	*tracker
	cluster     backend.Cluster
	controllers *controllers.Set
	timeline    *timeline
	// observed is the cluster as everyone but the controllers must write to it.
	observed *rest.Config
	// These two have mutexes of their own.
	serverGaps serverGaps
	sampler    sampler

	// step is the record that is being made.
	step     *record.Step
	armed    []record.Fault
	standIns standIns
	owner    *unstructured.Unstructured
	// operated is the operator's manager, if one runs. It was started for operatorsStep, and acts as operatorsUser.
	operated      *operated
	operatorsStep subject.ApplyRequest
	operatorsUser call
	// rolloutObserver is set by a wait.
	rolloutObserver *rolloutObserver
	// afterFault, if set, is called when a fault has moved the cluster on.
	afterFault func(context.Context)
	// keeper is set by an apply of a subject that keeps its own clock.
	keeper *timekeeper
	// afterWrite, if set, is called for each object that the subject has written, before the controllers run.
	afterWrite func(context.Context, *tracked)
	// err is the first failure of the harness in a place that cannot return one.
	err error
}

// An UnsupportedError says that the subject cannot do a step, or that the step rests on what is not modelled.
type UnsupportedError struct{ error }

func (e UnsupportedError) Unwrap() error { return e.error }

// A TooOldError says that a scenario needs a later Kubernetes than the server is.
type TooOldError struct {
	least   backend.Release
	version string
}

func (e TooOldError) Error() string {
	return fmt.Sprintf("the scenario needs Kubernetes %s or later, and the server is %s", e.least, e.version)
}

// New starts no cluster until a step needs one. The caller closes the runner.
func New(scn *scenario.Scenario, options Options) *Runner {
	options.Subject = options.Subject.For(scn)
	r := &Runner{scenario: scn, options: options, Secrets: secretsOf(scn)}
	if slices.ContainsFunc(scn.Steps, func(step scenario.Step) bool { return step.Apply != nil && step.Apply.Prune }) {
		r.inventory = subject.Inventory
	}
	r.mutex.Lock()
	return r
}

// Close gives the cluster back.
func (r *Runner) Close() error {
	r.stopOperator()
	r.mutex.Unlock()
	if r.cluster == nil {
		return nil
	}
	return r.cluster.Close()
}

// Config leads to the cluster past the journal and the controllers. It is nil if no step has needed one.
func (r *Runner) Config() *rest.Config {
	if r.cluster == nil {
		return nil
	}
	config := r.cluster.Config()
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return config
}

func (r *Runner) start(ctx context.Context) (err error) {
	r.timeline = &timeline{}
	server := r.options.Cluster.Server(true)
	if r.cluster, err = r.options.Backend.Start(ctx, backend.Options{Clock: r.timeline, Server: server, Webhooks: r.webhooks()}); err != nil {
		return fmt.Errorf("starting a cluster: %w", err)
	}
	if r.Version, err = backend.VersionOf(ctx, r.Config()); err != nil {
		return err
	}
	if least := backend.ReleaseOf(r.scenario.MinKubernetes); backend.ReleaseOf(r.Version) < least {
		return UnsupportedError{TooOldError{least, r.Version}}
	}
	writes := &controllerWrites{}
	if r.controllers, err = controllers.New(writes.watchControllers(r.watched()), r.timeline, controllers.ForServer(server)); err != nil {
		return err
	}
	r.timeline.controllers, r.observed = r.controllers, r.controllers.Observe(r.watched())
	// The controllers do some work only when a request could first tell, so they must see the harness's reads too.
	own := r.controllers.Observe(r.Config())
	if r.tracker, err = newTracker(own, r.scenario, writes); err != nil {
		return err
	}
	if err := r.controllers.Settle(ctx); err != nil {
		return fmt.Errorf("running the controllers: %w", err)
	}
	if err := r.options.Cluster.Install(ctx, own, r.controllers.Settle); err != nil {
		return err
	}
	r.serverGaps.take() // What the cluster has already is no write of the scenario's.
	return nil
}

// watched is what every writer's configuration starts from.
func (r *Runner) watched() *rest.Config { return r.sampler.watch(r.serverGaps.watch(r.Config())) }

// Play does the step with the given index, and has it judged. An apply that calls for it is done a second
// time. An error is the harness's own, or an UnsupportedError; the record then holds what there is.
func (r *Runner) Play(ctx context.Context, index int) (step *record.Step, verdict judge.Verdict, err error) {
	step = r.newRecord(index)
	if verdict, err = r.play(ctx, step); err == nil && verdict.Repeat {
		again := r.newRecord(index)
		again.IsRepeat, again.Expect = true, nil
		var repeated judge.Verdict
		repeated, err = r.play(ctx, again)
		verdict.Add(repeated.Mismatches...)
		step.Applies = append(step.Applies, again.Applies...)
	}
	if err == nil && index == len(r.scenario.Steps)-1 && len(verdict.Mismatches) == 0 && r.timeline != nil {
		verdict.Add(judge.Overdue(r.timeline.overdue())...)
		verdict.Add(judge.Uncalled(r.standIns.records())...)
		if r.hasManager() {
			verdict.Add(judge.NeverMade(r.neverMade(), r.armed)...)
		}
	}
	return step, verdict, err
}

func (r *Runner) newRecord(index int) *record.Step {
	return &record.Step{
		Step: r.scenario.Steps[index], Scenario: r.scenario, Subject: r.options.Subject, Strategy: r.options.Strategy, Secrets: r.Secrets,
		Named: map[string]*record.Object{}, Expected: map[string]record.State{}, DryRuns: map[record.DryRun]record.Answer{},
	}
}

func (r *Runner) play(ctx context.Context, step *record.Step) (verdict judge.Verdict, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the harness panicked: %v\n%s", value, debug.Stack())
		}
	}()
	r.step, r.rolloutObserver, r.keeper, r.afterFault, r.err = step, nil, nil, nil, nil
	if err := cmp.Or(r.do(ctx, step), r.err, r.standIns.failure()); err != nil {
		if gap, found := errors.AsType[*controllers.Gap](err); found {
			err = UnsupportedError{gap}
		}
		return verdict, err
	}
	// The judge asks for no more dry runs than it needs, so one answer may lead to another question.
	for verdict = judge.Step(step, r.options.Tier); len(verdict.Unanswered) > 0; verdict = judge.Step(step, r.options.Tier) {
		for _, question := range verdict.Unanswered {
			if step.DryRuns[question], err = r.dryRun(ctx, question); err != nil {
				return verdict, err
			}
		}
	}
	if verdict.NotModelled != nil {
		return verdict, UnsupportedError{verdict.NotModelled}
	}
	for _, each := range verdict.Objects {
		r.remember(each.ID, each.Next)
	}
	return verdict, verdict.Err
}

func (r *Runner) do(ctx context.Context, step *record.Step) error {
	verb, known := verbs[step.Verb()]
	switch {
	case !known:
		return fmt.Errorf("there is no way to do the step %q", step.Verb())
	case verb.noCluster:
		return verb.do(r, ctx, step.Step)
	case r.cluster == nil:
		if err := r.start(ctx); err != nil {
			return err
		}
	}
	r.begin(step)
	if err := r.followNamed(ctx); err != nil {
		return err
	}
	if err := r.startSampling(ctx); err != nil {
		return err
	}
	if err := verb.do(r, ctx, step.Step); err != nil {
		return err
	}
	if err := r.timeline.advance(ctx, 0); err != nil {
		return err
	}
	if step.Call == nil && step.WakesOperator() && r.hasManager() {
		if err := r.operate(ctx, 0); err != nil {
			return err
		}
	}
	return errors.Join(r.finish(ctx), r.recordMoments(ctx), r.recordSelected(ctx), r.recordGaps(ctx), r.seeThrough(ctx))
}

// fail holds on to the harness's first failure, for the step to return.
func (r *Runner) fail(err error) { r.err = cmp.Or(r.err, err) }
