package envtest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/applysim/applysim/sim/backend"
)

var errClusterClosed = errors.New("the cluster is closed")

// A gate keeps the clients of a closed cluster away from its server, which by
// then belongs to another cluster.
type gate struct {
	life context.Context
	end  context.CancelFunc
	// writes is read-locked by each write in flight.
	writes sync.RWMutex
}

func newGate() *gate {
	g := &gate{}
	g.life, g.end = context.WithCancel(context.Background())
	return g
}

// close ends reads and waits for writes: the server could finish a cancelled
// write after the wipe.
func (g *gate) close() {
	g.end()
	g.writes.Lock()
	g.writes.Unlock() //nolint:staticcheck // taking the lock is the wait
}

type gatedTransport struct {
	gate     *gate
	server   *server
	webhooks backend.Webhooks
	next     http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *gatedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *gatedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return t.read(request)
	}
	t.gate.writes.RLock()
	defer t.gate.writes.RUnlock()
	if t.gate.life.Err() != nil {
		return nil, refuseClosed(request)
	}
	if lingersAt(request.URL.Path) {
		t.server.tainted.Store(true)
	}
	if t.webhooks.Loopback {
		return sendUnlessRemote(t.next, request, true)
	}
	return t.server.sendAndWarn(t.next, request)
}

func (t *gatedTransport) read(request *http.Request) (*http.Response, error) {
	if t.gate.life.Err() != nil {
		return nil, refuseClosed(request)
	}
	ctx, cancel := context.WithCancel(request.Context())
	detach := context.AfterFunc(t.gate.life, cancel)
	release := func() {
		detach()
		cancel()
	}
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	response.Body = &releasingBody{ReadCloser: response.Body, gate: t.gate, release: release}
	return response, nil
}

func refuseClosed(request *http.Request) error {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return errClusterClosed
}

type releasingBody struct {
	io.ReadCloser
	gate    *gate
	release func()
}

func (b *releasingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.gate.life.Err() != nil {
		// To a watcher this is a server that went away, not an error event.
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
