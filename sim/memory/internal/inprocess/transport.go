// Package inprocess connects an HTTP client to a handler with no socket.
package inprocess

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/applysim/applysim/sim/memory/internal/stack"
)

// ErrClosed is what a request gets once its listener has closed.
var ErrClosed = errors.New("the in-memory cluster is closed")

// A Listener tracks the requests in flight, so that Close can end them.
type Listener struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex // orders inFlight.Add before Close's Wait
	inFlight sync.WaitGroup
}

// Listen returns a listener whose handlers see the values of base, and none
// of a client's context.
func Listen(base context.Context) *Listener {
	l := &Listener{}
	l.ctx, l.cancel = context.WithCancel(base)
	return l
}

// Close ends every read, and waits for every handler to return.
func (l *Listener) Close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.inFlight.Wait()
}

func (l *Listener) accept() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false
	}
	l.inFlight.Add(1)
	return true
}

// Transport returns a transport that gives every request to handler.
func (l *Listener) Transport(handler http.Handler) http.RoundTripper {
	return &transport{l, handler}
}

type transport struct {
	listener *Listener
	handler  http.Handler
}

func (t *transport) RoundTrip(sent *http.Request) (*http.Response, error) {
	target, err := url.ParseRequestURI(sent.URL.RequestURI())
	if err == nil {
		err = sent.Context().Err()
	}
	if err == nil && !t.listener.accept() {
		err = ErrClosed
	}
	if err != nil {
		closeBody(sent)
		return nil, err
	}
	ctx, cancel := context.WithCancel(t.listener.ctx)
	received := asReceived(ctx, sent, target)
	if received.Method != http.MethodGet {
		// A write runs to its end, as it may on any server. Upstream would leave
		// a cancelled one running in a goroutine that nobody can wait for.
		received = received.WithContext(context.WithoutCancel(ctx))
	}
	w := newWriter(sent, ctx, cancel)
	go func() {
		stack.Reserve()
		defer t.listener.inFlight.Done()
		defer cancel()
		defer context.AfterFunc(sent.Context(), cancel)()
		defer func() {
			closeBody(sent)
			if cause := recover(); cause != nil {
				w.abort(fmt.Errorf("the in-memory server panicked on %s %s: %v", sent.Method, target.Path, cause))
			} else {
				w.finish()
			}
		}()
		t.handler.ServeHTTP(w, received)
	}()
	select {
	case reply := <-w.reply:
		return reply.response, reply.err
	case <-sent.Context().Done():
		return nil, sent.Context().Err()
	}
}

// CancelRequest keeps client-go from logging that it cannot cancel; the
// request's context has done so already.
func (*transport) CancelRequest(*http.Request) {}

func closeBody(request *http.Request) {
	if request.Body != nil {
		_ = request.Body.Close() // nothing more is read from it
	}
}

type connectionKey struct{}

// Over has handlers see a request that is sent with the returned context as one that came over a connection.
func Over(ctx context.Context, connection *tls.ConnectionState) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection)
}

// asReceived is the request as a server would have parsed it.
func asReceived(ctx context.Context, sent *http.Request, target *url.URL) *http.Request {
	received := (&http.Request{
		Method: sent.Method, URL: target, RequestURI: target.RequestURI(), Host: sent.URL.Host,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, RemoteAddr: "127.0.0.1:0",
		Header: http.Header{}, Body: sent.Body, ContentLength: sent.ContentLength,
	}).WithContext(ctx)
	received.TLS, _ = sent.Context().Value(connectionKey{}).(*tls.ConnectionState)
	for name, values := range sent.Header {
		for _, value := range values {
			received.Header.Add(name, value)
		}
	}
	// Compression would only cost time.
	received.Header.Del("Accept-Encoding")
	if _, set := received.Header["User-Agent"]; !set {
		received.Header.Set("User-Agent", "Go-http-client/1.1")
	}
	if received.Method == "" {
		received.Method = http.MethodGet
	}
	if received.Body == nil {
		received.Body = http.NoBody
	} else if received.ContentLength == 0 && received.Body != http.NoBody {
		received.ContentLength = -1
	}
	return received
}
