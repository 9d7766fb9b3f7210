package sim_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	testingclock "k8s.io/utils/clock/testing"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/controllers"
)

func TestSim(t *testing.T) {
	klog.SetLogger(logr.Discard())
	controllerlog.SetLogger(GinkgoLogr)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "sim")
}

var (
	asTest = metav1.ApplyOptions{FieldManager: "test"}
	webRef = controllers.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"}
)

// readyImages lists the image of each ready pod.
func readyImages(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	pods, err := client.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var images []string
	for _, pod := range pods.Items {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				images = append(images, pod.Spec.Containers[0].Image)
			}
		}
	}
	return images, nil
}

// This is a plain test because t.Parallel is what it is about.
func TestParallelClustersShareNothing(t *testing.T) {
	for i := range 16 {
		image := fmt.Sprint("web:", i)
		t.Run(image, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			client := kubernetes.NewForConfigOrDie(sim.Start(t, sim.WithCRDs("testdata/crds")))
			g.Expect(client.AppsV1().Deployments("default").Apply(t.Context(), web(image), asTest)).To(HaveField("Generation", int64(1)))
			g.Eventually(readyImages, time.Minute).WithArguments(t.Context(), client).Should(HaveExactElements(image, image, image))
		})
	}
}

var _ = Describe("a cluster", func() {
	It("leaves no goroutine behind, even with a watch open and a pod still to get ready", func(ctx SpecContext) {
		use := func() {
			cluster, err := sim.New(ctx, sim.WithCRDs("testdata/crds"))
			Expect(err).NotTo(HaveOccurred())
			cluster.Controllers().SetPods(webRef, controllers.PodBehaviour{ReadyAfter: time.Hour})
			client := kubernetes.NewForConfigOrDie(cluster.Config())
			watcher, err := client.CoreV1().Pods("default").Watch(ctx, metav1.ListOptions{})
			Expect(err).NotTo(HaveOccurred())
			Expect(client.AppsV1().Deployments("default").Apply(ctx, web("web:1"), asTest)).Error().NotTo(HaveOccurred())
			Eventually(watcher.ResultChan()).Should(Receive())
			Expect(cluster.Close()).To(Succeed())
			Eventually(watcher.ResultChan()).Should(BeClosed())
			Expect(client.Discovery().ServerVersion()).Error().To(HaveOccurred())
		}
		before := gleak.Goroutines()
		use()
		Eventually(gleak.Goroutines).ShouldNot(gleak.HaveLeaked(before))
	})

	It("outlives the context that started it", func(spec SpecContext) {
		ctx, cancel := context.WithCancel(spec)
		cluster, err := sim.New(ctx)
		cancel()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Close)
		client := kubernetes.NewForConfigOrDie(cluster.Config())
		Expect(client.AppsV1().Deployments("default").Apply(spec, web("web:1"), asTest)).Error().NotTo(HaveOccurred())
		Eventually(readyImages).WithArguments(spec, client).Should(HaveLen(3))
	})

	It("stamps objects with its virtual clock", func(ctx SpecContext) {
		start := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
		cluster := sim.StartCluster(GinkgoT(), sim.WithClock(testingclock.NewFakeClock(start)), sim.WithControllers(false))
		Expect(cluster.Advance(ctx, time.Hour)).To(Succeed())
		Expect(kubernetes.NewForConfigOrDie(cluster.Config()).AppsV1().Deployments("default").Apply(ctx, web("web:1"), asTest)).
			To(HaveField("CreationTimestamp.Time", BeTemporally("==", start.Add(time.Hour))))
		Expect(cluster.Advance(ctx, -time.Second)).To(MatchError(ContainSubstring("only moves forward")))
	})

	It("refuses to advance real time", func(ctx SpecContext) {
		Expect(sim.StartCluster(GinkgoT()).Advance(ctx, time.Second)).To(MatchError(ContainSubstring("sim.WithClock")))
	})

	DescribeTable("names the CRD path that is wrong", func(ctx SpecContext, path, cause string) {
		Expect(sim.New(ctx, sim.WithCRDs("testdata/crds", path))).Error().
			To(MatchError(And(ContainSubstring(path), ContainSubstring(cause))))
	},
		Entry(nil, "testdata/missing", "stat"),
		Entry(nil, "testdata/crds/patch.yaml", "holds no CustomResourceDefinition"),
		Entry(nil, "testdata/broken.yaml", "document 2"),
		Entry(nil, "testdata/crds/nested", "spec.names.plural: Required value"),
	)
})

var _ = It("links no package that defines flags, nor the scenario runner", func() {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	Expect(err).NotTo(HaveOccurred())
	Expect(strings.Fields(string(output))).To(And(
		ContainElement(HaveSuffix("/sim/memory")),
		Not(ContainElement(MatchRegexp(`onsi/ginkgo|controller-runtime/pkg/client/config|applysim/(deploy|sim/replay|sim/scenario)`)))))
})
