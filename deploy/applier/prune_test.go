package applier_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/deploy/applier"
)

const memberLabel = "applyset.kubernetes.io/part-of"

func recording(with options) options {
	with.Inventory.Name = "release"
	return with
}

func pruning(with options) options {
	with.Prune = true
	return recording(with)
}

func controlledBy(name string) string {
	return `{metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: ` + name + `, uid: uid-of-` + name + `, controller: true}]}}`
}

var _ = Describe("pruning", func() {
	keep, drop, parent := configMap("keep", `{a: "1"}`), configMap("drop", `{a: "1"}`), configMap("release", "{}")
	prune := pruning(serverSide)

	under(strategies, func(with options) {
		It("removes what earlier calls recorded, of any kind and in any namespace", func() {
			createAs("admin", namespace("shop"))
			apply(recording(with), keep, drop, clusterRole("reader"))
			Expect(summary(apply(recording(with), keep, secret(`{metadata: {namespace: shop}}`)))).To(HaveLen(2))
			expected := []string{"ConfigMap/keep unchanged", "ClusterRole/reader removed", "ConfigMap/drop removed", "Secret/login removed"}

			wire.take()
			Expect(summary(apply(dry(pruning(with)), keep))).To(Equal(expected))
			Expect(wire.writes()).To(BeEmpty())

			Expect(summary(apply(pruning(with), keep))).To(Equal(expected))
			Expect(live(drop)).To(BeNil())
			Expect(live(clusterRole("reader"))).To(BeNil())
			Expect(summary(apply(pruning(with), keep))).To(HaveLen(1))
		})

		It("leaves an object that has since got a controller", func() {
			apply(pruning(with), keep, drop)
			editAs("adopter", drop, controlledBy("adopter"))
			Expect(apply(pruning(with), keep)[1]).To(And(HaveField("Outcome", applier.Skipped), HaveField("Warnings", ConsistOf(ContainSubstring("adopter now controls")))))
			Expect(live(drop)).NotTo(BeNil())
		})

		It("removes an object whose controller its own manifest named", func() {
			apply(pruning(with), keep, configMap("drop", "{}", controlledBy("ours")))
			Expect(summary(apply(pruning(with), keep))).To(ContainElement("ConfigMap/drop removed"))
		})

		It("leaves an object that another manager has applied over", func() {
			apply(pruning(with), keep, drop)
			applyAs("other", configMap("drop", `{a: theirs}`))
			Expect(summary(apply(pruning(with), keep))).To(ContainElement("ConfigMap/drop skipped"))
		})

		It("removes an object that others have only added to", func() {
			apply(pruning(with), keep, drop)
			applyAs("other", configMap("drop", `{b: theirs}`))
			Expect(summary(apply(pruning(with), keep))).To(ContainElement("ConfigMap/drop removed"))
		})
	})

	It("keeps its inventory as an ApplySet, and writes it only when it changes", func() {
		createAs("admin", namespace("shop"))
		apply(prune, keep, deployment(`{metadata: {namespace: shop}}`))
		// The ID is the unpadded URL-safe base64 of the SHA-256 of "release.default.ConfigMap.".
		const id = "applyset-sfBrkv_LEGaBh7Eg1oF2TET1WlK4tJkVz2r899T-T7I-v1"
		Expect(live(parent).GetLabels()).To(Equal(map[string]string{"applyset.kubernetes.io/id": id}))
		Expect(live(keep).GetLabels()).To(Equal(map[string]string{memberLabel: id}))
		Expect(live(parent).GetAnnotations()).To(Equal(map[string]string{
			"applyset.kubernetes.io/tooling":               "applysim/v1",
			"applyset.kubernetes.io/contains-group-kinds":  "ConfigMap,Deployment.apps",
			"applyset.kubernetes.io/additional-namespaces": "shop",
		}))
		apply(prune, keep)
		Expect(live(parent).GetAnnotations()).To(And(HaveLen(2), HaveKeyWithValue("applyset.kubernetes.io/contains-group-kinds", "ConfigMap")))
		wire.take()
		apply(prune, keep)
		Expect(wire.writes()).NotTo(ContainElement(HaveSuffix("/release")))
	})

	It("stores no inventory in a dry run", func() {
		apply(dry(prune), keep)
		Expect(live(parent)).To(BeNil())
	})

	It("records a kind before the first object of it is written", func() {
		wire.on("PATCH", "/secrets/login", always, loseReply)
		Expect(errorOf(try(recording(serverSide), secret()))).To(HaveOccurred())
		Expect(summary(apply(prune, keep))).To(ContainElement("Secret/login removed"))
	})

	It("stays inside its inventory, whatever labels others carry", func() {
		apply(prune, keep, drop)
		copied := configMap("copied", "{}")
		copied.SetLabels(live(keep).GetLabels())
		createAs("other", copied)
		createAs("other", configMap("unrelated", "{}"))
		apply(options{Inventory: applier.Inventory{Name: "another"}}, drop)
		Expect(summary(apply(prune, keep))).To(Equal([]string{"ConfigMap/keep unchanged", "ConfigMap/copied skipped"}))
		Expect(wire.writes()).To(notDelete())
	})

	It("removes nothing after a failure, and forgets nothing", func() {
		apply(prune, keep, secret())
		results, _ := try(prune, deployment(`{spec: {replicas: -1}}`))
		Expect(summary(results)).To(Equal([]string{"Deployment/web failed", "ConfigMap/keep skipped", "Secret/login skipped"}))
		Expect(summary(apply(prune, keep))).To(ContainElement("Secret/login removed"))
	})

	It("writes nothing if it cannot list", func() {
		apply(prune, keep, drop)
		wire.take()
		wire.on("GET", "/configmaps", always, answer(forbidden))
		results, err := try(prune, keep)
		Expect(err).To(MatchError(ContainSubstring("list ConfigMap")))
		Expect(summary(results)).To(Equal([]string{"ConfigMap/keep skipped"}))
		Expect(wire.writes()).To(BeEmpty())
	})

	It("does not remove an object that is applied under another API version", func() {
		scaler := `{kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
		apply(prune, parse(scaler, `{apiVersion: autoscaling/v2}`))
		Expect(apply(prune, parse(scaler, `{apiVersion: autoscaling/v1}`))).To(HaveLen(1))
	})

	It("spares a newcomer that takes the name just before the delete", func() {
		apply(prune, keep, drop)
		wire.before("DELETE", "/drop", func() {
			remove(drop)
			createAs("other", drop)
		})
		Expect(summary(apply(prune, keep))).To(ContainElement("ConfigMap/drop skipped"))
		Expect(live(drop)).NotTo(BeNil())
	})

	It("spares an object that is adopted just before the delete", func() {
		apply(prune, keep, drop)
		wire.before("DELETE", "/drop", func() { editAs("adopter", drop, controlledBy("adopter")) })
		Expect(summary(apply(prune, keep))).To(ContainElement("ConfigMap/drop skipped"))
	})

	It("counts an object that is already gone as removed", func() {
		apply(prune, keep, drop)
		wire.before("DELETE", "/drop", func() { remove(drop) })
		Expect(summary(apply(prune, keep))).To(ContainElement("ConfigMap/drop removed"))
	})

	It("waits for all under one deadline, and names the finalizers", func() {
		apply(prune, keep, drop)
		hold(keep)
		hold(drop)
		with := prune
		with.DeleteTimeout = 5 * time.Second
		results, err := try(with)
		Expect(err).To(MatchError(ContainSubstring("test.example/hold")))
		Expect(summary(results)).To(Equal([]string{"ConfigMap/drop failed", "ConfigMap/keep failed"}))
		Expect(clock.elapsed()).To(Equal(5 * time.Second))
	})

	It("keeps what holds data until that is permitted", func() {
		apply(prune, keep, claim("1Gi"), namespace("shop"))
		Expect(summary(apply(prune, keep))[1:]).To(Equal([]string{"PersistentVolumeClaim/data skipped", "Namespace/shop skipped"}))
		with := prune
		with.AllowDataLoss = true
		clock.onPause = func() { release(claim("1Gi")) }
		Expect(summary(apply(with, keep, namespace("shop")))).To(ContainElement("PersistentVolumeClaim/data removed"))
	})

	It("never removes the namespace or the CRD of what it has just applied", func() {
		with := prune
		with.AllowDataLoss, with.Namespace = true, "shop"
		apply(with, disk(`{size: 1}`), diskCRD(), namespace("shop"))
		Expect(summary(apply(with, disk(`{size: 1}`)))).To(Equal([]string{"Disk/one unchanged", "CustomResourceDefinition/disks.test.example skipped", "Namespace/shop skipped"}))
	})

	It("removes a resource before its CRD", func() {
		with := prune
		with.AllowDataLoss = true
		apply(with, keep, disk(`{size: 1}`), diskCRD())
		Expect(summary(apply(with, keep))[1:]).To(Equal([]string{"Disk/one removed", "CustomResourceDefinition/disks.test.example removed"}))
	})

	It("does not take a failed discovery for a kind that has gone", func() {
		apply(prune, keep, deployment())
		wire.on("GET", "/apis", always, answer(internal))
		Expect(errorOf(try(prune, keep))).To(HaveOccurred())
		wire.traps = nil
		Expect(summary(apply(prune, keep))).To(ContainElement("Deployment/web removed"))
	})

	It("refuses to take over a ConfigMap that is no inventory of its own", func() {
		createAs("other", parent)
		Expect(refusal(prune, keep)).To(MatchError(applier.ErrNotOurs))
		Expect(refusal(prune, parent)).To(MatchError(ContainSubstring("name of the inventory")))
		Expect(wire.writes()).To(BeEmpty())
	})

	It("reads every page of a long list, past a failed request", func() {
		many := make([]object, 501)
		for i := range many {
			many[i] = configMap(fmt.Sprintf("c%03d", i), "{}")
		}
		apply(prune, many...)
		wire.on("GET", "/configmaps", 1, answer(internal))
		Expect(summary(apply(prune, many[:500]...))[500:]).To(Equal([]string{"ConfigMap/c500 removed"}))
	})
})

var _ = Describe("deleting", func() {
	mine := configMap("mine", `{a: "1"}`)
	deleteAll := func(with applier.DeleteOptions, objects ...object) (applier.Results, error) {
		return newApplier().Delete(ctx, applier.Objects(objects), with)
	}
	keyed := func(name, key string) object {
		return configMap(name, "{}", annotated(`pipecd.dev/resource-key: "v1:ConfigMap:default:`+key+`"`))
	}

	It("removes its own objects in reverse order, and passes over absent ones", func() {
		apply(serverSide, mine, deployment())
		objects := []object{mine, secret(), disk("{}"), deployment()}
		expected := []string{"Deployment/web removed", "Disk/one unchanged", "Secret/login unchanged", "ConfigMap/mine removed"}
		planned, err := deleteAll(applier.DeleteOptions{DryRun: true}, objects...)
		Expect(summary(planned), err).To(Equal(expected))
		results, err := deleteAll(applier.DeleteOptions{}, objects...)
		Expect(summary(results), err).To(Equal(expected))
		Expect(live(mine)).To(BeNil())
	})

	It("goes by the resource key, and answers not-found for what is someone else's", func() {
		createAs("other", keyed("keyed", "keyed"))
		createAs("other", secret(`{data: {a: YQ==}}`))
		apply(serverSide, keyed("copy", "keyed"))
		results, err := deleteAll(applier.DeleteOptions{}, keyed("keyed", ""), keyed("copy", ""), secret())
		Expect(summary(results)).To(Equal([]string{"Secret/login failed", "ConfigMap/copy failed", "ConfigMap/keyed removed"}))
		Expect(failureIn(results, err)).To(And(beClassed(applier.ClassNotFound), MatchError(applier.ErrNotOurs)))
	})

	It("spares a newcomer that takes the name after the ownership check", func() {
		apply(serverSide, mine)
		wire.before("DELETE", "/mine", func() {
			remove(mine)
			createAs(manager, mine)
		})
		results, err := deleteAll(applier.DeleteOptions{}, mine)
		Expect(summary(results), err).To(Equal([]string{"ConfigMap/mine skipped"}))
		Expect(live(mine)).NotTo(BeNil())
	})

	It("needs the separate permission for a claim", func() {
		apply(serverSide, claim("1Gi"))
		Expect(errorOf(deleteAll(applier.DeleteOptions{}, claim("1Gi")))).To(MatchError(applier.ErrDataLoss))
	})
})
