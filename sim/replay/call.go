package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const (
	// longestApply bounds the virtual time that an applier may pause for.
	longestApply = 24 * time.Hour
	// overtime is how far a waiter may go past its timeout: one last pause.
	overtime = time.Minute
	// timeToStop is the real time that a subject gets to return once its context has ended.
	timeToStop = 5 * time.Second
)

var (
	errKilled = errors.New("killed by a fault")
	errEnded  = errors.New("the step is over")
)

// A call is one run of the subject.
type call struct {
	// timeout is the wait's, or 0 for an apply.
	timeout time.Duration
	run     func(ctx context.Context, cluster subject.Cluster) error
	// wrap, if set, sees each request first.
	wrap func(http.RoundTripper) http.RoundTripper
	// beside, if set, runs without the mutex while the subject does. The subject is ended when it returns.
	beside func(ctx context.Context)
}

// An answer is how the subject ended, and all that it asked on the way.
type answer struct {
	word    error
	entries []journal.Entry
	elapsed time.Duration
}

// callSubject runs the subject, again each time a fault kills it. It reports
// misconduct itself, and then says that the subject did not answer.
func (s *stage) callSubject(ctx context.Context, c call) (result answer, answered bool, err error) {
	began := s.timeline.Now()
	for result.word = errKilled; errors.Is(result.word, errKilled); {
		var entries []journal.Entry
		entries, result.word = s.callOnce(ctx, c)
		result.entries = append(result.entries, entries...)
	}
	result.elapsed = s.timeline.Since(began)
	answered, err = s.judgeConduct(ctx, result.word)
	return result, answered, err
}

func (s *stage) judgeConduct(ctx context.Context, word error) (answered bool, err error) {
	_, adapterFailed := errors.AsType[*subject.HarnessError](word)
	misconduct, misbehaved := errors.AsType[*subject.MisconductError](word)
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case adapterFailed:
		return false, word
	case misbehaved:
		s.report(reports.Mismatch{Check: "subject", Expected: "an answer", Actual: misconduct.What})
		return false, nil
	case errors.Is(word, errors.ErrUnsupported):
		return false, unsupportedError{word}
	}
	return true, nil
}

func (s *stage) callOnce(ctx context.Context, c call) (entries []journal.Entry, word error) {
	running, end := context.WithCancelCause(ctx)
	defer end(errEnded)

	recorder := journal.New()
	recorder.Intercept = func(_ context.Context, request journal.Entry, serve func() journal.Entry) {
		s.intercept(ctx, running, request, serve)
	}
	s.addFaultReactors(ctx, running, recorder, end)
	if s.options.Reactors != nil {
		s.options.Reactors(&recorder.Fake)
	}
	virtual := s.clockFor(ctx, running, c.timeout, end)
	cluster := subject.Cluster{Config: rest.CopyConfig(s.observed), Clock: clock.RealClock{}, Namespace: scenario.DefaultNamespace}
	if s.options.Subject.Has(scenario.FeatureElapsed) {
		cluster.Clock = virtual
	}
	cluster.Config.Wrap(recorder.Wrap)
	cluster.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &gate{running, virtual, next} })
	cluster.Config.Wrap(c.wrap)

	s.mutex.Unlock()
	defer func() {
		// A goroutine that the subject left behind holds the mutex for as long as it is writing.
		s.mutex.Lock()
		entries = recorder.Take()
	}()
	if c.beside != nil {
		stopped := make(chan struct{})
		defer func() { <-stopped }()
		go func() {
			defer close(stopped)
			c.beside(running)
			end(subject.ErrTimeout)
		}()
	}
	word = supervise(running, end, s.options.StepTimeout, func() error { return c.run(running, cluster) })
	end(errEnded)
	return nil, word
}

// supervise survives whatever run does. If running ends first, its cause is the result.
func supervise(running context.Context, end context.CancelCauseFunc, patience time.Duration, run func() error) error {
	returned := make(chan error, 1)
	go func() {
		var word error = &subject.MisconductError{What: "it ended its goroutine without returning"}
		defer func() {
			if value := recover(); value != nil {
				word = &subject.MisconductError{What: fmt.Sprintf("it panicked: %v\n%s", value, debug.Stack())}
			}
			returned <- word
		}()
		word = run()
	}()
	limit := time.AfterFunc(patience, func() {
		end(&subject.MisconductError{What: fmt.Sprintf("it hung: no answer in %s of real time", patience)})
	})
	defer limit.Stop()
	select {
	case word := <-returned:
		if running.Err() == nil {
			return word
		}
	case <-running.Done():
		select {
		case <-returned:
		case <-time.After(timeToStop):
		}
	}
	return context.Cause(running)
}

