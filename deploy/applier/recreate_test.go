package applier_test

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
)

const headless = `{spec: {clusterIP: None}}`

var forceReplace = options{Strategy: applier.ForceReplace}

func notDelete() OmegaMatcher { return Not(ContainElement(HavePrefix("DELETE"))) }

var _ = Describe("an immutable change", func() {
	under(inPlace, func(with options) {
		DescribeTable("fails clearly, and is recreated only on request",
			func(old, changed object, field string) {
				if old.GetKind() == "Disk" {
					apply(with, diskCRD())
				}
				clock.onPause = func() { release(old) }
				apply(with, old)
				before := uid(old)
				Expect(refusal(with, changed)).To(beClassed(applier.ClassImmutable, field))
				Expect(refusal(dry(with), changed)).To(beClassed(applier.ClassImmutable, field))
				Expect(outcome(dry(recreating(with)), changed)).To(Equal(applier.Recreated))
				Expect(uid(old)).To(Equal(before))

				Expect(outcome(recreating(with), changed)).To(Equal(applier.Recreated))
				Expect(uid(old)).NotTo(Equal(before))
				Expect(outcome(recreating(with), changed)).To(Equal(applier.Unchanged))
			},
			Entry("a Deployment's selector", deployment(), deployment(newSelector), ".spec.selector"),
			Entry("a Job's template", job(), job(podSpec(`containers: [{name: app, image: "task:2"}]`)), ".spec.template"),
			Entry("a Service's address", service(), service(headless), ".spec.clusterIPs[0]"),
			Entry("a binding's role", roleBinding("reader"), roleBinding("lister"), ".roleRef"),
			Entry("a StatefulSet's claim templates", statefulSet(), statefulSet(claimTemplate("2Gi")), ".spec.volumeClaimTemplates"),
			Entry("a sealed ConfigMap", configMap("a", `{a: "1"}`, `{immutable: true}`), configMap("a", `{a: "2"}`, `{immutable: true}`), ".data"),
			Entry("a field under a CEL rule, whatever its message", disk(`{tier: slow}`), disk(`{tier: fast}`), ".spec.tier"),
		)

		It("is told from a leftover that comes with it", func() {
			apply(with, deployment())
			Expect(refusal(with, deployment(newSelector, `{spec: {strategy: {type: Recreate}}}`))).To(beClassed(applier.ClassImmutable, ".spec.selector"))
		})

		It("is not what an admission policy's denial is", func() {
			apply(with, configMap("a", `{a: "1"}`))
			denial := apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, "a", nil)
			denial.ErrStatus.Details.Causes = []metav1.StatusCause{{Message: "frozen"}}
			for _, verb := range []string{"PATCH", "PUT", "dry-PUT"} {
				wire.on(verb, "/configmaps/a", always, answer(denial))
			}
			Expect(refusal(recreating(with), configMap("a", `{a: "2"}`))).To(beClassed(applier.ClassInvalid))
			Expect(wire.writes()).To(notDelete())
		})
	})
})

