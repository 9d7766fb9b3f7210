package controllers_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/controllers"
)

var _ = Describe("An autoscaler", func() {
	var w *world
	BeforeEach(func() {
		w = inMemory()
		w.create(web)
	})
	// sizes gives each size that the Deployment takes until all is at rest, and when.
	sizes := func() (seen []string) {
		start, last := w.clock.Now(), w.field(web, "spec.replicas")
		for w.settle(); ; {
			if now := w.field(web, "spec.replicas"); now != last {
				seen, last = append(seen, fmt.Sprint(now, " at ", w.clock.Since(start))), now
			}
			if !w.tick() {
				return seen
			}
			Expect(w.clock.Since(start)).To(BeNumerically("<", time.Hour))
		}
	}

	It("acts on its own spec at once, and on the workload's at its next look", func() {
		w.create(scaler, "spec: {minReplicas: 5}")
		Expect(sizes()).To(Equal([]string{"5 at 0s"}))
		w.advance(time.Minute + 5*time.Second)
		w.patch(web, "spec: {replicas: 1}")
		Expect(sizes()).To(Equal([]string{"5 at 10s"}))
		Expect(w.get(web).GetManagedFields()).To(ContainElement(And(HaveField("Manager", "kube-controller-manager"), HaveField("Subresource", "scale"))))
	})

	It("at most doubles at each look, and shrinks five minutes after the load has", func() {
		w.set.SetLoad(w.ref(scaler), 20)
		w.create(scaler)
		Expect(sizes()).To(Equal([]string{"6 at 0s", "10 at 15s"}))
		w.advance(time.Hour)
		w.set.SetLoad(w.ref(scaler), 4)
		Expect(sizes()).To(Equal([]string{"4 at 5m0s"}))
	})

	It("ignores a load within a tenth of its size", func() {
		w.patch(web, "spec: {replicas: 10}")
		w.set.SetLoad(w.ref(scaler), 11)
		w.create(scaler, "spec: {maxReplicas: 20}")
		Expect(sizes()).To(BeEmpty())
	})

	It("keeps to the slower of two policies if told to", func() {
		w.set.SetLoad(w.ref(scaler), 5)
		w.create(scaler, `spec: {behavior: {scaleUp: {selectPolicy: Min, policies: [
			{type: Pods, value: 1, periodSeconds: 60}, {type: Percent, value: 100, periodSeconds: 15}]}}}`)
		Expect(sizes()).To(Equal([]string{"4 at 0s", "5 at 1m0s"}))
	})
})

var _ = Describe("A pod's start", func() {
	const pod = "Pod/user"
	var w *world
	BeforeEach(func() { w = inMemory() })
	container := func(fields string) string { return "spec: {containers: [{name: app, image: app, " + fields + "}]}" }
	mounted := func(source string) []string {
		return []string{container("volumeMounts: [{name: v, mountPath: /v}]"), "spec: {volumes: [{name: v, " + source + "}]}"}
	}

	DescribeTable("waits for what it names", func(overlays []string, reason, source string) {
		w.behave(pod, slow)
		w.create(pod, overlays...)
		w.advance(time.Hour)
		Expect(w.truth(pod)).To(Equal(controllers.Truth{State: progressing, Reason: reason}))
		w.create(source, "data: {key: dGV4dA==}")
		Expect(w.until(pod, ready)).To(Equal(10 * time.Second))
	},
		Entry("in a volume", mounted("configMap: {name: c}"), `ContainerCreating: configmap "c" not found`, "ConfigMap/c"),
		Entry("in a projection", mounted("projected: {sources: [{secret: {name: c}}]}"), `ContainerCreating: secret "c" not found`, "Secret/c"),
		Entry("in envFrom", []string{container("envFrom: [{secretRef: {name: c}}]")}, `CreateContainerConfigError: secret "c" not found`, "Secret/c"),
	)

	It("waits for a key", func() {
		w.create("ConfigMap/c", "data: {old: text}")
		w.create(pod, container("env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: new}}}]"))
		Expect(w.truth(pod).Reason).To(HaveSuffix("couldn't find key new in ConfigMap default/c"))
		w.patch("ConfigMap/c", "data: {new: text}")
		Expect(w.state(pod)).To(Equal(ready))
		w.remove("ConfigMap/c", background)
		Expect(w.state(pod)).To(Equal(ready))
	})

	It("does not wait for what is optional, unmounted, or older than the controllers", func() {
		newUser(w.direct, w.namespace).create("Secret/old")
		w.create(pod, container("envFrom: [{secretRef: {name: c, optional: true}}, {secretRef: {name: old}}]"), "spec: {volumes: [{name: v, configMap: {name: c}}]}")
		Expect(w.state(pod)).To(Equal(ready))
	})

	It("waits for a host port until its holder has stopped", func() {
		w.create("Node/only")
		w.behave("Pod/holder", behaviour{TerminateAfter: 20 * time.Second})
		w.create("Pod/holder", container("ports: [{containerPort: 1, hostPort: 80, hostIP: 10.1.1.1}]"))
		w.create("Pod/udp", container("ports: [{containerPort: 1, hostPort: 80, protocol: UDP}]"))
		w.settle()
		w.create(pod, container("ports: [{containerPort: 2, hostPort: 80}]"))
		Expect(w.state("Pod/udp")).To(Equal(ready))
		Expect(w.truth(pod).Reason).To(Equal(corev1.PodReasonUnschedulable))
		w.remove("Pod/holder", background)
		w.settle()
		Expect(w.field("Pod/holder", "status.conditions")).To(ContainElement(And(HaveKeyWithValue("type", "Ready"), HaveKeyWithValue("status", "True"))))
		Expect(w.until(pod, ready)).To(Equal(20 * time.Second))
	})
})