func (s *stage) clockFor(ctx, running context.Context, timeout time.Duration, end context.CancelCauseFunc) *subjectClock {
	allowed := longestApply
	if timeout > 0 {
		allowed = timeout + overtime
	}
	limit := s.timeline.Now().Add(allowed)
	return &subjectClock{now: s.timeline.Now, timeout: timeout, pause: func(d time.Duration) bool {
		s.whileRunning(running, func() {
			left := limit.Sub(s.timeline.Now())
			if err := s.timeline.advance(ctx, min(d, left)); err != nil {
				end(&subject.HarnessError{Err: err})
			} else if d > left {
				end(&subject.MisconductError{What: fmt.Sprintf("it hung: no answer in %s of virtual time", scenario.Duration(allowed))})
			}
		})
		return running.Err() == nil
	}}
}

// whileRunning does something for the subject, unless its run is over: a goroutine that it left behind must not touch a later step.
func (s *stage) whileRunning(running context.Context, do func()) {
	if running.Err() != nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if running.Err() == nil {
		do()
	}
}

// A gate cuts a subject off from the cluster once its run is over.
type gate struct {
	running context.Context
	clock   *subjectClock
	next    http.RoundTripper
}

func (g *gate) RoundTrip(request *http.Request) (*http.Response, error) {
	g.clock.beforeRequest()
	if g.running.Err() != nil {
		return nil, context.Canceled
	}
	if !isWatch(request) {
		return g.next.RoundTrip(request)
	}
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(g.running, cancel)
	return g.next.RoundTrip(request.WithContext(ctx))
}

func isWatch(request *http.Request) bool {
	value := request.URL.Query().Get("watch")
	return value == "true" || value == "1"
}

// intercept surrounds each of the subject's writes: before it, the harness learns
// how the object was; after it, the controllers come to rest.
func (s *stage) intercept(ctx, running context.Context, request journal.Entry, serve func() journal.Entry) {
	if !journal.IsWrite(request.Action) {
		serve()
		if !s.options.Subject.Has(scenario.FeatureElapsed) {
			s.whileRunning(running, func() { s.keep(s.finishDeletions(ctx, request)) })
		}
		return
	}
	s.whileRunning(running, func() {
		targets, err := s.trackTargets(ctx, request)
		s.keep(err)
		var reply journal.Entry
		s.shadow(ctx, request, func() journal.Entry {
			reply = serve()
			return reply
		})
		if !reply.Served || journal.IsDryRun(request.Action) {
			return
		}
		if ref, named := s.world.subjectOf(reply); named && len(targets) == 0 {
			generated, err := s.world.track(ctx, ref)
			s.keep(err)
			s.current.before[generated], targets = nil, []id{generated}
		}
		for _, target := range targets {
			s.current.written[target] = true
			s.current.deleted[target] = s.current.deleted[target] || isDelete(request.Action)
			if target.isDefinition() {
				s.keep(s.world.read(ctx, target))
			}
		}
		s.keep(s.timeline.advance(ctx, 0))
	})
}

func isDelete(action clienttesting.Action) bool {
	return action.GetVerb() == "delete" || action.GetVerb() == "delete-collection"
}

// lookAgain learns what controllers made of an object while the subject paused, before its first write to it.
func (s *stage) lookAgain(ctx context.Context, object id) error {
	found := s.current.before[object]
	if found == nil || s.current.written[object] || !s.timeline.Now().After(s.current.since) {
		return nil
	}
	err := s.world.read(ctx, object)
	if now := s.world.objects[object]; sameUID(found, now) && now.GetDeletionTimestamp() == nil {
		s.current.before[object] = now
	}
	return err
}

// trackTargets follows the objects that a write is about to touch.
func (s *stage) trackTargets(ctx context.Context, request journal.Entry) ([]id, error) {
	ref, named := s.world.subjectOf(request)
	var refs []scenario.Ref
	if named {
		refs = append(refs, ref)
	} else if many, ok := request.Action.(clienttesting.DeleteCollectionActionImpl); ok && ref.Kind != "" {
		list, err := s.world.client.Resource(many.Resource).Namespace(many.Namespace).List(ctx,
			metav1.ListOptions{LabelSelector: many.ListOptions.LabelSelector, FieldSelector: many.ListOptions.FieldSelector})
		if err != nil {
			return nil, nil // The server will refuse the delete for the same reason.
		}
		for _, item := range list.Items {
			ref.Namespace, ref.Name = item.GetNamespace(), item.GetName()
			refs = append(refs, ref)
		}
	}
	var targets []id
	for _, ref := range refs {
		target := s.world.identify(ref)
		if _, known := s.current.before[target]; !known {
			if _, err := s.world.track(ctx, ref); err != nil {
				return nil, err
			}
			s.current.began[target], s.current.before[target] = s.world.objects[target], s.world.objects[target]
		} else if err := s.lookAgain(ctx, target); err != nil {
			return nil, err
		}
		delete(s.world.background, target)
		targets = append(targets, target)
	}
	return targets, nil
}
