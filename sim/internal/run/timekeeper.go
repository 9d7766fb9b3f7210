package run

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/internal/standin"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// Idle time after which a subject counts as waiting, beside the pacer's. docs/deploy-scripts.md states these.
const (
	// timeToSleep is for a script in a short sleep.
	timeToSleep = 3 * fineTick
	shortSleep  = time.Minute
	// timeToReact is for a tool to act on what it has just been told.
	timeToReact = 100 * time.Millisecond
	// timeToWork is for a subject of which we cannot tell whether it is using a processor.
	timeToWork = time.Second

	// maxQuietTime is how long, in virtual time, a script may go on polling a release for which nothing is left to come.
	maxQuietTime = time.Hour

	fineTick = 5 * time.Millisecond
	// readsThatArePolling make a subject a waiting one even if it never rests.
	readsThatArePolling = 10
)

// A timekeeper moves virtual time whenever a subject that keeps its own clock does nothing but wait: in a sleep, on a watch, or by polling.
type timekeeper struct {
	*Runner
	script   *standin.Clock
	commands *process.Observer
	traffic  traffic
	began    time.Time
	// deadline is the wait's, or zero in an apply.
	deadline time.Time
	// moved is called with the runner's mutex after time has.
	moved func(context.Context)
	// awaited says what is not ready, if that is known. It needs the runner's mutex.
	awaited func() string

	// The rest is only for the goroutine that leads.
	idleState
}

// idleState is how long a subject has been as it is.
type idleState struct {
	counts
	scriptState standin.ScriptState
	// idle restarts at any sign of life, and held when time moves. idleTicks counts the last ticks in which nothing was running.
	idle, held time.Duration
	idleTicks  int
	// requestsAtMove and deliveriesAtMove are the counts when time last moved. news says that it changed what the subject is looking at.
	requestsAtMove, deliveriesAtMove int
	news, hasMoved                   bool
	// lastNews says that no more will come before the subject's time is up.
	lastNews bool
	// quietTime is the virtual time for which nothing has been due but sleeps, since the last write.
	quietTime    time.Duration
	writesAtMove int
}

func (r *Runner) newTimekeeper(commands *process.Observer) *timekeeper {
	k := &timekeeper{Runner: r, script: standin.NewClock(r.timeline.Now), commands: commands, began: r.timeline.Now(), moved: func(context.Context) {}, awaited: func() string { return "" }}
	k.traffic.watches, k.traffic.reads, k.traffic.script = map[*view]bool{}, map[view]int{}, k.script
	return k
}

// instrument lets the timekeeper see a call's commands and requests.
func (k *timekeeper) instrument(c call) call {
	run, wrap := c.run, c.wrap
	c.run = func(ctx context.Context, cluster subject.Cluster) error {
		return run(k.script.Attach(k.commands.Attach(ctx)), cluster)
	}
	c.wrap = func(next http.RoundTripper) http.RoundTripper {
		if wrap != nil {
			next = wrap(next)
		}
		return k.traffic.wrap(next)
	}
	return c
}

// keep makes an apply one that this timekeeper leads.
func (k *timekeeper) keep(ctx context.Context, c call) call {
	c.beside = func(running context.Context) error { return k.lead(ctx, running) }
	return k.instrument(c)
}

// seesClock says whether a sleep or a timeout is under way, and is up before the given time unless that is zero.
func (k *timekeeper) seesClock(before time.Time) bool {
	scriptState := k.script.Look()
	return scriptState.Pauses > 0 || !scriptState.Next.IsZero() && (before.IsZero() || scriptState.Next.Before(before))
}

// noteUnseenClock is for when time moves under a subject that is in no kubectl or helm, whose timeout we would know.
func (k *timekeeper) noteUnseenClock() {
	k.step.Call.ClockUnseen = k.step.Call.ClockUnseen || len(k.script.Look().Tools) == 0
}

