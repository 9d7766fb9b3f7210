package serve

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func newProxy(target *url.URL, upstream http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport: upstream,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.RequestURI = ""
			// The token is ours, and would displace the cluster's own credentials.
			r.Out.Header.Del("Authorization")
			// Wrappers of the transport expect replies that they can read.
			r.Out.Header.Del("Accept-Encoding")
		},
		// Each watch event leaves as it arrives.
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeStatus(w, metav1.Status{
				Status:  metav1.StatusFailure,
				Code:    http.StatusBadGateway,
				Message: "no reply from the cluster: " + err.Error(),
			})
		},
	}
}

func writeStatus(w http.ResponseWriter, status metav1.Status) {
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // fails only if the client has gone
}
