package subject

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/applysim/applysim/sim/internal/apirequest"
)

// pretendInstall answers the requests of "helm install" itself until Helm begins
// to wait. A real install would first put back whatever the scenario has changed
// or deleted, and would meet the faults that are meant for the waiter.
type pretendInstall struct {
	// polls is true for a waiter that only gets objects, as Helm 3's does. It begins once one has been created.
	polls   bool
	waiting atomic.Bool
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (p *pretendInstall) wrap(cluster http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		info, err := apirequest.Parser.NewRequestInfo(r)
		switch {
		case err != nil || !info.IsResourceRequest:
		case info.Verb == "list" && strings.Contains(r.URL.Query().Get("labelSelector"), "owner=helm"):
			return reply(r, http.StatusOK, []byte(`{"kind":"SecretList","apiVersion":"v1"}`)), nil
		case info.Verb == "list" || info.Verb == "watch":
			p.waiting.Store(true)
		case r.Method != http.MethodGet:
			if p.polls && info.Resource != "secrets" {
				p.waiting.Store(true)
			}
			return echo(r)
		case !p.waiting.Load():
			return reply(r, http.StatusNotFound, []byte(`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"NotFound","code":404}`)), nil
		}
		return cluster.RoundTrip(r)
	})
}

// echo answers a write as if it had been stored.
func echo(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		return reply(r, http.StatusOK, nil), nil
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	response := reply(r, http.StatusOK, body)
	if r.Header.Get("Content-Type") == runtime.ContentTypeProtobuf {
		response.Header.Set("Content-Type", runtime.ContentTypeProtobuf)
	}
	return response, nil
}

func reply(r *http.Request, code int, body []byte) *http.Response {
	return &http.Response{
		StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)), Request: r,
	}
}
