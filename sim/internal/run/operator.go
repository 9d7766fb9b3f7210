package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/operator"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// An operated is one run of an operator's manager. It lasts from step to step, until a fault kills it.
type operated struct {
	*operator.Manager
	running  context.Context
	end      context.CancelCauseFunc
	recorder *journal.Journal
	watches  operator.Watches
	trace    operator.Trace
}

// hasManager says whether the subject is an operator that runs in every step.
func (r *Runner) hasManager() bool { return r.options.Subject.Has(scenario.FeatureManager) }

// hasUser says whether the harness stores that operator's manifests, as they are.
func (r *Runner) hasUser() bool { return r.hasManager() && r.options.Subject.Operator.Prepare == nil }

// applyForOperator stores the manifests as the operator's user would, with no fault injected, and lets the operator act on them.
func (r *Runner) applyForOperator(ctx context.Context, request subject.ApplyRequest, store call) error {
	faults := r.armed
	r.armed = nil
	if err := r.callSubject(ctx, store); err != nil {
		return err
	}
	request.Namespace = cmp.Or(store.namespace, scenario.DefaultNamespace)
	r.armed, r.operatorsStep = faults, request
	for _, manifest := range r.step.Apply.Manifests() {
		r.operatorsStep.Objects = append(r.operatorsStep.Objects, manifest.AsWritten().DeepCopy())
	}
	r.operatorsUser = store
	if r.step.IsRepeat {
		r.stopOperator() // A manager that starts afresh reconciles everything again.
	}
	if !r.hasManager() {
		defer r.stopOperator()
	}
	return r.operate(ctx, 0)
}

// isAppliedAlready says whether an operator's user has no cause to send a manifest: what others did to the object since is to stand.
func (r *Runner) isAppliedAlready(each *tracked, manifest scenario.Manifest) bool {
	return r.hasUser() && !r.step.Apply.Force &&
		each.history.Stored != nil && content.Same(each.history.Stored, manifest.Object)
}

// operate runs the operator for at least some time, and then until it rests. Its requests join those of the step's call.
func (r *Runner) operate(ctx context.Context, atLeast time.Duration) error {
	if r.step.Call == nil {
		// The judge holds what an operator does in any step to the rules of an apply with no manifest.
		r.step.Call, r.step.Apply, r.step.OnlyOperated = &record.Call{}, &scenario.Apply{Namespace: scenario.DefaultNamespace}, true
	}
	made := r.step.Call
	if _, served := r.mapper.Served(r.options.Subject.Reconciles); !served {
		return cmp.Or(r.mapper.Err(), r.timeline.advance(ctx, atLeast))
	}
	r.step.Faults, r.armed = r.armed, nil
	limited, cancel := context.WithTimeoutCause(ctx, r.options.StepTimeout,
		&subject.MisconductError{What: fmt.Sprintf("it hung: its goroutines were not all blocked on channels or timers in %s of real time", r.options.StepTimeout)})
	defer cancel()
	watch := newSettleWatch(r, atLeast)
	r.afterWrite = watch.noteWrite
	defer func() { r.afterWrite = nil }()

	var requests []journal.Entry
	var reconciles []string
	failedBefore, err := r.failing(), errKilled
	for errors.Is(err, errKilled) {
		if r.operated == nil {
			err = r.startOperator(ctx, limited)
		} else {
			err = nil
		}
		if err == nil {
			err = watch.await(limited)
		}
		err = cmp.Or(context.Cause(r.operated.running), err)
		requests, reconciles = append(requests, r.operated.recorder.Take()...), append(reconciles, r.operated.trace.Take(watch.began)...)
		if err != nil {
			r.stopOperator()
		}
		if errors.Is(err, errKilled) {
			reconciles = append(reconciles, fmt.Sprintf("at %s, a fault killed the manager before its next request, and it started again", r.timeline.Since(watch.began)))
		}
	}
	if setup, failed := errors.AsType[operator.SetupError](err); failed {
		return fmt.Errorf("setting up %s: %w", r.options.Subject.Name, setup)
	}
	// An object that was failing before an edit of another has had its step.
	failing := r.failing()
	maps.DeleteFunc(failing, func(key string, _ error) bool { return r.step.OnlyOperated && failedBefore[key] != nil })
	for _, key := range slices.Sorted(maps.Keys(failing)) {
		err = errors.Join(err, failing[key])
	}
	made.Err, made.Requests = cmp.Or(made.Err, err), append(made.Requests, requests...)
	made.Elapsed, made.Ending = made.Elapsed+watch.busyFor(), operator.Summary(reconciles)
	for _, request := range requests {
		r.step.Warnings = append(r.step.Warnings, request.Warnings...)
	}
	return cmp.Or(classifyEnd(ctx, made), r.recordRequests(ctx, requests))
}