// lead returns why the subject is to be ended.
func (k *timekeeper) lead(ctx, running context.Context) (end error) {
	k.idleState = idleState{}
	for end == nil && k.await(running, k.isWaiting) {
		if k.script.Ring() {
			k.idle, k.lastNews = 0, false
			continue
		}
		var stop time.Time
		k.whileRunning(running, func() { stop = k.nextStop() })
		if !stop.IsZero() {
			k.whileRunning(running, func() { end = k.moveTo(ctx, stop) })
			continue
		}
		// Nothing more will happen, unless the subject does it.
		began := k.held
		if k.await(running, func() bool { return k.held-began >= timeToAnswer || !k.isWaiting() && k.repeats == 0 }) && k.held-began >= timeToAnswer {
			k.whileRunning(running, func() { end = k.giveUp(ctx) })
		}
	}
	return end
}

// await is false if the subject has ended first.
func (k *timekeeper) await(running context.Context, until func() bool) bool {
	for k.look(0); !until(); {
		pause := tick
		if k.scriptState.Sleeps {
			pause = fineTick
		}
		select {
		case <-running.Done():
			return false
		case <-time.After(pause):
			k.look(pause)
		}
	}
	return running.Err() == nil
}

func (k *timekeeper) look(passed time.Duration) {
	scriptState := k.script.Look()
	if scriptState.Pauses != k.scriptState.Pauses {
		// A script that pauses between its reads has a clock that we can see.
		k.traffic.note(func() { clear(k.traffic.reads) })
	}
	now := k.traffic.count()
	mayWait := now.watching > 0 || now.repeats > 1 || !scriptState.Next.IsZero()
	switch {
	case now != k.counts || scriptState.Changes != k.scriptState.Changes:
		k.idle, k.idleTicks, k.held = 0, 0, k.held+passed
	case passed == 0:
	case !mayWait || now.inFlight > 0 || scriptState.Busy || k.commands.Busy():
		k.idleTicks, k.held = 0, k.held+passed/20
	default:
		k.idle, k.idleTicks, k.held = k.idle+passed, k.idleTicks+1, k.held+passed
	}
	k.counts, k.scriptState = now, scriptState
}

func (k *timekeeper) isWaiting() bool {
	idleFor := func(least time.Duration) bool { return k.idle >= least && k.idleTicks >= 2 }
	// Only on Linux, and only of a command, do we know when it is at work.
	seesWork := runtime.GOOS == "linux" && k.commands.Any()
	switch {
	case k.scriptState.Overslept && len(k.scriptState.Tools) == 0:
		// Something beside the sleep never rests.
		return true
	case k.watching > 0 && k.watching >= len(k.scriptState.Tools):
		switch {
		case k.news && k.deliveries == k.deliveriesAtMove:
			return idleFor(timeToAnswer)
		case k.lastNews, !k.hasMoved && !seesWork:
			return idleFor(timeToWork)
		case k.requests != k.requestsAtMove || !seesWork || len(k.scriptState.Tools) == 0:
			return idleFor(grace)
		}
		return idleFor(timeToReact)
	case k.repeats >= readsThatAreWaiting || k.repeats > 1 && k.hasMoved:
		// It has seen this state and looked again, so it had no answer to it.
		return (k.hasMoved || k.held >= grace) && (idleFor(timeToReact) || k.repeats >= readsThatArePolling)
	case k.scriptState.Sleeps && len(k.scriptState.Tools) == 0:
		// A long sleep may be a watchdog, beside other work.
		return seesWork && k.scriptState.Next.Sub(k.timeline.Now()) <= shortSleep && idleFor(timeToSleep) || idleFor(grace)
	}
	if k.watching == 0 && !k.scriptState.Sleeps && len(k.scriptState.Tools) > 0 {
		// It is not waiting for the cluster: it may be backing off, or reading its input.
		return !k.scriptState.Next.IsZero() && idleFor(timeToLook)
	}
	return !k.scriptState.Next.IsZero() && idleFor(timeToAnswer)
}

// nextStop is zero if nothing is due. A script that only sleeps need not stop at the cluster's events.
func (k *timekeeper) nextStop() time.Time {
	stop := k.scriptState.Next
	if at, due := k.timeline.next(); due && (stop.IsZero() || at.Before(stop) && (k.watching > 0 || k.repeats > 1)) {
		stop = at
	}
	if !k.deadline.IsZero() && stop.After(k.deadline) && !k.scriptState.Sleeps {
		return time.Time{}
	}
	return stop
}

