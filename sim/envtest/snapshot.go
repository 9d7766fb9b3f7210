package envtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"
)

const registry = "/registry/"

// A snapshot is all that a server holds.
type snapshot struct {
	// stored maps etcd's keys, less the registry prefix, to their values.
	stored map[string]string
	// groups is discovery, which the server keeps in memory.
	groups string
}

// heartbeats are keys that the server keeps renewing by itself.
var heartbeats = []string{"masterleases/", "peerserverleases/", "leases/kube-system/apiserver-"}

// bootstrapKeys are written in the background by a server that is already healthy.
var bootstrapKeys = []string{
	"namespaces/default", "namespaces/kube-system", "namespaces/kube-public", "namespaces/kube-node-lease",
	"services/specs/default/kubernetes", "configmaps/kube-system/extension-apiserver-authentication",
}

// awaitBootstrap returns the server's state once it has stopped filling itself.
func (s *server) awaitBootstrap(ctx context.Context) (snapshot, error) {
	var previous snapshot
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		stored, err := s.readStore(ctx)
		if err != nil {
			return false, err
		}
		groups, err := s.readGroups(ctx)
		quiet := maps.Equal(stored, previous.stored) && groups == previous.groups
		previous = snapshot{stored: stored, groups: groups}
		missing := slices.ContainsFunc(bootstrapKeys, func(key string) bool { return stored[key] == "" })
		return quiet && !missing, err
	})
	if err != nil {
		return snapshot{}, fmt.Errorf("wait for the server's own objects: %w", err)
	}
	return previous, nil
}

func (s *server) readStore(ctx context.Context) (map[string]string, error) {
	reply, err := s.etcd.Get(ctx, registry, clientv3.WithPrefix())
	if err != nil {
		return nil, fmt.Errorf("read etcd: %w", err)
	}
	stored := make(map[string]string, len(reply.Kvs))
	for _, pair := range reply.Kvs {
		if key := strings.TrimPrefix(string(pair.Key), registry); !hasAnyPrefix(key, heartbeats) {
			stored[key] = string(pair.Value)
		}
	}
	return stored, nil
}

// readGroups reads both forms of discovery, which the server keeps up to date apart.
func (s *server) readGroups(ctx context.Context) (string, error) {
	var groups []byte
	for _, form := range []string{"application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList", "application/json"} {
		body, err := s.api.Discovery().RESTClient().Get().AbsPath("/apis").SetHeader("Accept", form).DoRaw(ctx)
		if err != nil {
			return "", fmt.Errorf("read discovery: %w", err)
		}
		groups = append(groups, body...)
	}
	return string(groups), nil
}

// changedKeys returns, sorted, the keys that were added, altered or removed.
func changedKeys(before, after map[string]string) []string {
	var keys []string
	for key, value := range after {
		if old, held := before[key]; !held || old != value {
			keys = append(keys, key)
		}
	}
	for key := range before {
		if _, held := after[key]; !held {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func hasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
