package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/internal/record"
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
	// namespace, as and asGroups are the step's, and may be empty.
	namespace, as string
	asGroups      []string
	run           func(ctx context.Context, cluster subject.Cluster) error
	// wrap, if set, sees each request first.
	wrap func(http.RoundTripper) http.RoundTripper
	// beside, if set, runs without the mutex while the subject does. The subject is ended with what it returns.
	beside func(ctx context.Context) error
}

// callSubject runs the subject, again each time a fault kills it, and records how it ended and all that it asked on the way.
func (r *Runner) callSubject(ctx context.Context, c call) error {
	began, made := r.timeline.Now(), &record.Call{}
	r.step.Call, r.step.Faults, r.armed = made, r.armed, nil
	output := process.Transcript{Whole: r.Secrets.Any()}
	ctx = output.Attach(ctx)
	for made.Err = errKilled; errors.Is(made.Err, errKilled); {
		recorder := journal.New()
		made.Err = r.callOnce(ctx, c, recorder)
		made.Requests = append(made.Requests, recorder.Take()...)
	}
	for _, request := range made.Requests {
		r.step.Warnings = append(r.step.Warnings, request.Warnings...)
	}
	made.Elapsed, made.Output, made.Ending = r.timeline.Since(began), output.String(), output.Ending()
	if err := classifyEnd(ctx, made); err != nil {
		return err
	}
	return r.recordRequests(ctx, made.Requests)
}

// classifyEnd tells a subject's answer from its misconduct, and both from what ends the scenario with no verdict.
func classifyEnd(ctx context.Context, made *record.Call) error {
	_, adapterFailed := errors.AsType[*subject.HarnessError](made.Err)
	misconduct, misbehaved := errors.AsType[*subject.MisconductError](made.Err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case adapterFailed:
		return made.Err
	case misbehaved:
		made.Misconduct = cmp.Or(misconduct.What, "none")
	case errors.Is(made.Err, errors.ErrUnsupported):
		return UnsupportedError{made.Err}
	}
	return nil
}

// recordRequests gives each object the requests that were about it.
func (r *Runner) recordRequests(ctx context.Context, requests []journal.Entry) error {
	listed := map[object.ID]bool{}
	for _, request := range requests {
		ref := r.refOf(request)
		if ref.Kind == "" || ref.Name == "" {
			if request.Action.GetVerb() != "create" {
				listed[object.ID{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace}] = true
			}
		} else if journal.IsWrite(request.Action) || r.find(r.identify(ref)) != nil {
			each, err := r.follow(ctx, ref, false)
			if err != nil {
				return err
			}
			each.record.Requests, each.record.Asked = append(each.record.Requests, request), true
		}
	}
	for _, each := range r.touched {
		all := object.ID{Group: each.id.Group, Kind: each.id.Kind}
		each.record.Asked = each.record.Asked || listed[all] || listed[object.ID{Group: all.Group, Kind: all.Kind, Namespace: each.id.Namespace}]
	}
	return nil
}

// observe has a journal record the subject's writes, and inject the step's faults, for as long as the subject is running.
func (r *Runner) observe(ctx, running context.Context, recorder *journal.Journal, end context.CancelCauseFunc) {
	recorder.Intercept = func(_ context.Context, request journal.Entry, serve func() journal.Entry) {
		if journal.IsWrite(request.Action) {
			r.whileRunning(running, func() { r.fail(r.serveWrite(ctx, "", request, serve)) })
		} else {
			serve()
			r.whileRunning(running, func() { r.fail(r.noticeRead(ctx, request)) })
		}
	}
	if len(r.step.Faults) > 0 || r.operated != nil {
		r.addFaultReactors(ctx, running, recorder, end)
	}
	if r.options.Reactors != nil {
		r.options.Reactors(&recorder.Fake)
	}
}

func (r *Runner) callOnce(ctx context.Context, c call, recorder *journal.Journal) error {
	running, end := context.WithCancelCause(ctx)
	defer end(errEnded)

	r.observe(ctx, running, recorder, end)
	virtual := r.clockFor(ctx, running, c.timeout, end)
	cluster := subject.Cluster{Config: rest.CopyConfig(r.observed), Clock: clock.RealClock{}, Namespace: cmp.Or(c.namespace, scenario.DefaultNamespace)}
	if err := r.actAs(ctx, cluster.Config, c.as, c.asGroups, end); err != nil {
		return &subject.HarnessError{Err: err}
	}
	if r.options.Subject.Has(scenario.FeatureElapsed) {
		cluster.Clock = virtual
	}
	cluster.Config.Wrap(recorder.Wrap)
	cluster.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &gate{running, virtual, next} })
	cluster.Config.Wrap(c.wrap)

	r.mutex.Unlock()
	// A goroutine that the subject left behind holds the mutex for as long as it is writing.
	defer r.mutex.Lock()
	if c.beside != nil {
		stopped := make(chan struct{})
		defer func() { <-stopped }()
		go func() {
			defer close(stopped)
			end(c.beside(running))
		}()
	}
	defer end(errEnded)
	return supervise(running, end, r.options.StepTimeout, func() error { return c.run(running, cluster) })
}

// supervise survives whatever run does. If running ends first, its cause is the result.
func supervise(running context.Context, end context.CancelCauseFunc, patience time.Duration, run func() error) error {
	returned := make(chan error, 1)
	go func() {
		var result error = &subject.MisconductError{What: "it ended its goroutine without returning"}
		defer func() {
			if value := recover(); value != nil {
				result = &subject.MisconductError{What: fmt.Sprintf("it panicked: %v\n%s", value, debug.Stack())}
			}
			returned <- result
		}()
		result = run()
	}()
	limit := time.AfterFunc(patience, func() {
		end(&subject.MisconductError{What: fmt.Sprintf("it hung: no answer in %s of real time", patience)})
	})
	defer limit.Stop()
	select {
	case result := <-returned:
		if running.Err() == nil {
			return result
		}
	case <-running.Done():
		select {
		case <-returned:
		case <-time.After(timeToStop):
		}
	}
	return context.Cause(running)
}

func (r *Runner) clockFor(ctx, running context.Context, timeout time.Duration, end context.CancelCauseFunc) *subjectClock {
	allowed := longestApply
	if timeout > 0 {
		allowed = timeout + overtime
	}
	limit := r.timeline.Now().Add(allowed)
	return &subjectClock{now: r.timeline.Now, timeout: timeout, pause: func(d time.Duration) bool {
		r.whileRunning(running, func() {
			left := limit.Sub(r.timeline.Now())
			if err := r.timeline.advance(ctx, min(d, left)); err != nil {
				end(&subject.HarnessError{Err: err})
			} else if d > left {
				end(&subject.MisconductError{What: fmt.Sprintf("it hung: no answer in %s of virtual time", scenario.Duration(allowed))})
			}
		})
		return running.Err() == nil
	}}
}

// whileRunning does something for the subject, unless its run is over: a goroutine that it left behind must not touch a later step.
func (r *Runner) whileRunning(running context.Context, do func()) {
	if running.Err() != nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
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
