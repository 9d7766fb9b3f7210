// Package backend is the contract between a source of Kubernetes clusters and
// the code that uses them. The memory and envtest packages implement it.
package backend

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

// KubernetesVersion is the release that the memory backend links, and the default of both backends.
const KubernetesVersion = "v1.37.2"

// A Backend hands out clean clusters. It is safe for concurrent use, and
// clusters that are open at the same time share nothing.
type Backend interface {
	// Name is "memory" or "envtest".
	Name() string
	// Start returns a cluster that holds only what a new API server holds.
	Start(ctx context.Context, options Options) (Cluster, error)
	// Close ends every process and removes every file that the backend made.
	Close() error
}

// Options configure one cluster.
type Options struct {
	// Clock stamps objects on a backend that can be told the time. Nil means
	// the wall clock, which is also all that envtest knows.
	Clock    clock.PassiveClock
	Server   Server
	Webhooks Webhooks
}

// Webhooks says where a cluster's server may call admission and conversion webhooks. With the zero
// value it calls none, and warns of each admission webhook that a write matches. Otherwise it tries
// them all, and a call to anywhere else fails, which the webhook's failure policy then decides on.
type Webhooks struct {
	// Loopback allows loopback addresses. It is for a cluster that the user's own code drives.
	Loopback bool
	// Handler answers, in this process, the webhooks whose clientConfig comes from sim.WebhookClientConfig.
	Handler http.Handler
}

// Called reports whether the server tries to call webhooks.
func (w Webhooks) Called() bool { return w.Loopback || w.Handler != nil }

// A Cluster is an API server with no controllers.
type Cluster interface {
	// Config returns a new administrator's configuration, with no client-side
	// rate limit. The caller may change it.
	Config() *rest.Config
	// Close ends the cluster's watches and gives it back to its backend.
	Close() error
}
