package sim_test

import (
	"context"
	"errors"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
)

var gear = client.ObjectKey{Namespace: "default", Name: "gear"}

func widget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget",
		"metadata": map[string]any{"namespace": gear.Namespace, "name": gear.Name},
	}}
}

// reconcileWidget keeps a widget's color in a ConfigMap that the widget owns.
func reconcileWidget(c client.Client) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		owner := widget()
		if err := c.Get(ctx, request.NamespacedName, owner); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		owned := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
		_, err := controllerutil.CreateOrUpdate(ctx, c, owned, func() error {
			color, _, err := unstructured.NestedString(owner.Object, "color")
			owned.Data = map[string]string{"color": color}
			return errors.Join(err, controllerutil.SetControllerReference(owner, owned, c.Scheme()))
		})
		return reconcile.Result{}, err
	}
}

// startOperator runs a manager with caches and leader election until stop is called.
func startOperator(cfg *rest.Config) (operator manager.Manager, stop func()) {
	GinkgoHelper()
	operator, err := manager.New(cfg, manager.Options{
		LeaderElection: true, LeaderElectionNamespace: "default", LeaderElectionID: "operator", LeaderElectionReleaseOnCancel: true,
		RetryPeriod: new(100 * time.Millisecond),
		Metrics:     metrics.Options{BindAddress: "0"},
		Controller:  config.Controller{SkipNameValidation: new(true)},
	})
	Expect(err).NotTo(HaveOccurred())
	Expect(builder.ControllerManagedBy(operator).For(widget()).Owns(&corev1.ConfigMap{}).Complete(reconcileWidget(operator.GetClient()))).To(Succeed())
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- operator.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		Expect(<-stopped).To(Succeed())
	})
	DeferCleanup(stop)
	return operator, stop
}

var _ = DescribeTableSubtree("on the backend", func(open func() (backend.Backend, error)) {
	var on sim.Option
	BeforeAll(func() {
		servers, err := open()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(servers.Close)
		on = sim.WithBackend(servers)
	})

	It("runs a controller-runtime operator, hands its lease over, and collects its garbage", func(ctx SpecContext) {
		cfg := sim.Start(GinkgoT(), on, sim.WithCRDs("testdata/crds"))
		c, err := client.New(cfg, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		data := func() (map[string]string, error) {
			var owned corev1.ConfigMap
			err := c.Get(ctx, gear, &owned)
			return owned.Data, err
		}
		first, stopFirst := startOperator(cfg)
		Eventually(first.Elected()).Should(BeClosed())
		second, _ := startOperator(cfg)

		Expect(c.Create(ctx, widget())).To(Succeed())
		Eventually(data).Should(HaveKeyWithValue("color", "blue"))
		Expect(second.Elected()).NotTo(BeClosed())

		stopFirst()
		Expect(c.Patch(ctx, widget(), client.RawPatch(types.MergePatchType, []byte(`{"color": "red"}`)))).To(Succeed())
		Eventually(data).Should(HaveKeyWithValue("color", "red"))
		var lease coordinationv1.Lease
		Expect(c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "operator"}, &lease)).To(Succeed())
		Expect(lease.Spec.LeaseTransitions).To(HaveValue(BeNumerically("==", 1)))

		Expect(c.Delete(ctx, widget())).To(Succeed())
		Eventually(func() error { return c.Get(ctx, gear, &corev1.ConfigMap{}) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("plays a whole rollout in one Advance, a pod at a time", func(ctx SpecContext) {
		cluster := sim.StartCluster(GinkgoT(), on, sim.WithClock(testingclock.NewFakeClock(time.Now())))
		client := kubernetes.NewForConfigOrDie(cluster.Config())
		Expect(client.AppsV1().Deployments("default").Apply(ctx, web("web:1"), asTest)).Error().NotTo(HaveOccurred())
		Expect(cluster.Settle(ctx)).To(Succeed())

		cluster.Controllers().SetPods(webRef, controllers.PodBehaviour{ReadyAfter: time.Minute})
		Expect(client.AppsV1().Deployments("default").Apply(ctx, web("web:2"), asTest)).Error().NotTo(HaveOccurred())
		Expect(cluster.Advance(ctx, 3*time.Minute-time.Second)).To(Succeed())
		Expect(readyImages(ctx, client)).To(ConsistOf("web:1", "web:2", "web:2"))
		Expect(cluster.Advance(ctx, time.Second)).To(Succeed())
		Expect(readyImages(ctx, client)).To(ConsistOf("web:2", "web:2", "web:2"))
	})

	It("starts clean, and makes no pods with controllers off", func(ctx SpecContext) {
		cluster := sim.StartCluster(GinkgoT(), on, sim.WithControllers(false))
		client := kubernetes.NewForConfigOrDie(cluster.Config())
		Expect(client.AppsV1().Deployments("default").Apply(ctx, web("web:1"), asTest)).To(HaveField("Generation", int64(1)))
		Expect(cluster.Settle(ctx)).To(Succeed())
		Expect(client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
	})
},
	Entry("memory", Ordered, ContinueOnFailure, func() (backend.Backend, error) { return memory.New(), nil }),
	Entry("envtest", Ordered, ContinueOnFailure, func() (backend.Backend, error) {
		envtest.Require(GinkgoT())
		return envtest.New(envtest.Options{})
	}),
)
