package operator

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/applysim/applysim/sim/internal/apirequest"
)

// A Request is one of the manager's.
type Request struct {
	*http.Request
	At time.Time
	// ForCache marks a list or a watch by which an informer fills the cache.
	ForCache bool
	// Watch tells the manager's watches apart, and is zero for any other request.
	Watch int
}

// An outlet has requests served by a goroutine outside the bubble. Its channels are made
// outside too, so that the bubble does not count as blocked while a request is under way.
type outlet struct {
	turn     chan struct{}
	requests chan Request
	replies  chan reply
}

type reply struct {
	response *http.Response
	err      error
}

func newOutlet(serve func(Request) (*http.Response, error)) *outlet {
	o := &outlet{turn: make(chan struct{}, 1), requests: make(chan Request), replies: make(chan reply)}
	go func() {
		for request := range o.requests {
			response, err := serve(request)
			if err == nil {
				var body []byte
				body, err = io.ReadAll(response.Body)
				err = errors.Join(err, response.Body.Close())
				response.Body = io.NopCloser(bytes.NewReader(body))
			}
			o.replies <- reply{response, err}
		}
	}()
	return o
}

func (o *outlet) close() { close(o.requests) }

func (o *outlet) send(request Request) (*http.Response, error) {
	o.turn <- struct{}{}
	defer func() { <-o.turn }()
	o.requests <- request
	answer := <-o.replies
	if answer.err != nil {
		return nil, answer.err
	}
	return answer.response, nil
}

// A transport is the bubble's end of an outlet.
type transport struct {
	out   *outlet
	trace *Trace
	// activity is told of each write and each new watch.
	activity chan struct{}

	mutex   sync.Mutex
	streams []*stream
}

func newTransport(out *outlet, trace *Trace) *transport {
	return &transport{out: out, trace: trace, activity: make(chan struct{}, 1)}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (t *transport) RoundTrip(sent *http.Request) (*http.Response, error) { return t.send(sent, false) }

func (t *transport) forCache() http.RoundTripper {
	return roundTripper(func(sent *http.Request) (*http.Response, error) { return t.send(sent, true) })
}

func (t *transport) send(sent *http.Request, forCache bool) (*http.Response, error) {
	info, err := apirequest.Parser.NewRequestInfo(sent)
	var body []byte
	if sent.Body != nil {
		body, _ = io.ReadAll(sent.Body) // A client's is in memory.
		_ = sent.Body.Close()
	}
	if err := errors.Join(err, sent.Context().Err()); err != nil {
		return nil, err
	}
	// A recorder sends Events beside the reconcile, in no fixed order with its writes.
	if info.Resource == "events" && sent.Method != http.MethodGet {
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: http.StatusCreated, Header: header, Body: io.NopCloser(bytes.NewReader([]byte("{}"))), Request: sent}, nil
	}
	// The sender's context has channels of the bubble.
	request := Request{Request: sent.Clone(context.Background()), At: time.Now(), ForCache: forCache}
	request.Body, request.GetBody = io.NopCloser(bytes.NewReader(body)), nil
	var events *stream
	if info.Verb == "watch" {
		events, request.Watch = t.newStream(sent.Context())
	}
	response, err := t.out.send(request)
	if info.IsResourceRequest && !forCache {
		t.trace.request(sent.Context(), info, sent.URL.Query().Has("dryRun"), response, err)
	}
	if events != nil && err == nil && response.StatusCode == http.StatusOK {
		response.Body = events
	}
	if events != nil || sent.Method != http.MethodGet {
		signal(t.activity)
	}
	return response, err
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (t *transport) newStream(ctx context.Context) (*stream, int) {
	s := &stream{more: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancel(ctx)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.streams = append(t.streams, s)
	return s, len(t.streams)
}

func (t *transport) deliver(event Event) {
	t.mutex.Lock()
	s := t.streams[event.watch-1]
	t.mutex.Unlock()
	if event.line == nil {
		s.end()
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.unread.Write(event.line)
	signal(s.more)
}

// A stream is the body of a watch.
type stream struct {
	ctx  context.Context
	end  context.CancelFunc
	more chan struct{}

	mutex  sync.Mutex
	unread bytes.Buffer
}

func (s *stream) Read(buffer []byte) (int, error) {
	for {
		s.mutex.Lock()
		n, _ := s.unread.Read(buffer) // Its only error is that it is empty.
		s.mutex.Unlock()
		if n > 0 {
			return n, nil
		}
		select {
		case <-s.more:
		case <-s.ctx.Done():
			return 0, io.EOF
		}
	}
}

func (s *stream) Close() error {
	s.end()
	return nil
}
