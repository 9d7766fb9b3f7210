// Package serve offers a cluster to other processes: kubectl, Helm, or any
// client that reads a kubeconfig.
//
// The server listens on 127.0.0.1 only, speaks TLS with a certificate of its
// own, and admits only the bearer of a token that was made for it.
package serve

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/certificate"
	"github.com/applysim/applysim/sim/internal/proxy"
)

// A Server forwards requests from a loopback port to a cluster.
type Server struct {
	url         string
	token       string
	certificate []byte
	kubeconfig  []byte

	http   *http.Server
	proxy  http.Handler
	end    context.CancelFunc
	served chan error

	mu       sync.Mutex
	closed   bool
	requests sync.WaitGroup
	closing  sync.Once
	closeErr error
}

// Start serves the cluster that config reaches. Every request goes through
// config's own transport, wrappers included, with config's credentials.
// The caller must call Close.
func Start(config *rest.Config) (*Server, error) {
	if config == nil {
		return nil, errors.New("serve: no configuration was given")
	}
	forward, err := proxy.To(config)
	if err != nil {
		return nil, fmt.Errorf("serve: %w", err)
	}
	pair, certificatePEM, err := certificate.SelfSigned("localhost")
	if err != nil {
		return nil, fmt.Errorf("serve: make a certificate: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("serve: %w", err)
	}
	s := &Server{
		url:         "https://" + listener.Addr().String(),
		token:       tokenPrefix + rand.Text(),
		certificate: certificatePEM,
		proxy:       forward,
		served:      make(chan error, 1),
	}
	if s.kubeconfig, err = s.KubeconfigIn(""); err != nil {
		return nil, errors.Join(fmt.Errorf("serve: %w", err), listener.Close())
	}
	life, end := context.WithCancel(context.Background())
	s.end = end
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		BaseContext:       func(net.Listener) context.Context { return life },
		ReadHeaderTimeout: time.Minute,
		// A client that hangs up is no news.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { s.served <- s.http.ServeTLS(listener, "", "") }()
	return s, nil
}

// Config returns a configuration that reaches the cluster through the server,
// with no client-side rate limit.
func (s *Server) Config() *rest.Config {
	return &rest.Config{
		Host:            s.url,
		BearerToken:     s.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: append([]byte(nil), s.certificate...)},
		QPS:             -1,
	}
}

// Close stops listening and ends every request and watch. Once it has
// returned, nothing more is sent to the cluster, which stays open.
func (s *Server) Close() error {
	s.closing.Do(func() {
		s.mu.Lock()
		s.closed = true
		s.mu.Unlock()
		s.closeErr = s.http.Close()
		s.end()
		if err := <-s.served; !errors.Is(err, http.ErrServerClosed) {
			s.closeErr = errors.Join(s.closeErr, err)
		}
		s.requests.Wait()
	})
	return s.closeErr
}

func (s *Server) handle(w http.ResponseWriter, request *http.Request) {
	if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		proxy.WriteStatus(w, apierrors.NewUnauthorized("Unauthorized").Status())
		return
	}
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		panic(http.ErrAbortHandler)
	}
	s.requests.Add(1)
	s.mu.Unlock()
	defer s.requests.Done()
	// The token is ours, and would displace the cluster's own credentials.
	request.Header.Del("Authorization")
	s.proxy.ServeHTTP(w, request)
}
