package serve_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/applysim/applysim/sim/serve"
)

func Example() {
	// Any configuration will do; the usual one comes from sim.Start.
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"gitVersion": "v1.2.3"}`)
	}))
	defer cluster.Close()

	server, err := serve.Start(&rest.Config{Host: cluster.URL})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	// Another process would read this from the file that WriteKubeconfig writes.
	config, err := clientcmd.RESTConfigFromKubeConfig(server.Kubeconfig())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion())
	// Output: v1.2.3 <nil>
}
