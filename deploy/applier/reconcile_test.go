package applier_test

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
)

var _ = Describe("reconciling", func() {
	var (
		owner *corev1.ConfigMap
		with  applier.ReconcileOptions
	)
	newOwner := func(name string) *corev1.ConfigMap {
		created := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
		Expect(admin.Create(ctx, created)).To(Succeed())
		return created
	}
	BeforeEach(func() {
		owner, with = newOwner("owner"), applier.ReconcileOptions{Options: options{Prune: true, RecreateImmutable: true}}
	})
	attempt := func(objects ...object) (applier.Results, error) {
		return newApplier().Reconcile(ctx, owner, applier.Objects(objects), with)
	}
	reconcile := func(objects ...object) []string {
		GinkgoHelper()
		results, err := attempt(objects...)
		Expect(err).NotTo(HaveOccurred())
		return summary(results)
	}
	ingress := func(class string) object {
		return parse(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web},
			spec: {ingressClassName: ` + class + `, defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	}
	child := configMap("child", `{a: "1"}`)

	It("makes the owner each child's controller, and returns the live UIDs", func() {
		results, err := attempt(child, deployment())
		Expect(results.Live(), err).To(And(HaveLen(2), HaveKey(live(child).GetUID()), HaveKey(live(deployment()).GetUID())))
		Expect(live(child).GetOwnerReferences()).To(ConsistOf(metav1.OwnerReference{
			APIVersion: "v1", Kind: "ConfigMap", Name: "owner", UID: owner.UID, Controller: new(true), BlockOwnerDeletion: new(true),
		}))
	})

	It("needs an owner that exists", func() {
		owner.UID = ""
		Expect(errorOf(attempt(child))).To(MatchError(ContainSubstring("UID")))
	})

	It("refuses a child outside the owner's namespace, or with another controller in its manifest", func() {
		Expect(failureIn(attempt(configMap("a", "{}", `{metadata: {namespace: kube-public}}`)))).To(beClassed(applier.ClassInvalid, ".metadata.namespace"))
		Expect(failureIn(attempt(configMap("a", "{}", controlledBy("rival"))))).To(beClassed(applier.ClassInvalid, ".metadata.ownerReferences"))
	})

	It("looks up the scope of a kind, and gives a cluster-scoped child no reference", func() {
		class := parse(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 5}`)
		Expect(reconcile(class)).To(ConsistOf("PriorityClass/urgent created"))
		Expect(live(class).GetOwnerReferences()).To(BeEmpty())
	})

	It("lets a cluster-scoped owner have children of both scopes", func() {
		createAs("admin", clusterRole("owner"))
		for _, expected := range []string{"created", "removed"} {
			var objects []object
			if expected == "created" {
				objects = []object{clusterRole("reader"), configMap("a", "{}", `{metadata: {namespace: kube-public}}`)}
			}
			results, err := newApplier().Reconcile(ctx, live(clusterRole("owner")), applier.Objects(objects), with)
			Expect(summary(results), err).To(ConsistOf("ClusterRole/reader "+expected, "ConfigMap/a "+expected))
		}
	})

	It("sends no write when the desired objects only omit the server's defaults", func() {
		typed := &appsv1.StatefulSet{}
		Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(statefulSet().Object, typed)).To(Succeed())
		objects := []client.Object{
			typed, roleBinding("reader"), job(), deployment(container(`ports: [{containerPort: 80}], env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]`)),
			&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
		}
		Expect(newApplier().Reconcile(ctx, owner, objects, with)).Error().NotTo(HaveOccurred())
		wire.take()
		results, err := newApplier().Reconcile(ctx, owner, objects, with)
		Expect(summary(results), err).To(HaveEach(HaveSuffix("unchanged")))
		Expect(wire.writes()).To(BeEmpty())
	})

	It("removes what the desired objects drop", func() {
		reconcile(deployment(podSpec(`hostNetwork: true, nodeSelector: {a: "1", b: "1"}, tolerations: [{operator: Exists}]`)), service(`{spec: {selector: {old: "1"}}}`))
		reconcile(deployment(podSpec(`nodeSelector: {a: "1"}`)), service())
		Expect(stored(deployment(), ".spec.template.spec.nodeSelector")).To(MatchJSON(`{"a":"1"}`))
		Expect(stored(deployment(), ".spec.template.spec['hostNetwork','tolerations']")).To(BeEmpty())
		Expect(stored(service(), ".spec.selector")).To(MatchJSON(`{"app":"web"}`))
	})

	It("clears rollingUpdate when the strategy becomes Recreate", func() {
		reconcile(deployment())
		Expect(reconcile(deployment(`{spec: {strategy: {type: Recreate}}}`))).To(ConsistOf("Deployment/web configured"))
		Expect(stored(deployment(), ".spec.strategy")).To(MatchJSON(`{"type":"Recreate"}`))
	})

	It("updates a Service's type and an Ingress's class", func() {
		reconcile(service(), ingress("old"))
		Expect(reconcile(service(`{spec: {type: NodePort}}`), ingress("new"))).To(HaveEach(HaveSuffix("configured")))
		Expect(stored(service(), ".spec.type")).To(Equal("NodePort"))
		Expect(stored(ingress("new"), ".spec.ingressClassName")).To(Equal("new"))
	})

	DescribeTable("reports an immutable change, or recreates",
		func(old, changed object, field string) {
			clock.onPause = func() { release(old) }
			reconcile(old)
			with.RecreateImmutable = false
			Expect(failureIn(attempt(changed))).To(beClassed(applier.ClassImmutable, field))
			with.RecreateImmutable = true
			results, err := attempt(changed)
			Expect(summary(results), err).To(ConsistOf(HaveSuffix("recreated")))
			Expect(results.Live()).To(And(HaveLen(1), HaveKey(live(changed).GetUID())))
		},
		Entry("selector", deployment(), deployment(newSelector), ".spec.selector"),
		Entry("roleRef", roleBinding("reader"), roleBinding("lister"), ".roleRef"),
		Entry("serviceName", statefulSet(), statefulSet(`{spec: {serviceName: other}}`), ".spec.serviceName"),
		Entry("a Secret's type", secret(), secret(`{type: test.example/token}`), ".type"),
		Entry("podManagementPolicy", statefulSet(), statefulSet(`{spec: {podManagementPolicy: Parallel}}`), ".spec.podManagementPolicy"),
	)

	It("reports a recreation as pending, keeps its UID out of the map, and finishes it on a later pass", func() {
		with.DeleteTimeout = -1
		reconcile(child, deployment())
		hold(deployment())
		results, err := attempt(child, deployment(newSelector))
		Expect(errors.As(err, new(*applier.TerminatingError))).To(BeTrue())
		Expect(results.Live()).To(And(HaveLen(1), HaveKey(live(child).GetUID())))
		Expect(clock.elapsed()).To(BeZero())
		release(deployment())
		Expect(reconcile(child, deployment(newSelector))).To(ContainElement("Deployment/web created"))
	})

	It("keeps a healthy workload when the new selector comes with an invalid spec", func() {
		reconcile(deployment())
		Expect(failureIn(attempt(deployment(newSelector, `{spec: {replicas: -1}}`)))).To(beClassed(applier.ClassInvalid, ".spec.replicas"))
		Expect(wire.writes()).To(notDelete())
	})

	It("reports every failure under the owner's name, goes on, and prunes nothing", func() {
		reconcile(roleBinding("reader"), secret())
		wire.on("DELETE", "/access", always, answer(forbidden))
		results, err := attempt(deployment(`{spec: {replicas: -1}}`), roleBinding("lister"), child)
		Expect(summary(results)).To(Equal([]string{"Deployment/web failed", "RoleBinding/access failed", "ConfigMap/child created", "Secret/login skipped"}))
		Expect(err).To(MatchError(And(HavePrefix("reconcile ConfigMap/default/owner: "), ContainSubstring("spec.replicas"), ContainSubstring("not for you"))))
	})

	It("refuses an object that has another controller", func() {
		createAs("other", deployment(controlledBy("rival")))
		Expect(failureIn(attempt(deployment(newSelector)))).To(And(beClassed(applier.ClassConflict), MatchError(applier.ErrNotOurs)))
		Expect(wire.writes()).To(BeEmpty())
	})

	It("refuses a cluster-scoped child of another owner", func() {
		reconcile(clusterRole("reader"))
		owner = newOwner("second")
		Expect(errorOf(attempt(clusterRole("reader")))).To(MatchError(applier.ErrNotOurs))
	})

	It("adopts an object with no controller, and keeps its other references", func() {
		createAs("other", configMap("child", "{}", `{metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: friend, uid: friend}]}}`))
		reconcile(child)
		Expect(live(child).GetOwnerReferences()).To(ConsistOf(HaveField("Name", "friend"), HaveField("Name", "owner")))
	})

	It("keeps the count when replicas are unset", func() {
		reconcile(deployment(), statefulSet())
		autoscale(deployment(), 5)
		reconcile(deployment(noReplicas), statefulSet(noReplicas))
		Expect(stored(deployment(), ".spec.replicas")).To(Equal("5"))
		Expect(stored(statefulSet(), ".spec.replicas")).To(Equal("3"))
	})

	It("keeps a third party's annotations", func() {
		reconcile(secret(annotated(`ours: "1"`)))
		editAs("other", secret(), annotated(`theirs: "1"`))
		reconcile(secret())
		Expect(live(secret()).GetAnnotations()).To(And(HaveKey("theirs"), Not(HaveKey("ours"))))
	})

	It("reads again and updates when a concurrent create wins", func() {
		wire.before("POST", "/configmaps", func() { createAs("other", configMap("child", `{a: theirs}`)) })
		Expect(reconcile(child)).To(ConsistOf("ConfigMap/child configured"))
		Expect(stored(child, ".data.a")).To(Equal("1"))
	})

	It("starts afresh when the object vanishes between retries", func() {
		reconcile(configMap("child", "{}"))
		wire.on("PUT", "/child", 1, answer(stale))
		clock.onPause = func() { remove(child) }
		Expect(reconcile(child)).To(ConsistOf("ConfigMap/child created"))
	})

	Describe("prunes", func() {
		It("every kind that leaves the desired set", func() {
			reconcile(child, ingress("any"), clusterRole("reader"))
			Expect(reconcile(child)).To(ConsistOf("ConfigMap/child unchanged", "Ingress/web removed", "ClusterRole/reader removed"))
			Expect(live(clusterRole("reader"))).To(BeNil())
		})

		It("an unusual kind, given its name or an inventory", func() {
			limits := parse(`{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: []}}`)
			with.PruneKinds = []schema.GroupKind{{Kind: "LimitRange"}}
			reconcile(limits)
			Expect(reconcile()).To(ConsistOf("LimitRange/limits removed"))
			with.PruneKinds, with.Inventory.Name = nil, "children"
			reconcile(limits)
			Expect(reconcile()).To(ConsistOf("LimitRange/limits removed"))
		})

		It("nothing that merely carries the labels", func() {
			reconcile(child)
			for _, lookalike := range []object{configMap("copy", "{}"), configMap("rivals", "{}", controlledBy("rival")), clusterRole("copy")} {
				lookalike.SetLabels(live(child).GetLabels())
				createAs("other", lookalike)
			}
			Expect(reconcile(child)[1:]).To(And(HaveLen(3), HaveEach(HaveSuffix("skipped"))))
			Expect(wire.writes()).To(notDelete())
		})

		It("children that other code made, by their labels and the owner's UID", func() {
			legacy, foreign := configMap("legacy", "{}", `{metadata: {labels: {app: old}}}`), configMap("foreign", "{}", `{metadata: {labels: {app: old}}}`)
			legacy.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))})
			createAs("old-operator", legacy)
			createAs("other", foreign)
			with.PruneSelector = labels.SelectorFromSet(labels.Set{"app": "old"})
			Expect(reconcile()).To(ConsistOf("ConfigMap/legacy removed", "ConfigMap/foreign skipped"))
		})

		It("past a guessed kind that may not be listed, but not past a named one", func() {
			wire.on("GET", "/secrets", always, answer(forbidden))
			Expect(reconcile(child)).To(HaveLen(1))
			with.PruneKinds = []schema.GroupKind{{Kind: "Secret"}}
			Expect(errorOf(attempt(child))).To(MatchError(ContainSubstring("list Secret")))
		})
	})

	Describe("with one Applier", func() {
		var a *applier.Applier
		children := func() []object { return []object{child, configMap("second", "{}"), statefulSet()} }
		again := func(objects ...object) []string {
			GinkgoHelper()
			wire.take()
			return summary(must(a.Reconcile(ctx, owner, applier.Objects(objects), with)))
		}
		BeforeEach(func() {
			a = newApplier()
			again(children()...)
		})

		under(strategies, func(strategy options) {
			It("sends one list for each kind of child when there is nothing to do", func() {
				with.Strategy = strategy.Strategy
				again(children()...)
				Expect(again(children()...)).To(And(HaveLen(3), HaveEach(HaveSuffix("unchanged"))))
				Expect(wire.take()).To(ConsistOf(HaveSuffix("/configmaps"), HaveSuffix("/statefulsets")))
			})
		})

		It("still repairs a child that was edited, deleted or stripped of its label", func() {
			editAs("other", child, `{data: {a: edited}}`)
			remove(statefulSet())
			editAs("other", configMap("second", "{}"), `{metadata: {labels: null}}`)
			Expect(again(children()...)).To(Equal([]string{"ConfigMap/child configured", "ConfigMap/second configured", "StatefulSet/web created"}))
		})

		It("still follows a manifest, a rule and a shorter set", func() {
			Expect(again(configMap("child", `{a: "2"}`))).To(ConsistOf("ConfigMap/child configured", "ConfigMap/second removed", "StatefulSet/web removed"))
			with.Rules = map[schema.GroupKind][]applier.Rule{{Kind: "ConfigMap"}: {func(next, _, _ object) error {
				next.Object["data"] = map[string]any{"a": clock.Now().String()}
				return nil
			}}}
			for range 2 {
				clock.Step(time.Second)
				Expect(again(configMap("child", `{a: "2"}`))).To(ConsistOf("ConfigMap/child configured"))
			}
		})

		It("finds another process's stray at once in a kind that it has, and within ten minutes in any", func() {
			with.Prune = false
			reconcile(configMap("stray", "{}"), secret())
			with.Prune = true
			Expect(again(children()...)[3:]).To(ConsistOf("ConfigMap/stray removed"))
			clock.Step(10*time.Minute + time.Second)
			Expect(again(children()...)[3:]).To(ConsistOf("Secret/login removed"))
		})

		It("looks everywhere again once the owner's spec has changed", func() {
			with.Prune = false
			reconcile(secret())
			with.Prune = true
			owner.Generation++
			Expect(again(children()...)[3:]).To(ConsistOf("Secret/login removed"))
		})
	})

	Describe("rules", func() {
		configMaps, deployments := schema.GroupKind{Kind: "ConfigMap"}, schema.GroupKind{Group: "apps", Kind: "Deployment"}

		under(inPlace, func(strategy options) {
			BeforeEach(func() { with.Strategy = strategy.Strategy })

			It("overwrite or preserve a field", func() {
				with.Rules = map[schema.GroupKind][]applier.Rule{configMaps: {applier.Overwrite("data"), applier.Preserve("data", "seed")}}
				reconcile(configMap("child", `{a: "1", seed: first}`))
				editAs("other", child, `{data: {theirs: "1"}}`)
				next := configMap("child", `{a: "2", seed: second}`)
				with.DryRun = true
				Expect(must(attempt(next))[0].Live.Object["data"]).To(Equal(map[string]any{"a": "2", "seed": "first"}))
				with.DryRun = false
				reconcile(next)
				Expect(stored(child, ".data")).To(MatchJSON(`{"a":"2","seed":"first"}`))
				Expect(reconcile(next)).To(ConsistOf("ConfigMap/child unchanged"))
			})

			It("preserve a count that an autoscaler keeps changing", func() {
				with.Rules = map[schema.GroupKind][]applier.Rule{deployments: {applier.Preserve("spec", "replicas")}}
				reconcile(deployment())
				autoscale(deployment(), 5)
				wire.before("WRITE", "/web", func() { autoscale(deployment(), 7) })
				Expect(reconcile(deployment(container(`args: [new]`)))).To(ConsistOf("Deployment/web configured"))
				Expect(stored(deployment(), ".spec.replicas")).To(Equal("7"))
			})

			It("keep the count when replicas are unset", func() {
				reconcile(deployment())
				reconcile(deployment(noReplicas))
				Expect(stored(deployment(), ".spec.replicas")).To(Equal("3"))
			})
		})

		It("work on Go types", func() {
			with.Rules = map[schema.GroupKind][]applier.Rule{deployments: {applier.TypedRule(func(next, live, desired *appsv1.Deployment) error {
				next.Spec.Replicas = new(max(*live.Spec.Replicas, *desired.Spec.Replicas))
				return nil
			})}}
			reconcile(deployment())
			autoscale(deployment(), 5)
			Expect(reconcile(deployment())).To(ConsistOf("Deployment/web unchanged"))
			reconcile(deployment(`{spec: {replicas: 6}}`))
			Expect(stored(deployment(), ".spec.replicas")).To(Equal("6"))
		})

		It("fail the object with their own error", func() {
			objection := errors.New("not today")
			with.Rules = map[schema.GroupKind][]applier.Rule{configMaps: {func(_, _, _ object) error { return objection }}}
			reconcile(child)
			Expect(errorOf(attempt(child))).To(MatchError(objection))
		})
	})
})
