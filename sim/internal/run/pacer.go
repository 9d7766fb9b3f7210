package run

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/subject"
)

// Idle time granted to a waiter that keeps its own clock. docs/subjects.md states these.
const (
	// timeToLook is for it to start, or to poll again.
	timeToLook = 20 * time.Second
	// timeToDeliver is for the server to tell an open watch of a change.
	timeToDeliver = time.Second
	// grace is for it to act on an unready state that it has seen, which would be
	// wrong of it. Informers look every 100 ms to see whether they have synced.
	grace = 300 * time.Millisecond
	// timeToAnswer is for it to act on a new verdict, or on the last state before the timeout.
	timeToAnswer = 3 * time.Second

	// Idle time is counted in ticks, so that it stretches when the machine is too loaded to give them.
	tick = 20 * time.Millisecond
	// busyTick is what a tick counts for while the waiter is at work, so that one that never rests is judged too.
	busyTick = tick / 20
)

// A pacer moves virtual time for a waiter that cannot. It holds each state
// until the waiter has seen it and has had the time to answer.
type pacer struct {
	*rolloutObserver
	deadline  time.Time
	resources []schema.GroupResource
	commands  process.Observer
	// keeper takes over from the pacer once the waiter is seen to keep time.
	keeper *timekeeper
	// states are those shown so far. They need the runner's mutex.
	states []shownState

	mutex      sync.Mutex
	waiterView waiterView
	// read has the paths that the waiter has asked for since time last moved.
	read map[string]bool
}

type shownState struct {
	truth  controllers.State
	reason string
	since  time.Duration
	// versions are the resource versions of the waited-for objects.
	versions string
}

// waiterView is what the waiter's requests tell of it. States count from 1.
type waiterView struct {
	state int
	// moving says that the cluster is on its way to the next state.
	moving bool
	// seen is the last state in which a good read of a waited-for kind began, or 0 since one went wrong.
	seen int
	// known is the last state of which any read can have told anything.
	known int
	// reading counts requests under way, watches the open ones of waited-for kinds, and anyWatches all open ones.
	reading, watches, anyWatches int
	// firstReads counts the requests for a path that was not yet in read.
	firstReads int
	// delivered says that a watch of a waited-for kind has brought something since time last moved.
	delivered bool
}

func (s waiterView) sees() bool { return s.seen == s.state || s.watches > 0 }

// learn gives the waiter the benefit of the doubt while the cluster moves.
func (s *waiterView) learn() {
	if s.known = s.state; s.moving {
		s.known++
	}
}

func newPacer(ctx context.Context, w *rolloutObserver, timeout time.Duration) *pacer {
	p := &pacer{rolloutObserver: w, deadline: w.began.Add(timeout)}
	for _, each := range w.objects {
		resource, _ := w.mapper.Known(each.id.GroupKind().WithVersion(each.version))
		p.resources = append(p.resources, resource.GroupResource())
	}
	p.keeper = w.newTimekeeper(&p.commands)
	p.keeper.deadline, p.keeper.moved = p.deadline, p.show
	// The step has the timeout, and a waiter that polls this often would have to be run thousands of times to reach it.
	p.keeper.script.ShortestSleep = time.Second
	p.show(ctx)
	return p
}

// pace makes a call one that this pacer leads.
func (p *pacer) pace(ctx context.Context, c call) call {
	c.wrap = func(next http.RoundTripper) http.RoundTripper { return pacedTransport{p, next} }
	c.beside = func(running context.Context) error { return p.lead(ctx, running) }
	return p.keeper.instrument(c)
}

// show notes that the cluster is at rest in a new state.
func (p *pacer) show(ctx context.Context) {
	var versions strings.Builder
	for _, each := range p.objects {
		live, err := p.current(ctx, each)
		if p.fail(err); live != nil {
			versions.WriteString(live.GetResourceVersion())
		}
		versions.WriteByte(' ')
	}
	p.states = append(p.states, shownState{p.truth, p.reason, p.since, versions.String()})
	p.note(func(s *waiterView) {
		p.read = map[string]bool{}
		if s.state, s.moving = s.state+1, false; s.anyWatches > 0 {
			s.learn()
		}
	})
}

