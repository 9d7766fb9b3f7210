package replay

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/journal"
)

// Real time granted to a waiter that keeps its own clock.
const (
	// timeToLook is for it to start, or to poll again.
	timeToLook = 20 * time.Second
	// grace is for it to act on an unready state that it has seen, which would be wrong of it.
	grace = 300 * time.Millisecond
	// timeToAnswer is for it to act on a final state that it has seen.
	timeToAnswer = 5 * time.Second
)

// A pacer moves virtual time for a waiter that cannot. It holds each state
// until the waiter has seen it and has had the time to answer.
type pacer struct {
	*witness
	deadline time.Time
	// urls are the parts of a path that show a request to be about a waited-for kind.
	urls []string

	mutex sync.Mutex
	// state counts the states shown so far, and seen is the last that a finished read began in.
	state, seen int
	watches     int
	stirred     chan struct{}
}

func newPacer(w *witness, timeout time.Duration) *pacer {
	p := &pacer{witness: w, deadline: w.began.Add(timeout), state: 1, stirred: make(chan struct{}, 1)}
	for _, object := range w.objects {
		found, _ := w.world.byKind(object.ref(w.world.versions[object]).GroupVersionKind)
		p.urls = append(p.urls, "/"+found.plural)
	}
	return p
}

// lead returns when the waiter has nothing more to wait for.
func (p *pacer) lead(ctx, running context.Context) {
	for more := true; more && running.Err() == nil; {
		p.awaitSeen(running)
		hold := grace
		p.whileRunning(running, func() {
			if p.truth != controllers.Progressing {
				hold = timeToAnswer
			}
		})
		select {
		case <-running.Done():
		case <-time.After(hold):
		}
		p.whileRunning(running, func() {
			at, due := p.timeline.next()
			if more = due && !at.After(p.deadline); !more {
				at = p.deadline
			}
			p.keep(p.timeline.advance(ctx, at.Sub(p.timeline.Now())))
			p.update(func() { p.state++ })
		})
	}
}

func (p *pacer) awaitSeen(running context.Context) {
	limit := time.After(timeToLook)
	for {
		p.mutex.Lock()
		seen := p.seen == p.state || p.watches > 0
		p.mutex.Unlock()
		if seen {
			return
		}
		select {
		case <-p.stirred:
		case <-limit:
			return
		case <-running.Done():
			return
		}
	}
}

func (p *pacer) update(change func()) {
	p.mutex.Lock()
	change()
	p.mutex.Unlock()
	select {
	case p.stirred <- struct{}{}:
	default:
	}
}

func (p *pacer) wrap(next http.RoundTripper) http.RoundTripper { return pacedTransport{p, next} }

type pacedTransport struct {
	*pacer
	next http.RoundTripper
}

func (t pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || !slices.ContainsFunc(t.urls, func(url string) bool { return strings.Contains(request.URL.Path, url) }) {
		return t.next.RoundTrip(request)
	}
	var began int
	t.update(func() { began = t.state })
	response, err := t.next.RoundTrip(request)
	switch {
	case err != nil || response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound:
	case isWatch(request):
		t.update(func() { t.watches++ })
		response.Body = closeNotifier{response.Body, sync.OnceFunc(func() { t.update(func() { t.watches-- }) })}
	default:
		t.update(func() { t.seen = max(t.seen, began) })
	}
	return response, err
}

type closeNotifier struct {
	io.ReadCloser
	closed func()
}

func (c closeNotifier) Close() error {
	c.closed()
	return c.ReadCloser.Close()
}

// finishDeletions lets time run for an applier that keeps its own clock, when it looks to see whether an object has gone.
func (s *stage) finishDeletions(ctx context.Context, read journal.Entry) error {
	if s.current.Apply == nil {
		return nil
	}
	for _, object := range sortedIDs(s.current.before) {
		before := s.current.before[object]
		if going := s.current.deleted[object] || before != nil && before.GetDeletionTimestamp() != nil; !going || !s.world.concerns(read.Action, object) {
			continue
		}
		for {
			at, due := s.timeline.next()
			live, err := s.world.get(ctx, object.ref(s.world.versions[object]))
			if err != nil {
				return err
			}
			if !due || live == nil || live.GetDeletionTimestamp() == nil {
				break
			}
			if err := s.timeline.advance(ctx, at.Sub(s.timeline.Now())); err != nil {
				return err
			}
		}
	}
	return nil
}
