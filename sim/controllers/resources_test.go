package controllers_test

import (
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
)

const widget = "Widget/w"

func inEnvtest() *world {
	GinkgoHelper()
	envtest.Require(GinkgoT())
	servers, err := envtest.New(envtest.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(servers.Close)
	return newWorld(servers)
}

var _ = Describe("A claim", func() {
	const claim = "PersistentVolumeClaim/data"
	var w *world
	BeforeEach(func() { w = inMemory() })

	It("binds when it is told to, and holds its pod back until then", func() {
		w.behave(claim, behaviour{ReadyAfter: time.Minute})
		w.behave("Pod/user", slow)
		w.create(claim)
		w.create("Pod/user", mounting("data"))
		Expect(w.until(claim, ready)).To(Equal(time.Minute))
		Expect(w.until("Pod/user", ready)).To(Equal(10 * time.Second))
	})

	It("binds once it is no longer stuck", func() {
		w.behave(claim, behaviour{Stuck: "ProvisioningFailed"})
		w.create(claim)
		Expect(w.truth(claim)).To(Equal(controllers.Truth{State: progressing, Reason: "ProvisioningFailed"}))
		w.behave(claim, behaviour{})
		Expect(w.state(claim)).To(Equal(ready))
	})

	It("outlives its deletion while a pod uses it, and then takes its volume along", func() {
		w.create(claim)
		w.create("Pod/user", mounting("data"))
		w.settle()
		w.remove(claim, background)
		Expect(w.truth(claim).Reason).To(ContainSubstring("kubernetes.io/pvc-protection"))
		Expect(w.list("PersistentVolume")).To(HaveLen(1))
		w.remove("Pod/user", background)
		Expect(w.state(claim)).To(Equal(absent))
		Expect(w.list("PersistentVolume")).To(BeEmpty())
	})

	It("follows the storage classes once there are any", func() {
		w.create("StorageClass/other")
		w.create(claim, "spec: {storageClassName: late}")
		Expect(w.state(claim)).To(Equal(progressing))
		w.create("StorageClass/late", "{volumeBindingMode: WaitForFirstConsumer, allowVolumeExpansion: true}")
		Expect(w.state(claim)).To(Equal(progressing))
		w.create("Pod/user", mounting("data"))
		Expect(w.state("Pod/user")).To(Equal(ready))
		w.patch(claim, "spec: {resources: {requests: {storage: 2Gi}}}")
		w.settle()
		Expect(w.field(claim, "status.capacity.storage")).To(Equal("2Gi"))
	})

	It("is kept by default when its StatefulSet goes", func() {
		w.create(db, "spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {"+claimSpec+"}}]}")
		Expect(w.state(db)).To(Equal(ready))
		w.remove(db, foreground)
		Expect(w.state(db)).To(Equal(absent))
		Expect(w.list("PersistentVolumeClaim")).To(HaveLen(3))
	})
})

var _ = Describe("A Service", func() {
	It("gets an address some time after it becomes a LoadBalancer", func() {
		const service = "Service/front"
		w := inMemory()
		w.behave(service, behaviour{ReadyAfter: time.Minute})
		w.create(service, "spec: {type: ClusterIP}")
		Expect(w.state(service)).To(Equal(ready))
		w.advance(time.Hour)
		w.patch(service, "spec: {type: LoadBalancer}")
		Expect(w.until(service, ready)).To(Equal(time.Minute))
		Expect(w.field(service, "status.loadBalancer.ingress")).To(ConsistOf(HaveKeyWithValue("ip", HavePrefix("198.1"))))
	})
})

var _ = Describe("The garbage collector", func() {
	var w *world
	BeforeEach(func() { w = inMemory() })

	It("does not take a new owner for the old one of the same name", func() {
		w.create("ConfigMap/owner")
		w.create("Secret/child", w.ownedBy("ConfigMap/owner"))
		w.settle()
		w.remove("ConfigMap/owner", background)
		w.create("ConfigMap/owner")
		Expect(w.state("Secret/child")).To(Equal(absent))
	})

	It("spares the dependent of an owner that it had not heard of", func() {
		newUser(w.direct, w.namespace).create("ServiceAccount/owner")
		w.create("Secret/child", w.ownedBy("ServiceAccount/owner"))
		Expect(w.state("Secret/child")).To(Equal(ready))
	})

	It("spares the dependent of an unknown kind until the kind is defined", func() {
		w.create("Secret/child", "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: w, uid: gone}]}")
		Expect(w.state("Secret/child")).To(Equal(ready))
		w.create(widgets)
		Expect(w.state("Secret/child")).To(Equal(absent))
	})

	It("spares the dependent of an owner that cannot be read, and asks again", func() {
		w.create("Secret/child", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: gone}]}")
		w.interfere = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/owner") {
				return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
			}
			return next.RoundTrip(r)
		}
		Expect(w.set.Settle(w.ctx)).To(MatchError(apierrors.IsServiceUnavailable, "unavailable"))
		Expect(w.get("Secret/child")).NotTo(BeNil())
		w.interfere = nil
		Expect(w.until("Secret/child", absent)).To(Equal(time.Second))
	})

	It("counts an owner in another namespace as absent", func() {
		w.create("ConfigMap/owner")
		owned := w.ownedBy("ConfigMap/owner")
		w.create("Namespace/other")
		w.namespace = "other"
		w.create("Secret/child", owned)
		Expect(w.state("Secret/child")).To(Equal(absent))
	})

	It("gets out of a cycle", func() {
		w.create("ConfigMap/a")
		w.create("ConfigMap/b", w.ownedBy("ConfigMap/a"))
		w.patch("ConfigMap/a", w.ownedBy("ConfigMap/b"))
		w.remove("ConfigMap/a", foreground)
		w.settle()
		Expect(w.list("ConfigMap")).To(BeEmpty())
	})
})

