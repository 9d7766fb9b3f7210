package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// A Fault is an error that a reactor returns to disturb a request in ways that
// a fake clientset cannot. With nothing set but Name, the request is served and only marked.
type Fault struct {
	// Name is recorded in the entry.
	Name string
	// Err answers in the server's place: an API status as a reply, anything else as a broken connection.
	Err error
	// LoseReply has the server serve the request, and then breaks the connection.
	LoseReply bool
	// DropWatch ends a watch before its first event.
	DropWatch bool
}

func (f *Fault) Error() string { return "injected fault: " + f.Name }

var errConnectionReset = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}

// errorResponse returns nil for an error that is not an API status.
func errorResponse(request *http.Request, err error) *http.Response {
	var carrier apierrors.APIStatus
	if !errors.As(err, &carrier) {
		return nil
	}
	status := carrier.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	body, err := json.Marshal(status)
	if err != nil {
		return nil
	}
	response := jsonResponse(request, int(status.Code), io.NopCloser(bytes.NewReader(body)))
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		// Clients would sleep real seconds. The pause is the reactor's to simulate, and the body still names it.
		response.Header.Set("Retry-After", "0")
	}
	return response
}

func objectResponse(request *http.Request, object runtime.Object) (*http.Response, error) {
	body, err := encode(object)
	if err != nil {
		return nil, err
	}
	return jsonResponse(request, http.StatusOK, io.NopCloser(bytes.NewReader(body))), nil
}

func watchResponse(request *http.Request, events watch.Interface) *http.Response {
	reader, writer := io.Pipe()
	go func() {
		var err error
		for event := range events.ResultChan() {
			var raw []byte
			if raw, err = encode(event.Object); err == nil {
				err = json.NewEncoder(writer).Encode(metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: raw}})
			}
			if err != nil {
				break
			}
		}
		writer.CloseWithError(err)
	}()
	stop := sync.OnceFunc(events.Stop)
	context.AfterFunc(request.Context(), stop)
	return jsonResponse(request, http.StatusOK, watchBody{reader, stop})
}

type watchBody struct {
	*io.PipeReader
	stop func()
}

func (b watchBody) Close() error {
	b.stop()
	return b.PipeReader.Close()
}

// encode fills in the kind, which typed objects made in tests usually lack.
func encode(object runtime.Object) ([]byte, error) {
	if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil && object.GetObjectKind().GroupVersionKind().Empty() {
		object = object.DeepCopyObject()
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
	}
	return json.Marshal(object)
}

func jsonResponse(request *http.Request, code int, body io.ReadCloser) *http.Response {
	return &http.Response{
		StatusCode: code, Status: http.StatusText(code), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body:   body, ContentLength: -1, Request: request,
	}
}