var _ = Describe("recreating", func() {
	under(strategies, func(with options) {
		with = recreating(with)

		DescribeTable("deletes nothing for an invalid manifest",
			func(old, bad object, field string) {
				apply(with, service(`{metadata: {name: other}, spec: {type: NodePort, clusterIP: 10.0.0.77, ports: [{port: 80, nodePort: 30077}]}}`), old)
				Expect(refusal(with, bad)).To(And(HaveField("Class", applier.ClassInvalid), HaveField("Fields", ContainElement(field))))
				Expect(wire.writes()).To(notDelete())
			},
			Entry("a new selector beside a bad count", deployment(), deployment(newSelector, `{spec: {replicas: -1}}`), ".spec.replicas"),
			Entry("an old selector that misses the new labels", deployment(), deployment(`{spec: {template: {metadata: {labels: {app: other}}}}}`), ".spec.template.metadata.labels"),
			Entry("a port out of range", service(), service(`{spec: {ports: [{port: 70000}]}}`), ".spec.ports[0].port"),
			Entry("an address that is taken", service(headless), service(`{spec: {clusterIP: 10.0.0.77}}`), ".spec.clusterIPs"),
			Entry("a node port that is taken", service(headless), service(`{spec: {clusterIP: 10.0.0.78, type: NodePort, ports: [{port: 80, nodePort: 30077}]}}`), ".spec.ports[0].nodePort"),
			Entry("a node port out of range", service(headless), service(`{spec: {clusterIP: 10.0.0.78, type: NodePort, ports: [{port: 80, nodePort: 80}]}}`), ".spec.ports[0].nodePort"),
		)

		It("is not misled by a Service's own node port", func() {
			pinned := `{spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}`
			apply(with, service(pinned, `{spec: {clusterIP: 10.0.0.80}}`))
			Expect(outcome(with, service(pinned, `{spec: {clusterIP: 10.0.0.81}}`))).To(Equal(applier.Recreated))
			Expect(stored(service(), ".spec.ports[0].nodePort")).To(Equal("30080"))
		})

		It("deletes nothing if the server would forbid the create", func() {
			apply(with, deployment())
			wire.on("dry-POST", "/deployments", always, answer(forbidden))
			Expect(refusal(with, deployment(newSelector))).To(MatchError(ContainSubstring("not for you")))
			Expect(wire.writes()).To(notDelete())
		})

		It("puts the old object back if the create fails after all", func() {
			apply(with, job())
			editAs("other", job(), annotated(`theirs: "1"`))
			wire.before("DELETE", "/task", func() { wire.on("WRITE", "", 1, answer(forbidden)) })
			Expect(refusal(with, job(podSpec(`containers: [{name: app, image: "task:2"}]`)))).To(MatchError(ContainSubstring("was put back")))
			Expect(stored(job(), firstApp+".image")).To(Equal("task:1"))
			Expect(managers(job())).To(ContainElement("other/Update"))
		})

		It("spares a newcomer that takes the name just before the delete", func() {
			apply(with, deployment())
			var newcomer string
			wire.before("DELETE", "/web", func() {
				remove(deployment())
				createAs("other", deployment())
				newcomer = uid(deployment())
			})
			Expect(refusal(with, deployment(newSelector))).To(And(HaveField("Class", applier.ClassConflict), MatchError(applier.ErrNotOurs)))
			Expect(uid(deployment())).To(Equal(newcomer))
		})

		It("spares a newcomer that takes the name just after the delete", func() {
			apply(with, deployment())
			var newcomer string
			wire.before("DELETE", "/web", func() {
				wire.before("WRITE", "", func() {
					createAs("other", deployment())
					newcomer = uid(deployment())
				})
			})
			Expect(errorOf(try(with, deployment(newSelector)))).To(HaveOccurred())
			Expect(uid(deployment())).To(Equal(newcomer))
		})

		It("counts an object that is already gone as deleted", func() {
			apply(with, deployment())
			wire.before("DELETE", "/web", func() { remove(deployment()) })
			Expect(outcome(with, deployment(newSelector))).To(Equal(applier.Recreated))
		})

		It("waits until the old object is gone", func() {
			apply(with, deployment())
			hold(deployment())
			clock.onPause = func() {
				if clock.elapsed() > 30*time.Second {
					release(deployment())
				}
			}
			Expect(outcome(with, deployment(newSelector))).To(Equal(applier.Recreated))
			Expect(stored(deployment(), ".metadata.deletionTimestamp")).To(BeEmpty())
		})

		It("names the finalizers that block it, at the deadline given", func() {
			with := with
			with.DeleteTimeout = 10 * time.Second
			apply(with, deployment())
			hold(deployment())
			blocked, _ := errors.AsType[*applier.TerminatingError](refusal(with, deployment(newSelector)))
			Expect(blocked).To(Equal(&applier.TerminatingError{Finalizers: []string{"test.example/hold"}, Waited: 10 * time.Second}))
			Expect(blocked).To(MatchError(ContainSubstring("test.example/hold")))
		})

		It("does not write into an object that is terminating", func() {
			apply(with, configMap("a", `{mode: one}`))
			hold(configMap("a", "{}"))
			remove(configMap("a", "{}"))
			clock.onPause = func() { release(configMap("a", "{}")) }
			Expect(outcome(with, configMap("a", `{mode: two}`))).To(Equal(applier.Recreated))
			Expect(stored(configMap("a", "{}"), ".data.mode")).To(Equal("two"))
			Expect(stored(configMap("a", "{}"), ".metadata.deletionTimestamp")).To(BeEmpty())
		})

		It("never recreates a claim without the separate permission", func() {
			apply(with, claim("2Gi"))
			Expect(refusal(with, claim("1Gi"))).To(And(beClassed(applier.ClassImmutable, ".spec"), MatchError(applier.ErrDataLoss)))
			Expect(wire.writes()).To(notDelete())

			with := with
			with.AllowDataLoss = true
			clock.onPause = func() { release(claim("1Gi")) }
			Expect(outcome(with, claim("1Gi"))).To(Equal(applier.Recreated))
		})

		It("never recreates a bound claim to shrink it", func() {
			apply(with, claim("2Gi"))
			editAs("binder", claim("2Gi"), `{spec: {volumeName: volume-1}}`)
			bound := client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}`))
			Expect(admin.Status().Patch(ctx, placed(claim("2Gi")), bound)).To(Succeed())
			Expect(refusal(with, claim("1Gi"))).To(And(beClassed(applier.ClassImmutable, ".spec.resources.requests.storage"), MatchError(applier.ErrDataLoss)))
			Expect(wire.writes()).To(notDelete())
		})

		It("leaves a StatefulSet's pods and claims to its successor", func() {
			apply(with, statefulSet())
			var finalizers string
			clock.onPause = func() {
				finalizers = stored(statefulSet(), ".metadata.finalizers[*]")
				release(statefulSet())
			}
			apply(with, statefulSet(claimTemplate("2Gi")))
			Expect(finalizers).To(Equal(metav1.FinalizerOrphanDependents))
		})

		It("leaves it no pods that lack a new claim, which it could never roll", func() {
			apply(with, statefulSet())
			clock.onPause = func() { Fail("the pods are being orphaned") }
			more := statefulSet()
			spec := more.Object["spec"].(map[string]any)
			spec["volumeClaimTemplates"] = append(spec["volumeClaimTemplates"].([]any), parse(`{metadata: {name: wal}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`).Object)
			Expect(outcome(with, more)).To(Equal(applier.Recreated))
		})

		It("keeps a StatefulSet whose claims would go with it", func() {
			fragile := `{spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}`
			apply(with, statefulSet(fragile))
			Expect(refusal(with, statefulSet(fragile, newSelector))).To(MatchError(applier.ErrDataLoss))
			Expect(wire.writes()).To(notDelete())
		})
	})
})

var _ = Describe("replacing", func() {
	replace := options{Strategy: applier.Replace}

	It("discards the fields of others, but not their finalizers or the cluster's notes", func() {
		apply(replace, deployment(`{metadata: {finalizers: [test.example/ours]}}`))
		editAs("other", deployment(), `{metadata: {labels: {theirs: "1"}, finalizers: [test.example/ours, test.example/hold], annotations: {deployment.kubernetes.io/revision: "4"}}}`)
		Expect(outcome(replace, deployment())).To(Equal(applier.Configured))
		Expect(stored(deployment(), ".metadata.labels")).To(BeEmpty())
		Expect(stored(deployment(), ".metadata.finalizers[*]")).To(Equal("test.example/hold"))
		Expect(live(deployment()).GetAnnotations()).To(HaveKey("deployment.kubernetes.io/revision"))
	})

	It("keeps a Service's allocated address", func() {
		apply(replace, service())
		address := stored(service(), ".spec.clusterIP")
		Expect(outcome(replace, service(`{spec: {ports: [{port: 81}]}}`))).To(Equal(applier.Configured))
		Expect(stored(service(), ".spec.clusterIP")).To(Equal(address))
	})

	It("warns that a Service stays headless", func() {
		apply(replace, service(headless))
		Expect(apply(replace, service())[0].Warnings).To(ConsistOf(ContainSubstring("stays headless")))
		Expect(outcome(forceReplace, service(`{spec: {ports: [{port: 81}]}}`))).To(Equal(applier.Recreated))
	})

	It("keeps a claim's volume, and the class that admission gave it", func() {
		createAs("admin", parse(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: test.example/disk,
			metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`))
		Eventually(func() any { return apply(dry(replace), claim("1Gi"))[0].Live.Object["spec"] }, "1m").Should(HaveKey("storageClassName"))
		apply(replace, claim("1Gi"))
		editAs("binder", claim("1Gi"), `{spec: {volumeName: volume-1}}`)
		Expect(outcome(replace, claim("1Gi"))).To(Equal(applier.Unchanged))
	})

	under([]applier.Strategy{applier.Replace, applier.ForceReplace}, func(with options) {
		with.RecreateImmutable, with.AllowDataLoss = true, true

		DescribeTable("takes nothing that a controller assigned for a change",
			func(manifest object, controller, assigned string) {
				apply(with, manifest)
				editAs(controller, manifest, assigned)
				result := apply(with, manifest)[0]
				Expect(result.Outcome).To(Equal(applier.Unchanged), result.Diff())
			},
			Entry("a claim's class", claim("1Gi"), "kube-controller-manager", `{spec: {storageClassName: standard}}`),
			Entry("a claim's class, from any controller", claim("1Gi"), "storage-operator", `{spec: {storageClassName: standard, volumeName: disk}}`),
			Entry("a Node's range", parse(`{apiVersion: v1, kind: Node, metadata: {name: one}}`), "ipam", `{spec: {podCIDR: 10.1.0.0/24, podCIDRs: [10.1.0.0/24], providerID: "cloud://one", taints: null}}`),
			Entry("a token", token(), "kube-controller-manager", `{metadata: {annotations: {kubernetes.io/service-account.uid: "1"}}, data: {token: YQ==, ca.crt: YQ==, namespace: YQ==}}`),
			Entry("aggregated rules", parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}`),
				"clusterrole-aggregation-controller", `{rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`),
		)

		It("still discards what an earlier author wrote", func() {
			createAs("old-tool", configMap("a", `{a: "1", b: "1"}`, `{immutable: true}`))
			Expect(outcome(with, configMap("a", `{a: "1"}`, `{immutable: true}`))).To(Equal(applier.Recreated))
		})
	})

	It("discards a controller's other edits beside the field that has to stay", func() {
		apply(replace, claim("1Gi"))
		editAs("storage-operator", claim("1Gi"), `{metadata: {labels: {theirs: "1"}}, spec: {storageClassName: standard}}`)
		Expect(outcome(replace, claim("1Gi"))).To(Equal(applier.Configured))
		Expect(stored(claim("1Gi"), ".metadata.labels")).To(BeEmpty())
	})

	Context("by force", func() {
		It("skips an object that already equals its manifest", func() {
			apply(serverSide, deployment())
			apply(forceReplace, job())
			wire.take()
			Expect(summary(apply(forceReplace, deployment(), job()))).To(HaveEach(HaveSuffix("unchanged")))
			Expect(wire.writes()).To(BeEmpty())
		})

		It("runs a Job again on request", func() {
			before := apply(forceReplace, job())[0].Live.GetUID()
			Expect(outcome(options{Strategy: applier.ForceReplace, RecreateUnchanged: true}, job())).To(Equal(applier.Recreated))
			Expect(live(job()).GetUID()).NotTo(Equal(before))
		})

		It("updates a Namespace in place", func() {
			apply(forceReplace, namespace("shop"))
			labelled := namespace("shop")
			labelled.SetLabels(map[string]string{"team": "blue"})
			Expect(outcome(forceReplace, labelled)).To(Equal(applier.Configured))
			Expect(wire.writes()).To(notDelete())
		})
	})
})