func (k *timekeeper) moveTo(ctx context.Context, stop time.Time) error {
	switch {
	case !k.deadline.IsZero() && stop.After(k.deadline):
		return k.giveUp(ctx)
	case stop.Sub(k.began) > longestApply:
		return &subject.MisconductError{What: fmt.Sprintf("it hung: no answer in %s of virtual time", scenario.Duration(longestApply))}
	}
	if _, due := k.timeline.next(); due || k.scriptState.Limited || k.writes != k.writesAtMove || k.awaited() == "" {
		k.quietTime, k.writesAtMove = 0, k.writes
	} else if k.quietTime > maxQuietTime {
		return &subject.MisconductError{What: fmt.Sprintf("it hung: it still polls after %s in which nothing has happened, and needs a deadline; %s", scenario.Duration(maxQuietTime), k.awaited())}
	} else {
		k.quietTime += stop.Sub(k.timeline.Now())
	}
	if len(k.scriptState.Tools) == 0 && (k.watching > 0 || !k.scriptState.Sleeps) {
		k.step.Call.ClockUnseen = true
	}
	views := k.traffic.views()
	before := k.versionsOf(ctx, views)
	k.requestsAtMove, k.deliveriesAtMove, k.hasMoved, k.held = k.requests, k.deliveries, true, 0
	if err := k.timeline.advance(ctx, stop.Sub(k.timeline.Now())); err != nil {
		return &subject.HarnessError{Err: err}
	}
	k.moved(ctx)
	if k.news = !slices.Equal(before, k.versionsOf(ctx, views)); k.news && (k.watching > 0 || !k.scriptState.Sleeps) {
		k.traffic.note(func() { clear(k.traffic.reads) })
		k.idle = 0
	}
	at, due := k.timeline.next()
	k.lastNews = k.news && k.scriptState.Next.After(stop) && !k.scriptState.Sleeps && (!due || at.After(k.scriptState.Next))
	return nil
}

// versionsOf differs after a change to anything in the views. A list that is refused was refused to the subject too.
func (k *timekeeper) versionsOf(ctx context.Context, views []view) (versions []string) {
	if k.scriptState.Sleeps && k.watching == 0 {
		return nil
	}
	for _, each := range views {
		list, err := k.mapper.Client(object.Resource{GroupVersionResource: each.resource}, each.namespace).List(ctx, metav1.ListOptions{LabelSelector: each.labels, FieldSelector: each.fields})
		for i := 0; err == nil && i < len(list.Items); i++ {
			versions = append(versions, list.Items[i].GetResourceVersion())
		}
	}
	return versions
}

// giveUp is for a subject that still waits when nothing is left to come. It returns nil to leave it to its own clock.
func (k *timekeeper) giveUp(ctx context.Context) error {
	awaited := k.awaited()
	switch {
	case !k.deadline.IsZero():
		k.fail(k.timeline.advance(ctx, k.deadline.Sub(k.timeline.Now())))
		k.moved(ctx)
		return subject.ErrTimeout
	case len(k.scriptState.Tools) > 0 && k.watching > 0:
		what := fmt.Sprintf("it hung: nothing more will happen in the cluster, and %s has no timeout. Give it --timeout", strings.Join(k.scriptState.Tools, " and "))
		return &subject.MisconductError{What: strings.TrimSuffix(what+"; "+awaited, "; ")}
	case awaited == "":
		return nil
	}
	k.step.Call.ClockUnseen, k.step.Call.GivenUpOn = true, true
	return subject.ErrTimeout
}

// conclude adds to the record what the stand-ins saw.
func (k *timekeeper) conclude() {
	scriptState := k.script.Look()
	made := k.step.Call
	made.Expired, made.FailedCommand = scriptState.Expired, scriptState.Failed
	if strings.HasSuffix(made.Misconduct, "of real time") && made.Elapsed > 0 && scriptState.Pauses > 0 {
		made.Misconduct += fmt.Sprintf(", in which %s of virtual time passed. Give its loop a deadline or, if it has one, raise --step-timeout", scenario.Duration(made.Elapsed))
	}
}
