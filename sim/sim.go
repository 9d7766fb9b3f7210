// Package sim gives a test a Kubernetes cluster of its own, at once:
//
//	config := sim.Start(t, sim.WithCRDs("config/crd/bases"))
//
// The cluster runs Kubernetes' own API code in memory, so it defaults,
// validates and tracks field owners as a real one does. Unlike envtest it also
// rolls out workloads, collects garbage and finishes deleting namespaces.
//
// Clusters share nothing, so tests can run in parallel. The configuration
// works inside this process; package serve offers it to others.
package sim

import (
	"context"

	"k8s.io/client-go/rest"
)

// T is the part of testing.TB, and of Ginkgo's GinkgoT(), that Start uses.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Start returns an administrator's configuration for a fresh cluster, which is
// closed when the test ends. It fails the test if the cluster cannot start.
func Start(t T, options ...Option) *rest.Config {
	t.Helper()
	return StartCluster(t, options...).Config()
}

// StartCluster is Start for a test that also steers the clock or the pods.
func StartCluster(t T, options ...Option) *Cluster {
	t.Helper()
	cluster, err := New(context.Background(), options...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Errorf("%v", err)
		}
	})
	return cluster
}
