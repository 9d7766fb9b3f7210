package envtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/scratch"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
	// startAttempts allows for another process taking a port that was free.
	startAttempts = 3
)

// A server is one kube-apiserver with its etcd.
//
// It drives envtest's ControlPlane rather than its Environment, which obeys
// USE_EXISTING_CLUSTER and writes to the user's controller-runtime logger.
type server struct {
	settings      backend.Server
	callsWebhooks bool
	egress        egress
	folder        *scratch.Folder
	plane         *envtest.ControlPlane
	config        *rest.Config
	http          *http.Client
	api           kubernetes.Interface
	etcd          *clientv3.Client
	pristine      snapshot
	// version is the one that the server gives.
	version string
	// tainted is set once the server holds state that a wipe cannot reach.
	tainted atomic.Bool
	// hasWebhooks is set once the present cluster may hold a webhook configuration.
	hasWebhooks atomic.Bool
}

func startServer(ctx context.Context, options Options, wanted backend.Options) (*server, error) {
	var err error
	for range startAttempts {
		if ctx.Err() != nil {
			break
		}
		s := &server{settings: wanted.Server, callsWebhooks: wanted.Webhooks.Called()}
		if err = s.start(ctx, options); err == nil {
			return s, nil
		}
		if stopErr := s.stop(); stopErr != nil {
			return nil, errors.Join(err, stopErr)
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return nil, fmt.Errorf("start envtest: %w", err)
}

func (s *server) start(ctx context.Context, options Options) (err error) {
	if s.folder, err = scratch.NewFolder("envtest"); err != nil {
		return err
	}
	for _, program := range []*string{&options.Etcd, &options.APIServer} {
		if *program, err = s.folder.Tethered(*program); err != nil {
			return err
		}
	}
	if err := s.egress.open(s.folder.Path, s.callsWebhooks); err != nil {
		return err
	}
	etcdLog, apiLog := &processLog{}, &processLog{}
	defer context.AfterFunc(ctx, apiLog.hangUp)()
	// envtest kills a process that outlasts its StopTimeout. Nothing here is
	// worth a graceful stop, which takes seconds.
	const killAfter = time.Millisecond
	s.plane = &envtest.ControlPlane{
		Etcd: &envtest.Etcd{
			Path: options.Etcd, DataDir: filepath.Join(s.folder.Path, "etcd"),
			StartTimeout: startTimeout, StopTimeout: killAfter, Out: etcdLog, Err: etcdLog,
		},
		APIServer: &envtest.APIServer{
			Path: options.APIServer, CertDir: s.folder.Path,
			StartTimeout: startTimeout, StopTimeout: killAfter, Out: apiLog, Err: apiLog,
		},
	}
	s.configure()
	if err := s.plane.Start(); err != nil {
		return fmt.Errorf("%w%s", err, cmp.Or(apiLog.tail(apiServerName), etcdLog.tail(etcdName)))
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	s.pristine, err = s.awaitBootstrap(ctx)
	return err
}

func (s *server) configure() {
	settings := s.settings
	if !s.callsWebhooks {
		hooks := []string{backend.MutatingWebhooks, backend.ValidatingWebhooks}
		settings.DisableAdmissionPlugins = slices.Concat(settings.DisableAdmissionPlugins, hooks)
		settings.EnableAdmissionPlugins = slices.DeleteFunc(slices.Clone(settings.EnableAdmissionPlugins), func(name string) bool { return slices.Contains(hooks, name) })
	}
	flags := s.plane.APIServer.Configure().Disable("disable-admission-plugins")
	for name, value := range settings.Flags() {
		flags.Set(name, value)
	}
	// The server wants its own address in the family of the first range. It listens on IPv4 all the same.
	advertised := "127.0.0.1"
	if s.settings.Ranges()[0].Addr().Is6() {
		advertised = "::1"
	}
	flags.
		Set("bind-address", "127.0.0.1").
		Set("advertise-address", advertised).
		// Endpoints may not hold a loopback address.
		Set("endpoint-reconciler-type", "none").
		Set("egress-selector-config-file", s.egress.file)
}

func (s *server) connect(ctx context.Context) error {
	admin, err := s.plane.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
	if err != nil {
		return err
	}
	s.config = admin.Config()
	if s.http, err = rest.HTTPClientFor(s.config); err != nil {
		return err
	}
	if s.api, err = kubernetes.NewForConfigAndClient(s.config, s.http); err != nil {
		return err
	}
	if s.version, err = backend.VersionOf(ctx, s.config); err != nil {
		return err
	}
	s.etcd, err = clientv3.New(clientv3.Config{Endpoints: []string{s.plane.Etcd.URL.String()}, Logger: zap.NewNop()})
	return err
}

// is holds for any server if no release was asked for.
func (s *server) is(asked backend.Release) bool {
	return asked == 0 || backend.ReleaseOf(s.version) == asked
}

func (s *server) stop() error {
	if s.etcd != nil {
		_ = s.etcd.Close() // reports only that its own context ended
	}
	s.egress.close()
	var stopErr error
	if s.plane != nil {
		// Stop reports a kill as an error, and succeeds once both processes are gone.
		_ = wait.PollUntilContextTimeout(context.Background(), 5*time.Millisecond, stopTimeout, true,
			func(context.Context) (bool, error) {
				stopErr = s.plane.Stop()
				return stopErr == nil, nil
			})
	}
	if err := errors.Join(stopErr, s.folder.Remove()); err != nil {
		return fmt.Errorf("stop envtest: %w", err)
	}
	return nil
}

// A processLog keeps the end of a process's output, for errors.
type processLog struct {
	mu     sync.Mutex
	last   []byte
	hungUp bool
}

const processLogBytes = 2048

func (l *processLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hungUp {
		return 0, os.ErrClosed
	}
	l.last = append(l.last, p...)
	l.last = l.last[max(0, len(l.last)-processLogBytes):]
	return len(p), nil
}

// hangUp cuts a start short, which envtest has no call for: the failed Write
// closes the pipe, and the process dies of SIGPIPE on its next line of log.
func (l *processLog) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hungUp = true
}

func (l *processLog) tail(name string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := strings.TrimSpace(string(l.last))
	if text == "" {
		return ""
	}
	return "; the output of " + name + " ended:\n" + text
}
