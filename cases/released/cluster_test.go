package released_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/serve"
)

func servesWidgets(g Gomega, config *rest.Config) {
	g.Expect(discovery.NewDiscoveryClientForConfigOrDie(config).ServerResourcesForGroupVersion("example.com/v1")).
		To(HaveField("APIResources", ContainElement(HaveField("Kind", "Widget"))))
}

func TestStart(t *testing.T) {
	servesWidgets(NewWithT(t), sim.Start(t, sim.WithCRDs("testdata/crds")))
}

func TestRealServer(t *testing.T) {
	envtest.Require(t)
	g := NewWithT(t)
	servers, err := envtest.New(envtest.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(servers.Close()).To(Succeed()) })
	config := sim.Start(t, sim.WithBackend(servers))
	g.Expect(kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Get(t.Context(), "default", metav1.GetOptions{})).NotTo(BeNil())
}

var webRef = controllers.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"}

var _ = Describe("cluster.md", func() {
	It("replaces envtest, and serves other processes", func(ctx SpecContext) {
		cluster := must(sim.New(ctx, sim.WithCRDs("testdata/crds"), sim.WithControllers(false)))
		server := must(serve.Start(cluster.Config()))
		servesWidgets(Default, server.Config())
		Expect(server.Kubeconfig()).To(ContainSubstring(server.Config().Host))
		Expect(server.WriteKubeconfig(GinkgoT().TempDir() + "/kubeconfig")).To(Succeed())
		Expect(server.Close()).To(Succeed())
		Expect(cluster.Close()).To(Succeed())
	})

	It("moves virtual time", func(ctx SpecContext) {
		cluster := sim.StartCluster(GinkgoT(), sim.WithClock(testingclock.NewFakeClock(time.Now())))
		Expect(cluster).To(BeAssignableToTypeOf(&sim.Cluster{}))
		cluster.Controllers().SetPods(webRef, controllers.PodBehaviour{ReadyAfter: 5 * time.Minute})
		deployments := kubernetes.NewForConfigOrDie(cluster.Config()).AppsV1().Deployments("default")
		must(deployments.Create(ctx, web(3), metav1.CreateOptions{}))
		Expect(cluster.Settle(ctx)).To(Succeed())
		Expect(deployments.Get(ctx, "web", metav1.GetOptions{})).NotTo(Or(cases.BeReady(), cases.HaveFailed()))
		Expect(cluster.Advance(ctx, 5*time.Minute)).To(Succeed())
		Expect(deployments.Get(ctx, "web", metav1.GetOptions{})).To(cases.BeReady())
	})
})

var _ = Describe("controllers.md", func() {
	var config *rest.Config
	BeforeEach(func() { config = sim.Start(GinkgoT(), sim.WithControllers(false)) })

	It("settles on a virtual clock, and knows the truth", func(ctx SpecContext) {
		virtual := testingclock.NewFakeClock(time.Now())
		set := must(controllers.New(config, virtual))
		set.SetPods(webRef, controllers.PodBehaviour{ReadyAfter: time.Minute, Stuck: "", ControllerLag: 0, RunFor: 0, ExitCode: 0, TerminateAfter: time.Second})
		must(kubernetes.NewForConfigOrDie(set.Observe(config)).AppsV1().Deployments("default").Create(ctx, web(1), metav1.CreateOptions{}))
		Expect(set.Settle(ctx)).To(Succeed())
		Expect(must(set.Truth(ctx, webRef)).State).To(BeEquivalentTo("progressing"))
		next, due := set.Next()
		Expect(due).To(BeTrue())
		virtual.SetTime(next)
		Expect(set.Settle(ctx)).To(Succeed())
		Expect(must(set.Truth(ctx, webRef)).State).To(BeEquivalentTo("ready"))
		Expect([]error{controllers.ErrNotModelled, controllers.ErrTooManyPods, controllers.ErrRestless}).To(HaveEach(HaveOccurred()))
	})

	DescribeTable("runs in the background", func(ctx SpecContext, run func(*controllers.Set, context.Context) error) {
		set := must(controllers.New(config, clock.RealClock{}))
		running, stop := context.WithCancel(ctx)
		ended := make(chan error)
		go func() { ended <- run(set, running) }()
		defer func() { stop(); <-ended }()
		deployments := kubernetes.NewForConfigOrDie(set.Observe(config)).AppsV1().Deployments("default")
		must(deployments.Create(ctx, web(1), metav1.CreateOptions{}))
		Eventually(deployments.Get).WithContext(ctx).WithArguments("web", metav1.GetOptions{}).WithTimeout(time.Minute).Should(cases.BeReady())
	},
		Entry("with Run", (*controllers.Set).Run),
		Entry("with RunObserved", (*controllers.Set).RunObserved),
	)
})
