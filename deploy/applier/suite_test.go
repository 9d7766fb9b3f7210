package applier_test

import (
	"context"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
)

func TestApplier(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "applier")
}

var (
	clusters backend.Backend
	// ctx, config, admin, wire and clock are new for each spec.
	ctx context.Context
	// config and admin go straight to the server, and appliers go through the wire.
	config *rest.Config
	admin  client.Client
	wire   *tap
	clock  *jumpingClock
)

// The specs run in memory, or on a real server with APPLYSIM_BACKEND=envtest.
var _ = BeforeSuite(func() {
	clusters = memory.New()
	if os.Getenv("APPLYSIM_BACKEND") == "envtest" {
		var err error
		clusters, err = envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
	}
	DeferCleanup(clusters.Close)
})

var _ = BeforeEach(func() {
	var cancel context.CancelFunc
	ctx, cancel = context.WithCancel(context.Background())
	DeferCleanup(cancel)
	cluster, err := clusters.Start(ctx, backend.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Close)

	config, wire, clock = cluster.Config(), &tap{}, newJumpingClock()
	quiet := rest.CopyConfig(config)
	quiet.WarningHandler = rest.NoWarnings{}
	admin, err = client.New(quiet, client.Options{Log: GinkgoLogr})
	Expect(err).NotTo(HaveOccurred())
})
