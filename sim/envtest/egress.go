package envtest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/applysim/applysim/sim/internal/webhook"
)

// egressConfiguration sends calls to a webhook's URL through a socket of ours, and every other connection that
// the API server makes on behalf of an object (Services, APIServices, kubelets, proxies) to one that does not exist.
const egressConfiguration = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
- name: controlplane
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

const nowhere = "/dev/null/applysim-dials-nothing"

// An egress connects a server to the network of the cluster that it serves at the moment.
type egress struct {
	file     string
	listener net.Listener // nil for a server that calls no webhook
	network  atomic.Pointer[webhook.Network]
}

func (e *egress) open(directory string, callsWebhooks bool) (err error) {
	socket := nowhere
	if callsWebhooks {
		socket = filepath.Join(directory, "out")
		if e.listener, err = net.Listen("unix", socket); err != nil {
			return err
		}
		go e.accept()
	}
	e.file = filepath.Join(directory, "egress.yaml")
	return os.WriteFile(e.file, fmt.Appendf(nil, egressConfiguration, nowhere, socket), 0o600)
}

func (e *egress) close() {
	if e.listener != nil {
		_ = e.listener.Close() // Its folder is removed next.
	}
}

func (e *egress) accept() {
	for {
		connection, err := e.listener.Accept()
		if err != nil {
			return
		}
		go e.tunnel(connection)
	}
}

// tunnel answers one CONNECT. The server repeats the status line of a refusal to its client.
func (e *egress) tunnel(server net.Conn) {
	defer server.Close()
	request, err := http.ReadRequest(bufio.NewReader(server))
	network := e.network.Load()
	if err != nil || network == nil {
		return
	}
	hook, err := network.Dial(context.Background(), "tcp", request.Host)
	if err != nil {
		fmt.Fprintf(server, "HTTP/1.1 %d %v\r\n\r\n", http.StatusBadGateway, err)
		return
	}
	defer hook.Close()
	fmt.Fprint(server, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer hook.Close()
		_, _ = io.Copy(hook, server) // Either side sees a failure as the other hanging up.
	}()
	_, _ = io.Copy(server, hook)
}
