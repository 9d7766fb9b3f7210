package replay

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// A stage is one case on one backend.
type stage struct {
	Case
	options Options
	backend backend.Backend

	// mutex guards all below. The replay holds it except while the subject runs,
	// when the subject's writes and pauses take it in turn.
	mutex sync.Mutex

	// These are nil until a step needs a cluster.
	cluster     backend.Cluster
	world       *world
	controllers *controllers.Set
	timeline    *timeline
	// observed is the cluster as everyone but the controllers must write to it.
	observed *rest.Config
	editor   dynamic.Interface
	// backstage records the writes of editors and controllers, which no check reads.
	backstage []*journal.Journal

	faults []*armedFault
	// applied is what the subject has been asked to apply, in all steps so far.
	applied map[id]*history
	// createdBySubject holds the UIDs of the objects that the subject brought into being.
	createdBySubject map[string]bool
	owner            *unstructured.Unstructured

	current currentStep
}

type currentStep struct {
	scenario.Step
	record *reports.Step
	// began is each object as the step found it, and before as the subject did: others may have written in between.
	began, before snapshot
	// since is the virtual time at which the step began.
	since time.Time
	// written is what the subject has stored or deleted, and deleted only the latter.
	written, deleted map[id]bool
	entries          []journal.Entry
	// looks counts the subject's reads of each object that is being deleted.
	looks map[id]int
	// afterStrike, if set, is called when a fault has moved the cluster on.
	afterStrike func(context.Context)
	// fault is the first failure of the harness in a place that cannot return one.
	fault error
}

func newStage(c Case, on backend.Backend, options Options) *stage {
	s := &stage{Case: c, backend: on, options: options, applied: map[id]*history{}, createdBySubject: map[string]bool{}}
	s.mutex.Lock()
	return s
}

func (s *stage) open(ctx context.Context) (err error) {
	s.timeline = &timeline{}
	if s.cluster, err = s.backend.Start(ctx, backend.Options{Clock: s.timeline}); err != nil {
		return fmt.Errorf("starting a cluster: %w", err)
	}
	if s.world, err = newWorld(s.config(), s.Scenario); err != nil {
		return err
	}
	forControllers := s.config()
	if len(s.options.Backends) > 1 {
		forControllers = s.backstageConfig(forControllers, func(_ context.Context, _ journal.Entry, serve func() journal.Entry) {
			s.world.notice(serve())
		})
	}
	if s.controllers, err = controllers.New(forControllers, s.timeline); err != nil {
		return err
	}
	s.timeline.controllers = s.controllers
	s.observed = s.controllers.Observe(s.config())
	s.editor, err = dynamic.NewForConfig(s.backstageConfig(s.observed, s.shadow))
	return err
}

func (s *stage) config() *rest.Config {
	config := s.cluster.Config()
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return config
}

func (s *stage) backstageConfig(config *rest.Config, intercept func(context.Context, journal.Entry, func() journal.Entry)) *rest.Config {
	recorder := journal.New()
	recorder.Intercept = intercept
	s.backstage = append(s.backstage, recorder)
	config = rest.CopyConfig(config)
	config.Wrap(recorder.Wrap)
	return config
}

func (s *stage) close() error {
	s.mutex.Unlock()
	if s.cluster == nil {
		return nil
	}
	return s.cluster.Close()
}

// play does a step and records what did not hold. An error is the harness's own.
func (s *stage) play(ctx context.Context, step scenario.Step, record *reports.Step) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the harness panicked: %v\n%s", value, debug.Stack())
		}
	}()
	s.current = currentStep{Step: step, record: record, written: map[id]bool{}, deleted: map[id]bool{}, looks: map[id]int{}}
	if step.Merge != nil {
		return s.merge(ctx, step.Merge)
	}
	if s.cluster == nil {
		if err := s.open(ctx); err != nil {
			return err
		}
	}
	if err := s.trackNamed(ctx, step); err != nil {
		return err
	}
	s.current.began, s.current.before, s.current.since = s.world.snapshot(), s.world.snapshot(), s.timeline.Now()
	err = s.do(ctx, step)
	for _, recorder := range s.backstage {
		recorder.Take()
	}
	if err == nil {
		record.Changes = s.changes()
	}
	return errors.Join(err, s.current.fault)
}

