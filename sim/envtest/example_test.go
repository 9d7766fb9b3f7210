package envtest_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/discovery"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

func Example() {
	servers, err := envtest.New(envtest.Options{})
	if err != nil {
		log.Fatal(err) // says how to get the binaries
	}
	defer servers.Close()

	cluster, err := servers.Start(context.Background(), backend.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	fmt.Println(discovery.NewDiscoveryClientForConfigOrDie(cluster.Config()).ServerVersion())
}

func ExampleMissingError() {
	fmt.Println(&envtest.MissingError{Name: "helm", Directory: "cache"})
	// Output: helm is not in cache: run "applysim setup --helm" to build it
}