var _ = Describe("An Ingress", func() {
	It("gets an address in time, if its class exists or none does", func() {
		w := inMemory()
		w.behave("Ingress/shop", behaviour{ReadyAfter: time.Minute})
		w.create("Ingress/shop", "spec: {ingressClassName: any}")
		Expect(w.until("Ingress/shop", ready)).To(Equal(time.Minute))
		w.create("IngressClass/public")
		w.create("Ingress/admin", "spec: {ingressClassName: private}")
		Expect(w.state("Ingress/admin")).To(Equal(progressing))
		w.create("IngressClass/private")
		Expect(w.state("Ingress/admin")).To(Equal(ready))
	})
})

var _ = Describe("A Job whose time to live ran out", func() {
	DescribeTable("has still ended as it did, until another takes its name", func(exitCode int32, end controllers.State) {
		w := inMemory()
		w.behave(task, behaviour{ExitCode: exitCode})
		w.create(task, "spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0}")
		Expect(w.truth(task)).To(And(HaveField("State", absent), HaveField("Finished", end)))
		w.create(task)
		w.remove(task, background)
		w.create(task)
		w.settle()
		w.remove(task, background)
		Expect(w.truth(task)).To(And(HaveField("State", absent), HaveField("Finished", BeEmpty())))
	}, Entry(nil, int32(0), ready), Entry(nil, int32(1), controllers.Failed))
})

var _ = Describe("The ClusterRole edit", func() {
	It("has its rules by the time that it is bound, with no need to settle", func() {
		w := inMemory()
		config := rest.CopyConfig(w.direct)
		config.Impersonate.UserName = "deployer"
		deployer := newUser(config, w.namespace)
		Expect(deployer.Create(w.ctx, w.manifest(web))).To(MatchError(apierrors.IsForbidden, "forbidden"))
		w.create("RoleBinding/deployer", "{roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: deployer}]}")
		deployer.create(web)
	})
})

var _ = Describe("With ServiceAccount admission", func() {
	It("a system namespace has its account by the time that it is used", func() {
		w := withAccounts()
		w.namespace = "kube-system"
		w.create("Pod/user")
		Expect(w.state("Pod/user")).To(Equal(ready))
	})
})

var _ = Describe("Without ServiceAccount admission", func() {
	It("a namespace stays empty, and what a real one has is not missed", func() {
		w := inMemory()
		w.create("Secret/token", tokenOf("default"))
		w.create("Pod/user", "spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: kube-root-ca.crt}}]}]}")
		Expect(w.state("Pod/user")).To(Equal(ready))
		Expect(w.state("Secret/token")).To(Equal(ready))
		Expect(append(w.list("ServiceAccount"), w.list("ConfigMap")...)).To(BeEmpty())
	})
})

var _ = Describe("A parallel StatefulSet", func() {
	It("gives the same bytes on every run, though upstream works on it from many goroutines", func() {
		run := func() string {
			w := withAccounts()
			w.create(db, "spec: {replicas: 8, podManagementPolicy: Parallel}", claimTemplates("a", "b", "c"))
			w.settle()
			w.patch(db, "spec: {replicas: 2}")
			Expect(w.state(db)).To(Equal(ready))
			return picture(w.user, verbatim)
		}
		Expect(run()).To(Equal(run()))
	})
})
