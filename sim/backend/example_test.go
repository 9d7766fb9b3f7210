package backend_test

import (
	"context"
	"fmt"

	"k8s.io/client-go/discovery"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

// serverVersion works on any backend.
func serverVersion(ctx context.Context, clusters backend.Backend) (string, error) {
	cluster, err := clusters.Start(ctx, backend.Options{})
	if err != nil {
		return "", err
	}
	defer cluster.Close()
	version, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config()).ServerVersion()
	if err != nil {
		return "", err
	}
	return version.GitVersion, nil
}

func Example() {
	clusters := memory.New()
	defer clusters.Close()

	version, err := serverVersion(context.Background(), clusters)
	fmt.Println(clusters.Name(), version == backend.KubernetesVersion, err)
	// Output: memory true <nil>
}
