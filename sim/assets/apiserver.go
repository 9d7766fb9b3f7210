package assets

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/proxy"
	"github.com/applysim/applysim/sim/memory"
)

// realPace is for suites that race their own controller, and win or lose by the server's timing.
// A real write was measured to take up to Commit longer than ours, and Progress is upstream's constant.
var realPace = memory.Pace{Commit: 4 * time.Millisecond, Progress: 100 * time.Millisecond}

// APIServer serves a memory cluster as kube-apiserver would with these arguments, until ctx ends.
// It is for a process of its own, and leaves the cluster to end with that.
func APIServer(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	where, err := parseServing(args)
	if err != nil {
		return err
	}
	options, err := installed()
	if err != nil {
		return err
	}
	release, err := backend.Settle(options.Kubernetes)
	if err != nil {
		return err
	}
	if where.version {
		_, err := fmt.Fprintln(stdout, "Kubernetes", release.GitVersion())
		return err
	}
	pair, err := tls.LoadX509KeyPair(where.keyPair())
	if err != nil {
		return fmt.Errorf("reading the serving certificate: %w", err)
	}
	// A health check that comes before the cluster is there waits for it, and not for its own next turn.
	listener, err := net.Listen("tcp", where.hostPort())
	if err != nil {
		return err
	}
	defer listener.Close()
	handler, err := start(ctx, args, options)
	if err != nil {
		refusal := fmt.Errorf("applysim's kube-apiserver cannot start as asked: %w", err)
		fmt.Fprintln(stderr, refusal)
		if handler, err = refusing(ctx, refusal); err != nil {
			return err
		}
	}
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // A client that hangs up is no news.
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func start(ctx context.Context, args []string, options Options) (http.Handler, error) {
	asked, err := parseSettings(args)
	if err != nil {
		return nil, err
	}
	authentication, err := asked.authentication.read(asked.server)
	if err != nil {
		return nil, err
	}
	if err := claimEtcd(ctx, asked.etcdServers); err != nil {
		return nil, err
	}
	remote := memory.Remote{Authentication: authentication, Pace: realPace}
	cluster, err := sim.New(ctx, sim.WithBackend(memory.NewWith(remote)), sim.WithServer(asked.server), sim.WithControllers(options.Controllers))
	if err != nil {
		return nil, err
	}
	forward, err := proxy.To(cluster.Config())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		forward.ServeHTTP(w, r.WithContext(memory.Over(r.Context(), *r.TLS)))
	}), err
}

// startUp matches what envtest reads before any request whose error it shows: health, discovery and the default namespace.
var startUp = regexp.MustCompile(`^/(healthz|version|api|api/v1|apis(/[^/]+){0,2}|api/v1/namespaces/default)$`)

// refusing answers all else with the reason. envtest hides what a server prints as it exits, and reports a timeout.
func refusing(ctx context.Context, reason error) (http.Handler, error) {
	empty, err := sim.New(ctx, sim.WithControllers(false))
	if err != nil {
		return nil, err
	}
	forward, err := proxy.To(empty.Config())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && startUp.MatchString(r.URL.Path) {
			forward.ServeHTTP(w, r)
			return
		}
		proxy.WriteStatus(w, metav1.Status{Status: metav1.StatusFailure, Code: http.StatusNotImplemented, Reason: "NotModelled", Message: reason.Error()})
	}), err
}