func (r *Runner) failing() map[string]error {
	if r.operated == nil {
		return nil
	}
	return r.operated.trace.Failing()
}

// startOperator leaves a manager to stop, even if it fails.
func (r *Runner) startOperator(ctx, limited context.Context) (err error) {
	o := &operated{recorder: journal.New()}
	var end context.CancelCauseFunc
	o.running, end = context.WithCancelCause(ctx)
	o.end = func(cause error) {
		o.trace.Cut()
		end(cause)
	}
	r.operated = o
	r.observe(ctx, o.running, o.recorder, o.end)
	config := rest.CopyConfig(r.observed)
	if err := r.actAs(ctx, config, r.operatorsUser.as, r.operatorsUser.asGroups, o.end); err != nil {
		return &subject.HarnessError{Err: err}
	}
	host, _, hostErr := rest.DefaultServerUrlFor(config)
	server, err := rest.TransportFor(config)
	if err := cmp.Or(hostErr, err); err != nil {
		return &subject.HarnessError{Err: err}
	}
	o.watches = operator.Watches{Server: server, Feed: &operator.Feed{}}
	who := r.options.Subject
	return r.unlocked(func() (err error) {
		o.Manager, err = operator.Start(limited, operator.Config{
			Name: who.Manager(), Scheme: who.Operator.Scheme, Options: who.Operator.Options, Setup: setupOf(*who.Operator, r.operatorsStep),
			Feed: o.watches.Feed, Trace: &o.trace, Now: r.timeline.Now(),
			Serve: func(request operator.Request) (*http.Response, error) { return r.serveOperator(o, host, request) },
		})
		return err
	})
}

// serveOperator leaves the informers' requests out of the journal, since they start side by side. Their faults are those of the cache.
func (r *Runner) serveOperator(o *operated, host *url.URL, request operator.Request) (response *http.Response, err error) {
	request.URL.Scheme, request.URL.Host, request.Host, err = host.Scheme, host.Host, "", context.Canceled
	r.whileRunning(o.running, func() {
		r.fail(r.timeline.advance(context.WithoutCancel(o.running), request.At.Sub(r.timeline.Now())))
		if request.Watch != 0 {
			response, err = o.watches.Open(o.running, request, r.kindOf(request)) //nolint:bodyclose // It goes to the manager.
		}
	})
	switch {
	case request.Watch != 0 || o.running.Err() != nil:
		return response, err
	case request.ForCache:
		return o.watches.Server.RoundTrip(request.Request)
	}
	response, err = o.recorder.Wrap(o.watches.Server).RoundTrip(request.Request)
	if request.Method != http.MethodGet {
		// The feed must know of a write by the next read, to say that it is stale.
		r.whileRunning(o.running, func() { r.fail(o.watches.ReadKind(o.running, r.kindOf(request), r.timeline.Now(), r.lagOf)) })
	}
	return response, err
}

func (r *Runner) kindOf(request operator.Request) schema.GroupKind {
	info, _ := apirequest.Parser.NewRequestInfo(request.Request) // The manager's end has parsed it.
	resource, _ := r.mapper.ByName(schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource})
	return schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
}

// unlocked lets the subject's requests in.
func (r *Runner) unlocked(do func() error) error {
	r.mutex.Unlock()
	defer r.mutex.Lock()
	return do()
}

func (r *Runner) stopOperator() {
	if o := r.operated; o != nil {
		if o.end(errEnded); o.Manager != nil {
			o.Stop()
		}
	}
	r.operated = nil
}

// lagOf is what the step's faults do to an event of a kind.
func (r *Runner) lagOf(kind schema.GroupKind) operator.Lag {
	for i, fault := range r.step.Faults {
		if named, _ := r.scenario.Kind(fault.Cache); fault.Cache != "" && named.GroupKind() == kind {
			r.step.Faults[i].Matched++
			return operator.Lag{By: time.Duration(fault.Lag), Collapse: fault.Collapse}
		}
	}
	return operator.Lag{}
}