// lead returns when the waiter has nothing more to wait for.
func (p *pacer) lead(ctx, running context.Context) error {
	for last := false; !last && running.Err() == nil; {
		hold, changed := grace, false
		p.whileRunning(running, func() {
			now, before := p.states[len(p.states)-1], shownState{}
			if len(p.states) > 1 {
				before = p.states[len(p.states)-2]
				changed = now.versions != before.versions
			}
			if _, more := p.nextStop(); !more || now.truth != controllers.Progressing && now.truth != before.truth {
				hold = timeToAnswer
			}
		})
		p.idle(running, timeToLook, waiterView.sees)
		p.idle(running, timeToDeliver, func(s waiterView) bool { return !changed || s.watches == 0 || s.delivered })
		p.idle(running, hold, nil)
		// A waiter that has lost its watch meanwhile is backing off, not blind.
		if s := p.note(nil); s.seen == 0 && s.watches == 0 && s.known > 0 {
			p.idle(running, timeToLook, waiterView.sees)
			p.idle(running, hold, nil)
		}
		if p.keeper.seesClock(p.deadline) {
			return p.keeper.lead(ctx, running)
		}
		p.whileRunning(running, func() {
			at, more := p.nextStop()
			p.keeper.noteUnseenClock()
			p.note(func(s *waiterView) {
				if s.moving, s.delivered = true, false; s.anyWatches > 0 {
					s.learn()
				}
			})
			p.fail(p.timeline.advance(ctx, at.Sub(p.timeline.Now())))
			p.show(ctx)
			last = !more
		})
	}
	return subject.ErrTimeout
}

// nextStop is the next event, or the deadline if that comes first.
func (p *pacer) nextStop() (at time.Time, isEvent bool) {
	if at, due := p.timeline.next(); due && !at.After(p.deadline) {
		return at, true
	}
	return p.deadline, false
}

// idle lets the waiter be idle for a while, or until a condition holds if one is given. The while starts again
// at each object that it comes to, since a client's rate limit spreads a look at dozens over seconds.
func (p *pacer) idle(running context.Context, while time.Duration, until func(waiterView) bool) {
	left, firstReads := while, p.note(nil).firstReads
	for left > 0 && (until == nil || !until(p.note(nil))) && !p.keeper.seesClock(p.deadline) {
		select {
		case <-running.Done():
			return
		case <-time.After(tick):
		}
		switch now := p.note(nil); {
		case now.firstReads > firstReads:
			left, firstReads = while, now.firstReads
		case now.reading > 0 || p.commands.Busy():
			left -= busyTick
		default:
			left -= tick
		}
	}
}

// discount takes back what became true after the waiter last looked: its "ready" cannot have been about that.
func (p *pacer) discount() {
	if p.step.Call.Err != nil || p.truth != controllers.Ready {
		return
	}
	if known := p.note(nil).known; known == 0 {
		p.truth, p.reason = controllers.Progressing, "the waiter has read nothing"
	} else if state := p.states[known-1]; state.truth != controllers.Ready {
		p.truth, p.reason, p.since = state.truth, state.reason, state.since
	}
}

// note returns the waiterView, after a change to it if one is given.
func (p *pacer) note(change func(*waiterView)) waiterView {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if change != nil {
		change(&p.waiterView)
	}
	return p.waiterView
}

type pacedTransport struct {
	*pacer
	next http.RoundTripper
}

func (t pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	began := t.note(func(s *waiterView) { s.reading++ }).state
	defer t.note(func(s *waiterView) { s.reading-- })
	response, err := t.next.RoundTrip(request)
	info, unparsed := apirequest.Parser.NewRequestInfo(request)
	if unparsed != nil || !info.IsResourceRequest {
		return response, err
	}
	good := err == nil && (response.StatusCode < http.StatusBadRequest || response.StatusCode == http.StatusNotFound)
	waitedFor := request.Method == http.MethodGet && slices.Contains(t.resources, schema.GroupResource{Group: info.APIGroup, Resource: info.Resource})
	if good && info.Verb == "watch" && response.StatusCode == http.StatusOK {
		response.Body = t.follow(response.Body, waitedFor)
	}
	t.note(func(s *waiterView) {
		if good {
			s.learn()
		}
		if waitedFor && !t.read[request.URL.Path] {
			t.read[request.URL.Path] = true
			s.firstReads++
		}
		if waitedFor && good && info.Verb != "watch" {
			s.seen = max(s.seen, began)
		} else if waitedFor && !good {
			s.seen = 0
		}
	})
	return response, err
}

// A pacedWatch tells the pacer what becomes of a watch.
type pacedWatch struct {
	io.ReadCloser
	delivered, ended func()
}

func (p *pacer) follow(events io.ReadCloser, waitedFor bool) pacedWatch {
	count := func(by int) {
		p.note(func(s *waiterView) {
			if s.anyWatches += by; waitedFor {
				s.watches, s.seen = s.watches+by, 0
			}
		})
	}
	count(1)
	delivered := func() { p.note(func(s *waiterView) { s.delivered = s.delivered || waitedFor }) }
	return pacedWatch{events, delivered, sync.OnceFunc(func() { count(-1) })}
}

func (w pacedWatch) Read(buffer []byte) (int, error) {
	n, err := w.ReadCloser.Read(buffer)
	if n > 0 {
		w.delivered()
	}
	if err != nil {
		w.ended()
	}
	return n, err
}

func (w pacedWatch) Close() error {
	w.ended()
	return w.ReadCloser.Close()
}
