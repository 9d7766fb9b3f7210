// Package etcd is the whole program when that has etcd's name. It takes over as it is
// initialised, which is before Kubernetes' packages are, since it needs none of them.
package etcd

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/applysim/applysim/cmd/applysim/internal/standin"
)

func init() {
	if standin.IsEtcd() {
		fmt.Fprintln(os.Stderr, "applysim's etcd:", serve(os.Args[1:]))
		os.Exit(2)
	}
}

// knownFlags are honoured, or could change nothing that an API server's client sees.
var knownFlags = []string{
	"listen-client-urls", "data-dir",
	"advertise-client-urls", "listen-peer-urls", "initial-advertise-peer-urls", "initial-cluster", "initial-cluster-token", "name",
	"log-level", "log-outputs", "logger", "unsafe-no-fsync", "quota-backend-bytes", "snapshot-count", "heartbeat-interval", "election-timeout",
}

// An etcd stores nothing: the objects are in kube-apiserver's memory. It is there to be healthy.
type etcd struct {
	flags   map[string]string
	claimed atomic.Bool
}

// serve returns only with an error. SIGTERM ends the process.
func serve(args []string) error {
	e := &etcd{flags: parseFlags(args)}
	first, _, _ := strings.Cut(cmp.Or(e.flags["listen-client-urls"], "http://127.0.0.1:2379"), ",")
	address, err := url.Parse(first)
	if err != nil || address.Scheme != "http" || address.Port() == "" {
		return fmt.Errorf("--listen-client-urls: %q is not an address such as http://127.0.0.1:2379", first)
	}
	return (&http.Server{Addr: address.Host, Handler: e, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

// parseFlags reads "--name=value" and "--name value". Package flag would stop at the first that it does not know.
func parseFlags(args []string) map[string]string {
	flags, last := map[string]string{}, ""
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			name, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flags[name], last = value, name
		} else if arg != "" {
			flags[last] = arg
		}
	}
	return flags
}

func (e *etcd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method + " " + r.URL.Path {
	case "GET /health":
		fmt.Fprint(w, `{"health":"true","reason":""}`)
	case "POST /applysim/claim":
		if err := e.claim(); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	default:
		http.Error(w, "etcd's protocols are not modelled by applysim", http.StatusNotImplemented)
	}
}

// claim is asked by each kube-apiserver as it starts, which shows a refusal to its clients.
func (e *etcd) claim() error {
	for flag := range e.flags {
		if !slices.Contains(knownFlags, flag) {
			return fmt.Errorf("etcd's flag --%s is not modelled", flag)
		}
	}
	folder := e.flags["data-dir"]
	held, _ := os.ReadDir(folder) // One that is not there holds nothing.
	if e.claimed.Swap(true) || len(held) > 0 {
		return errors.New("a second server on the same etcd data is not modelled: objects are kept in kube-apiserver's memory, and end with it")
	}
	if folder == "" {
		return nil
	}
	return cmp.Or(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "used-by-applysim"), nil, 0o600))
}
