// Package waiter waits until Kubernetes objects are ready, have failed or are gone.
//
// [Check] judges one object and needs no cluster. A [Waiter] polls with it, and
// explains whatever blocks the wait down to the pod's reason.
package waiter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

const (
	defaultTimeout        = 5 * time.Minute
	defaultInterval       = 2 * time.Second
	defaultRequestTimeout = 10 * time.Second
)

// Options configure a [Waiter]. The zero value suits a production cluster.
type Options struct {
	// Clock measures the timeout and the pauses. Nil means the wall clock. The
	// waiter holds one timer at a time.
	Clock clock.Clock
	// Interval is the pause between rounds. Zero means 2 seconds.
	Interval time.Duration
	// RequestTimeout bounds each request, in real time whatever the Clock. Zero means 10 seconds.
	RequestTimeout time.Duration
	// Rules replace the built-in judgement of their kinds.
	Rules map[schema.GroupKind]Rule
	// Progress receives each round that does not end the wait, with no verdict.
	// Setting it makes every round list the pods of unready workloads.
	Progress func(Result)
	// DryRun ends every wait at once and without a request, since nothing was
	// stored. Each object is reported as [Unchecked].
	DryRun bool
}

// A Waiter waits for objects in one cluster. It is safe for concurrent use.
type Waiter struct {
	options Options
	reader  reader
	rules   map[schema.GroupKind]*Checker
}

// New compiles the rules and prepares a client. It sends no request.
func New(config *rest.Config, options Options) (*Waiter, error) {
	if config == nil {
		return nil, errors.New("a waiter needs a cluster's configuration")
	}
	if options.Interval < 0 || options.RequestTimeout < 0 {
		return nil, fmt.Errorf("the interval (%s) and the request timeout (%s) cannot be negative", options.Interval, options.RequestTimeout)
	}
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	options.RequestTimeout = cmp.Or(options.RequestTimeout, defaultRequestTimeout)
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	w := &Waiter{options: options, rules: map[schema.GroupKind]*Checker{}}
	var err error
	for kind, rule := range options.Rules {
		if w.rules[kind], err = rule.Compile(); err != nil {
			return nil, fmt.Errorf("rule for %s: %w", kind, err)
		}
	}
	if w.reader, err = newReader(config, options.RequestTimeout); err != nil {
		return nil, err
	}
	return w, nil
}

// Wait returns once all objects are ready in the same round, one has failed, or
// the timeout has passed. Failed requests are tried again until then. A timeout
// of zero means 5 minutes.
//
// The error is nil only for [VerdictReady]. For the other verdicts it is an
// [*Error]; with bad arguments or an ended context there is no verdict.
func (w *Waiter) Wait(ctx context.Context, objects []Ref, timeout time.Duration) (Result, error) {
	return w.run(ctx, objects, timeout, false)
}

// WaitForDeletion is like [Waiter.Wait], but an object counts as ready once it
// is gone or another UID has taken its name.
func (w *Waiter) WaitForDeletion(ctx context.Context, objects []Ref, timeout time.Duration) (Result, error) {
	return w.run(ctx, objects, timeout, true)
}

func (w *Waiter) run(ctx context.Context, objects []Ref, timeout time.Duration, deletion bool) (Result, error) {
	if timeout < 0 {
		return Result{}, fmt.Errorf("the timeout (%s) cannot be negative", timeout)
	}
	poll, err := w.newPoll(objects, deletion)
	if err != nil {
		return Result{}, err
	}
	if w.options.DryRun {
		return poll.skip(), nil
	}
	start := w.options.Clock.Now()
	deadline := start.Add(cmp.Or(timeout, defaultTimeout))
	for {
		retryAfter := poll.round(ctx, deadline.Sub(w.options.Clock.Now()))
		verdict := poll.verdict()
		if verdict == "" && ctx.Err() == nil && !w.options.Clock.Now().Before(deadline) {
			verdict = VerdictTimeout
		}
		if verdict != "" || w.options.Progress != nil && retryAfter == 0 {
			poll.explain(ctx)
		}
		now := w.options.Clock.Now()
		result := poll.result(verdict, now.Sub(start))
		switch {
		case verdict == VerdictReady:
			return result, nil
		case verdict != "":
			return result, &Error{Result: result}
		case w.options.Progress != nil && ctx.Err() == nil:
			w.options.Progress(result)
			now = w.options.Clock.Now()
		}
		if err := w.pause(ctx, min(max(w.options.Interval, retryAfter), deadline.Sub(now))); err != nil {
			return result, fmt.Errorf("%w: %s", err, result.Explanation())
		}
	}
}

func (w *Waiter) pause(ctx context.Context, length time.Duration) error {
	if ctx.Err() != nil || length <= 0 {
		return ctx.Err()
	}
	timer := w.options.Clock.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-ctx.Done():
	}
	return ctx.Err()
}
