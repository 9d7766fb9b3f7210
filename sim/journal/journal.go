// Package journal records a client's requests as client-go's testing Actions,
// and lets reactors answer or disturb them, in front of any API server.
package journal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
)

// A Journal stands between a client and a server. A request that no reactor
// handles goes to the server. Discovery and OpenAPI requests pass unrecorded.
//
// Reactors run one at a time, and must not send requests through the same journal.
type Journal struct {
	clienttesting.Fake

	// Intercept, if set, runs around each request that reaches the server. It
	// calls serve once, which returns the entry with its reply, or else the request is cancelled.
	// The entry is in the journal by the time that serve returns.
	Intercept func(ctx context.Context, request Entry, serve func() Entry)

	mutex   sync.Mutex
	entries []Entry
}

var errNoWatchReactor = errors.New("no reactor handles the watch")

// New returns an empty journal.
func New() *Journal {
	journal := &Journal{}
	journal.AddWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		return true, nil, errNoWatchReactor
	})
	return journal
}

// Take returns the entries so far, in the order of their replies, and empties the journal.
func (j *Journal) Take() []Entry {
	j.ClearActions()
	j.mutex.Lock()
	defer j.mutex.Unlock()
	entries := j.entries
	j.entries = nil
	return entries
}

// Wrap puts the journal in front of a transport. It fits rest.Config.Wrap.
func (j *Journal) Wrap(server http.RoundTripper) http.RoundTripper {
	return &transport{j, server}
}

type transport struct {
	journal *Journal
	server  http.RoundTripper
}

// WrappedRoundTripper lets client-go find the connection settings underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.server }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request, body, err := rereadable(request)
	if err != nil {
		return nil, err
	}
	entry, recorded := describe(request, body)
	if !recorded {
		return t.server.RoundTrip(request)
	}
	var once sync.Once
	record := func(replied bool) { once.Do(func() { t.journal.add(entry, replied) }) }
	response, err := t.answer(request, &entry, record)
	record(err == nil)
	return response, err
}

func (j *Journal) add(entry Entry, replied bool) {
	if !replied {
		entry.Code = 0
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.entries = append(j.entries, entry)
}

func (t *transport) answer(request *http.Request, entry *Entry, record func(replied bool)) (*http.Response, error) {
	response, err := t.react(request, entry.Action)
	if response == nil && err == nil {
		return t.serve(request, entry, record)
	}
	fault, isFault := errors.AsType[*Fault](err)
	if !isFault {
		fault = &Fault{Name: "reactor", Err: err}
	}
	entry.Fault, entry.Injected = fault.Name, response != nil || fault.Err != nil || fault.DropWatch
	switch {
	case response != nil:
	case fault.Err != nil:
		if response = errorResponse(request, fault.Err); response == nil {
			return nil, fault.Err
		}
	case fault.DropWatch:
		response = jsonResponse(request, http.StatusOK, http.NoBody)
	default:
		response, err = t.serve(request, entry, func(replied bool) { record(replied && !fault.LoseReply) })
		if err == nil && fault.LoseReply {
			return nil, errors.Join(errConnectionReset, response.Body.Close())
		}
		return response, err
	}
	return response, entry.readReply(response)
}

// react returns neither a response nor an error if no reactor handles the action.
func (t *transport) react(request *http.Request, action clienttesting.Action) (*http.Response, error) {
	if action.GetVerb() != "watch" {
		object, err := t.journal.Invokes(action, nil)
		if object == nil || err != nil {
			return nil, err
		}
		return objectResponse(request, object)
	}
	events, err := t.journal.InvokesWatch(action)
	if errors.Is(err, errNoWatchReactor) {
		return nil, nil
	}
	if events == nil || err != nil {
		return nil, err
	}
	return watchResponse(request, events), nil
}

func (t *transport) serve(request *http.Request, entry *Entry, record func(replied bool)) (response *http.Response, err error) {
	err = context.Canceled
	serve := func() Entry {
		//nolint:bodyclose // The caller returns it to the client.
		if response, err = t.server.RoundTrip(request); err == nil {
			err = entry.readReply(response)
			entry.Served = err == nil && response.StatusCode < http.StatusBadRequest
		}
		record(err == nil)
		return *entry
	}
	if t.journal.Intercept == nil {
		serve()
	} else {
		t.journal.Intercept(request.Context(), *entry, serve)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

func rereadable(request *http.Request) (*http.Request, []byte, error) {
	request = request.Clone(request.Context())
	// Left to the transport, which then also decompresses the reply for us to read.
	request.Header.Del("Accept-Encoding")
	if request.Body == nil || request.Body == http.NoBody {
		return request, nil, nil
	}
	body, err := io.ReadAll(request.Body)
	if err := errors.Join(err, request.Body.Close()); err != nil {
		return nil, nil, err
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request, body, nil
}
