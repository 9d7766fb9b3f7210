package webhook

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/test/bufconn"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/certificate"
)

// handlerHost is the name of a cluster's in-process handler. No resolver has such a name, and none is asked.
const handlerHost = "webhook.applysim.invalid"

var handlerCertificate = sync.OnceValues(func() (tls.Certificate, []byte) {
	pair, authority, err := certificate.SelfSigned(handlerHost)
	utilruntime.Must(err) // Only the system's source of randomness can fail.
	return pair, authority
})

// ClientConfig leads a server to a path of its cluster's in-process handler.
func ClientConfig(path string) admissionv1.WebhookClientConfig {
	_, authority := handlerCertificate()
	address := url.URL{Scheme: "https", Host: handlerHost, Path: path}
	return admissionv1.WebhookClientConfig{URL: new(address.String()), CABundle: append([]byte(nil), authority...)}
}

// A Network is all that one cluster's server can connect to.
type Network struct {
	allowed backend.Webhooks
	life    context.Context
	end     context.CancelFunc
	// inside is nil if there is no handler.
	inside *bufconn.Listener
}

// NewNetwork serves the handler, if there is one, with no socket. The caller must call Close.
func NewNetwork(allowed backend.Webhooks) *Network {
	n := &Network{allowed: allowed}
	n.life, n.end = context.WithCancel(context.Background())
	if allowed.Handler != nil {
		pair, _ := handlerCertificate()
		server := &http.Server{
			Handler: allowed.Handler, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
			ReadHeaderTimeout: time.Minute,
			// The API server reports a failed call to its client.
			ErrorLog: log.New(io.Discard, "", 0),
		}
		// The server ends each request with a deadline in the past, which bufconn may apply late, to the next request.
		server.SetKeepAlivesEnabled(false)
		n.inside = bufconn.Listen(64 << 10)
		go func() { _ = server.ServeTLS(n.inside, "", "") }() // It ends with the network.
		context.AfterFunc(n.life, func() { _ = server.Close() })
	}
	return n
}

// Allowed is what the network was made with.
func (n *Network) Allowed() backend.Webhooks { return n.allowed }

// Close ends every connection, and with it every call.
func (n *Network) Close() { n.end() }

// Dial connects to the handler or, where that is allowed, to a loopback address. It looks up no name but localhost.
func (n *Network) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return nil, err
	case n.life.Err() != nil:
		return nil, net.ErrClosed
	case host == handlerHost && n.inside != nil:
		return n.inside.DialContext(ctx)
	case !n.allowed.Loopback:
		return nil, fmt.Errorf("the webhook at %s is not modelled by applysim, which dials no address that a file names", address)
	}
	err = fmt.Errorf("applysim calls webhooks only at loopback addresses and in-process handlers, and %s is neither", address)
	for i, ip := range loopbackOf(host) {
		connection, dialErr := (&net.Dialer{}).DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), port))
		if dialErr == nil {
			return &boundConn{connection, context.AfterFunc(n.life, func() { _ = connection.Close() })}, nil
		}
		if i == 0 {
			err = dialErr
		}
	}
	return nil, err
}

// loopbackOf lists the loopback addresses that a host stands for. Dialling the unspecified address means this machine.
func loopbackOf(host string) []netip.Addr {
	switch ip, _ := netip.ParseAddr(host); {
	case strings.EqualFold(host, "localhost") || ip.IsUnspecified():
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	case ip.IsLoopback():
		return []netip.Addr{ip}
	}
	return nil
}

// A boundConn ends with its network, if not before.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}
