package server

import (
	"bytes"
	"net/http"
	"sync"

	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

// An unchanging handler serves a document that is the same in every cluster,
// and has it encoded only once in each format.
type unchanging struct {
	encode  http.Handler
	replies sync.Map // runtime.Identifier to *reply
}

func (u *unchanging) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, format, err := negotiation.NegotiateOutputMediaType(r, legacyscheme.Codecs, negotiation.DefaultEndpointRestrictions)
	if err != nil {
		u.encode.ServeHTTP(w, r)
		return
	}
	kept, known := u.replies.Load(format.Serializer.Identifier())
	if !known {
		first := &reply{header: http.Header{}}
		u.encode.ServeHTTP(first, r)
		kept, _ = u.replies.LoadOrStore(format.Serializer.Identifier(), first)
	}
	kept.(*reply).writeTo(w)
}

type reply struct {
	header http.Header
	status int
	bytes.Buffer
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) { r.status = status }

func (r *reply) writeTo(w http.ResponseWriter) {
	for name, values := range r.header.Clone() {
		w.Header()[name] = values
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.Bytes()) // Only the client, which has gone, could be told.
}
