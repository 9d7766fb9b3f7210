package sim

import (
	"net/http"
	"time"

	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/backend"
)

// An Option changes the cluster that Start, StartCluster or New makes.
type Option func(*settings)

type settings struct {
	crdPaths     []string
	webhookPaths []string
	webhooks     http.Handler
	controllers  bool
	clock        Clock
	backend      backend.Backend
	server       backend.Server
	kubernetes   string
}

// WithCRDs installs the CustomResourceDefinitions in the given files and
// folders, as envtest's CRDDirectoryPaths does: subfolders and other kinds of
// object are passed over. A path that is missing or holds no CRD is an error.
func WithCRDs(paths ...string) Option {
	return func(s *settings) { s.crdPaths = append(s.crdPaths, paths...) }
}

// WithWebhooks has handler answer webhooks in this process, with no port or
// certificate to arrange. It installs the webhook configurations in the given
// files and folders, as envtest's WebhookInstallOptions does. Their calls, and
// those of the conversion webhooks of WithCRDs, go to the same paths of handler.
func WithWebhooks(handler http.Handler, paths ...string) Option {
	return func(s *settings) { s.webhooks, s.webhookPaths = handler, append(s.webhookPaths, paths...) }
}

// WithControllers(false) leaves the API server alone, as envtest does, for a
// test that writes the status of pods and workloads itself.
func WithControllers(on bool) Option {
	return func(s *settings) { s.controllers = on }
}

// A Clock is a virtual clock, such as the FakeClock of k8s.io/utils/clock/testing.
type Clock interface {
	clock.PassiveClock
	SetTime(time.Time)
}

// WithClock runs the cluster on virtual time, which Cluster.Advance moves.
// The controllers obey it on either backend; only the memory backend also
// stamps objects with it. The default is real time.
func WithClock(virtual Clock) Option {
	return func(s *settings) { s.clock = virtual }
}

// WithBackend takes the cluster from b, such as the real kube-apiserver of
// package envtest. Tests may share b, and the caller closes it. The default is
// the memory backend.
func WithBackend(b backend.Backend) Option {
	return func(s *settings) { s.backend = b }
}

// WithKubernetes has the cluster answer as a version from "1.34" to "1.37" does. Feature gates are
// process-wide, so it must come with the first cluster of the process, and all later ones answer so too.
// The default is $APPLYSIM_KUBERNETES, or else the latest.
func WithKubernetes(version string) Option {
	return func(s *settings) { s.kubernetes = version }
}

// WithServer gives the API server the settings that its flags would. With
// ServiceAccount admission on, the controllers give each namespace its default
// account. The default is envtest's settings.
func WithServer(server backend.Server) Option {
	return func(s *settings) { s.server = server }
}