var _ = Describe("A namespace", func() {
	It("keeps its other content until its pods have stopped", func() {
		w := inMemory()
		w.namespace = "shop"
		w.create("Namespace/shop")
		w.behave(web, behaviour{TerminateAfter: 20 * time.Second})
		w.create(web)
		w.create("Secret/key")
		w.settle()
		w.remove("Namespace/shop", background)
		w.advance(19 * time.Second)
		Expect(w.get("Secret/key")).NotTo(BeNil())
		Expect(w.until("Namespace/shop", absent)).To(Equal(time.Second))
		Expect(w.get("Secret/key")).To(BeNil())
		Expect(w.tick()).To(BeFalse())
	})

	It("is searched for content if it is older than the controllers", func() {
		w := inMemory()
		earlier := newUser(w.direct, "shop")
		earlier.create("Namespace/shop")
		earlier.create("Secret/key")
		w.remove("Namespace/shop", background)
		Expect(w.state("Namespace/shop")).To(Equal(absent))
		Expect(earlier.get("Secret/key")).To(BeNil())
	})
})

var _ = DescribeTable("A custom resource lives and dies with its CRD", func(start func() *world) {
	w := start()
	Expect(w.state(widget)).To(Equal(absent))
	w.create(widgets)
	Expect(w.state(widgets)).To(Equal(ready))
	// A real server's discovery lists a kind only after its CRD is established.
	Eventually(w.IsObjectNamespaced).WithArguments(w.blank(widget)).Should(BeTrue())
	w.create(widget)
	Expect(w.state(widget)).To(Equal(ready))
	w.create(web, w.ownedBy(widget))
	Expect(w.state(web)).To(Equal(ready))
	w.remove(widgets, background)
	w.settle()
	Expect(w.get(widgets)).To(BeNil())
	Expect(w.get(web)).To(BeNil())
	Expect(w.state(widget)).To(Equal(absent))
},
	Entry("in memory", inMemory),
	Entry("on envtest", Label("envtest"), inEnvtest),
)

var _ = Describe("A scripted status", func() {
	var w *world
	BeforeEach(func() { w = inMemory() })

	DescribeTable("is played in time, from the call", func(subresources string) {
		w.create(widgets, "spec: {versions: ["+widgetVersion(subresources)+"]}")
		w.set.ScriptStatus(w.ref(widget), []controllers.StatusAt{
			{After: time.Minute, Status: map[string]any{"phase": "Up"}, Observed: true, State: ready},
			{Status: map[string]any{"phase": "Starting"}},
		})
		w.advance(10 * time.Second)
		w.create(widget, "spec: {size: 1}")
		Expect(w.state(widget)).To(Equal(progressing))
		Expect(w.field(widget, "status")).To(Equal(map[string]any{"phase": "Starting"}))
		w.patch(widget, "spec: {size: 2}")
		Expect(w.until(widget, ready)).To(Equal(50 * time.Second))
		Expect(w.field(widget, "status")).To(Equal(map[string]any{"phase": "Up", "observedGeneration": w.get(widget).GetGeneration()}))
	},
		Entry("with a status subresource", "subresources: {status: {}},"),
		Entry("without one", ""),
	)

	It("is an error if the schema has no place for it", func() {
		w.create(widgets)
		w.create(widget)
		w.set.ScriptStatus(w.ref(widget), []controllers.StatusAt{{Status: map[string]any{"phaze": "Up"}, State: ready}})
		Expect(w.set.Settle(w.ctx)).To(MatchError(And(ContainSubstring("Widget/default/w"), ContainSubstring("status.phaze"))))
		Expect(w.state(widget)).To(Equal(progressing))
	})
})

var _ = Describe("The truth", func() {
	It("is known of objects that were there from the start, and of those that never were", func() {
		w := inMemory()
		Expect(w.state("Namespace/default")).To(Equal(ready))
		Expect(w.state("Secret/none")).To(Equal(absent))
	})

	It("is refused for a workload that has no controller here", func() {
		w := inMemory()
		w.create("ReplicationController/old", "spec: {template: {metadata: {labels: {app: old}}, spec: {"+containers+"}}}")
		Expect(w.set.Truth(w.ctx, w.ref("ReplicationController/old"))).Error().To(MatchError(controllers.ErrNotModelled))
	})

	It("is refused for half a name", func() {
		w := inMemory()
		Expect(w.set.Truth(w.ctx, controllers.Ref{Kind: "Pod", Name: "p"})).Error().To(MatchError(ContainSubstring("lacks a namespace")))
	})
})
