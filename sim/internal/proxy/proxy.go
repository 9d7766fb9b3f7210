// Package proxy passes the requests of other processes on to a cluster.
package proxy

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// To sends each request through config's own transport, wrappers included.
func To(config *rest.Config) (http.Handler, error) {
	target, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	upstream, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Transport: upstream,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.RequestURI = ""
			// Wrappers of the transport expect replies that they can read.
			r.Out.Header.Del("Accept-Encoding")
		},
		// Each watch event leaves as it arrives.
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			WriteStatus(w, metav1.Status{
				Status:  metav1.StatusFailure,
				Code:    http.StatusBadGateway,
				Message: "no reply from the cluster: " + err.Error(),
			})
		},
	}, nil
}

// WriteStatus answers as an API server does.
func WriteStatus(w http.ResponseWriter, status metav1.Status) {
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // fails only if the client has gone
}
