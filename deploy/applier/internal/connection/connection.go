// Package connection builds a client that discovers one API group at a time,
// honours every context and never sleeps by itself.
package connection

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/mapper"
)

// A Connection is a client and what it knows of the server's kinds.
type Connection struct {
	Client  client.Client
	Mapper  *mapper.Mapper
	OpenAPI openapi.Client
}

// Open sends no request. A nil scheme means client-go's.
func Open(config *rest.Config, scheme *runtime.Scheme) (*Connection, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS = -1 // The default of five a second predates the server's own flow control.
	}
	if config.WarningHandler == nil && config.WarningHandlerWithContext == nil {
		config.WarningHandlerWithContext = warningCollector{}
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	resources := mapper.New(func(ctx context.Context, path string) ([]byte, error) {
		reply := discoverer.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx)
		body, _ := reply.Raw() // Only Error decodes the server's status.
		return body, reply.Error()
	})
	// With no logger given, controller-runtime prints a stack trace unless its global one is set.
	c, err := client.New(config, client.Options{HTTPClient: httpClient, Scheme: scheme, Mapper: knownKinds{meta.NewDefaultRESTMapper(nil), resources}, Log: klog.Background()})
	if err != nil {
		return nil, err
	}
	return &Connection{Client: c, Mapper: resources, OpenAPI: openapi.NewClient(discoverer.RESTClient())}, nil
}

// Notes are what a reply said in its headers.
type Notes struct {
	RetryAfter time.Duration
	Warnings   []string
}

type notesKey struct{}

// WithNotes returns a context whose requests, made one at a time, fill in the notes.
func WithNotes(ctx context.Context) (context.Context, *Notes) {
	notes := &Notes{}
	return context.WithValue(ctx, notesKey{}, notes), notes
}

type warningCollector struct{}

func (warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if notes, ok := ctx.Value(notesKey{}).(*Notes); ok && text != "" {
		notes.Warnings = append(notes.Warnings, text)
	}
}

// transport hides from client-go the two things that make it sleep on the wall
// clock and try again: a Retry-After header and a broken connection.
type transport struct{ next http.RoundTripper }

func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, &noReply{err}
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		response.Header.Del("Retry-After")
		if notes, ok := request.Context().Value(notesKey{}).(*Notes); ok {
			notes.RetryAfter = time.Duration(seconds) * time.Second
		}
	}
	return response, nil
}

// noReply neither unwraps to its cause nor quotes it, as client-go looks at both.
type noReply struct{ cause error }

func (*noReply) Error() string { return "no reply" }

// A BrokenError means that a request got no reply, and may or may not have been served.
type BrokenError struct{ Err error }

func (e *BrokenError) Error() string { return "no reply from the server: " + e.Err.Error() }

func (e *BrokenError) Unwrap() error { return e.Err }

// Reveal turns the error of a request that got no reply into a [*BrokenError].
func Reveal(err error) error {
	if hidden, ok := errors.AsType[*noReply](err); ok {
		return &BrokenError{hidden.cause}
	}
	return err
}
