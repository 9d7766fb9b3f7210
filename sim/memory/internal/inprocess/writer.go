package inprocess

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

type reply struct {
	response *http.Response
	err      error
}

// A writer holds a response until the handler returns or, in a GET, flushes.
// From then on it streams, and a flush waits for the client to read.
type writer struct {
	request *http.Request
	served  context.Context
	cancel  context.CancelFunc
	reply   chan reply

	header  http.Header
	status  int
	pending bytes.Buffer
	stream  *io.PipeWriter
	err     error
}

func newWriter(request *http.Request, served context.Context, cancel context.CancelFunc) *writer {
	return &writer{request: request, served: served, cancel: cancel, reply: make(chan reply, 1), header: http.Header{}}
}

func (w *writer) Header() http.Header { return w.header }

func (w *writer) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
	}
}

func (w *writer) Write(data []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	w.WriteHeader(http.StatusOK)
	return w.pending.Write(data)
}

func (w *writer) Flush() {
	if w.stream == nil {
		if w.request.Method != http.MethodGet && w.request.Method != "" {
			return
		}
		reader, stream := io.Pipe()
		w.stream = stream
		context.AfterFunc(w.served, func() { stream.CloseWithError(w.request.Context().Err()) })
		w.reply <- reply{response: w.response(streamBody{reader, w.cancel}, -1)} //nolint:bodyclose // The client closes it.
	}
	if w.pending.Len() > 0 && w.err == nil {
		_, w.err = w.pending.WriteTo(w.stream)
	}
}

// CloseNotify never fires. Upstream's wrappers pass Flush on only from a
// writer that has this method too; its handlers watch the context.
func (*writer) CloseNotify() <-chan bool { return nil }

func (w *writer) finish() {
	switch {
	case w.stream != nil:
		w.Flush()
		w.stream.CloseWithError(w.request.Context().Err())
	case w.request.Context().Err() != nil:
		w.abort(w.request.Context().Err())
	case w.served.Err() != nil:
		w.abort(ErrClosed)
	default:
		if _, set := w.header["Content-Type"]; !set && w.pending.Len() > 0 {
			w.header.Set("Content-Type", http.DetectContentType(w.pending.Bytes()))
		}
		length := int64(w.pending.Len())
		if w.request.Method == http.MethodHead {
			w.pending.Reset()
		}
		w.reply <- reply{response: w.response(io.NopCloser(&w.pending), length)} //nolint:bodyclose // The client closes it.
	}
}

func (w *writer) abort(err error) {
	if w.stream != nil {
		w.stream.CloseWithError(err)
	} else {
		w.reply <- reply{err: err}
	}
}

func (w *writer) response(body io.ReadCloser, length int64) *http.Response {
	w.WriteHeader(http.StatusOK)
	header := w.header.Clone()
	header.Del("Transfer-Encoding")
	return &http.Response{
		StatusCode: w.status, Status: fmt.Sprintf("%d %s", w.status, http.StatusText(w.status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: body, ContentLength: length, Request: w.request,
	}
}

type streamBody struct {
	*io.PipeReader
	cancel context.CancelFunc
}

// Close makes a read in progress end with io.EOF, which client-go's watches
// take for a clean end and do not log.
func (b streamBody) Close() error {
	b.cancel()
	return nil
}