func (s *stage) do(ctx context.Context, step scenario.Step) (err error) {
	switch {
	case step.Apply != nil:
		return s.apply(ctx, step.Apply)
	case step.Wait != nil:
		return s.wait(ctx, step.Wait)
	case step.Edit != nil:
		err = s.editStep(ctx, *step.Edit)
	case step.Advance != nil:
		err = s.timeline.advance(ctx, time.Duration(*step.Advance))
	case step.Pods != nil:
		s.setPods(step.Pods)
	case step.Status != nil:
		s.scriptStatus(step.Status)
	case step.Fault != nil:
		s.arm(step)
	}
	if err == nil {
		err = s.settle(ctx)
	}
	if err == nil {
		s.expectObjects()
	}
	return err
}

// trackNamed has the world follow each object that a step names, before the step changes it.
func (s *stage) trackNamed(ctx context.Context, step scenario.Step) error {
	var refs []scenario.Ref
	var names []string
	if step.Apply != nil {
		for _, manifest := range step.Apply.Manifests() {
			refs = append(refs, manifest.Ref())
		}
	}
	for _, edit := range step.Edits() {
		refs = append(refs, edit.Target())
	}
	if step.Wait != nil {
		names = append(names, step.Wait.Objects...)
	}
	if step.Expect != nil {
		names = append(append(names, sortedKeys(step.Expect.Objects)...), sortedKeys(step.Expect.Outcomes)...)
	}
	for _, name := range names {
		refs = append(refs, s.ref(name))
	}
	for _, ref := range refs {
		if _, err := s.world.track(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

// ref resolves a name that loading has already checked.
func (s *stage) ref(name string) scenario.Ref {
	ref, _ := s.Scenario.Ref(name)
	return ref
}

// settle brings the controllers to rest and the world up to date.
func (s *stage) settle(ctx context.Context) error {
	if err := s.timeline.advance(ctx, 0); err != nil {
		return err
	}
	return s.world.refresh(ctx)
}

func (s *stage) setPods(pods *scenario.Pods) {
	s.controllers.SetPods(controllers.Ref(s.world.identify(s.ref(pods.Of))), controllers.PodBehaviour{
		ReadyAfter: time.Duration(pods.ReadyAfter), Stuck: pods.Stuck, ControllerLag: time.Duration(pods.ControllerLag),
		RunFor: time.Duration(pods.RunFor), ExitCode: pods.ExitCode, TerminateAfter: time.Duration(pods.TerminateAfter),
	})
}

func (s *stage) scriptStatus(status *scenario.Status) {
	var script []controllers.StatusAt
	for _, moment := range status.Script {
		script = append(script, controllers.StatusAt{
			After: time.Duration(moment.After), Status: copyOf(moment.Status),
			Observed: moment.Observed, State: controllers.State(moment.Truth),
		})
	}
	s.controllers.ScriptStatus(controllers.Ref(s.world.identify(s.ref(status.Of))), script)
}

// keep holds on to the harness's first failure, for the step to return.
func (s *stage) keep(err error) {
	if s.current.fault == nil {
		s.current.fault = err
	}
}

// report records a check that did not hold, at the step unless it has a line of its own.
func (s *stage) report(mismatch reports.Mismatch) {
	if mismatch.Line == 0 {
		mismatch.Line = s.current.Line()
	}
	s.current.record.Mismatches = append(s.current.record.Mismatches, mismatch)
}

func (s *stage) enforces(invariant scenario.Invariant) bool {
	_, waived := s.Scenario.Waive[invariant]
	return !waived
}

func (s *stage) violate(invariant scenario.Invariant, mismatch reports.Mismatch) {
	if s.enforces(invariant) {
		mismatch.Check = string(invariant)
		s.report(mismatch)
	}
}
