package registry

import (
	"net/http"
	"net/url"
	"time"

	"k8s.io/apiserver/pkg/util/proxy"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/webhook"
)

// A WebhookRoute is how one cluster reaches its admission and conversion webhooks.
type WebhookRoute struct {
	Network   *webhook.Network
	Informers func() Informers
}

// Wrap is upstream's hook for the clients of webhooks.
func (r *WebhookRoute) Wrap(webhookutil.AuthenticationInfoResolver) webhookutil.AuthenticationInfoResolver {
	return r
}

// ClientConfigFor gives a client that dials only the cluster's network, and heeds no proxy in the environment.
func (r *WebhookRoute) ClientConfigFor(string) (*rest.Config, error) {
	return &rest.Config{
		UserAgent: "kube-apiserver-admission", Timeout: 30 * time.Second,
		Dial: r.Network.Dial, Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
	}, nil
}

// ClientConfigForService is the same for a webhook behind a Service.
func (r *WebhookRoute) ClientConfigForService(string, string, int) (*rest.Config, error) {
	return r.ClientConfigFor("")
}

// ResolveEndpoint finds a Service as kube-apiserver does. Only an ExternalName can lead to a loopback address.
func (r *WebhookRoute) ResolveEndpoint(namespace, name string, port int32) (*url.URL, error) {
	if !r.Network.Allowed().Loopback {
		return webhookutil.NewDefaultServiceResolver().ResolveEndpoint(namespace, name, port) // The network says why not.
	}
	return proxy.ResolveCluster(r.Informers().Core().V1().Services().Lister(), namespace, name, port)
}
