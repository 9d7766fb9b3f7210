package applier_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/deploy/applier"
)

// ownedBy gives a manifest references to live owners.
func ownedBy(manifest object, owners ...object) object {
	GinkgoHelper()
	var references []metav1.OwnerReference
	for _, owner := range owners {
		references = append(references, metav1.OwnerReference{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: live(owner).GetUID()})
	}
	manifest = manifest.DeepCopy()
	manifest.SetOwnerReferences(references)
	return manifest
}

func pod(name, spec string) object {
	return parse(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, image: "web:1"}], %s}}`, name, spec))
}

func volume() object {
	return parse(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}`)
}

var _ = Describe("what the garbage collector would take along", func() {
	prune := pruning(serverSide)
	first, second := configMap("first", "{}"), configMap("second", "{}")
	keptFor := func(text string) OmegaMatcher {
		return And(HaveField("Outcome", applier.Skipped), HaveField("Warnings", ConsistOf(ContainSubstring(text))))
	}

	DescribeTable("keeps its owner from being pruned or deleted, until that is permitted",
		func(owner, data object) {
			if owner.GetKind() == "Disk" {
				apply(serverSide, diskCRD())
			}
			apply(prune, owner)
			createAs("controller", ownedBy(data, owner))
			Expect(apply(prune)).To(ConsistOf(keptFor(data.GetKind())))
			Expect(errorOf(newApplier().Delete(ctx, applier.Objects([]object{owner}), applier.DeleteOptions{}))).To(MatchError(applier.ErrDataLoss))
			with := prune
			with.AllowDataLoss = true
			Expect(summary(apply(with))).To(ConsistOf(HaveSuffix("removed")))
		},
		Entry("a claim of a StatefulSet whose policy says Retain", statefulSet(), claim("1Gi")),
		Entry("a claim of a custom resource", disk("{}"), claim("1Gi")),
		Entry("a claim of a ConfigMap", first, claim("1Gi")),
		Entry("a claim of a cluster-scoped owner", clusterRole("tenant"), claim("1Gi")),
		Entry("a volume", clusterRole("tenant"), volume()),
		Entry("a namespace", clusterRole("tenant"), namespace("shop")),
		Entry("a CRD", clusterRole("tenant"), diskCRD()),
	)

	under(strategies, func(with options) {
		It("keeps its owner from being recreated", func() {
			apply(with, statefulSet(), deployment())
			createAs("controller", ownedBy(claim("1Gi"), statefulSet()))
			Expect(refusal(recreating(with), statefulSet(newSelector))).To(And(HaveField("Class", applier.ClassImmutable), MatchError(applier.ErrDataLoss)))
			Expect(outcome(recreating(with), deployment(newSelector))).To(Equal(applier.Recreated))
			clock.onPause = func() { release(statefulSet()) }
			Expect(outcome(recreating(with), statefulSet(claimTemplate("2Gi")))).To(Equal(applier.Recreated), "orphaning takes nothing along")
		})
	})

	It("is followed through other owners, in whichever version is served", func() {
		apply(prune, first)
		createAs("operator", ownedBy(statefulSet(), first))
		createAs("controller", ownedBy(claim("1Gi"), statefulSet()))
		Expect(apply(prune)).To(ConsistOf(keptFor("PersistentVolumeClaim/default/data")))
		editAs("controller", claim("1Gi"), `{metadata: {ownerReferences: [{apiVersion: apps/v1beta2, kind: StatefulSet, name: web, uid: `+uid(statefulSet())+`}]}}`)
		Expect(apply(prune)).To(ConsistOf(keptFor("PersistentVolumeClaim/default/data")))
	})

	It("stays while it has another owner, which is then kept", func() {
		apply(prune, first, second)
		createAs("controller", ownedBy(claim("1Gi"), first, second))
		for _, with := range []options{dry(prune), prune, prune} {
			Expect(apply(with)).To(ContainElement(And(HaveField("Ref.Name", "second"), keptFor("data"))))
		}
		Expect(live(first)).To(BeNil())
	})

	It("is not lost in a circle of owners", func() {
		apply(prune, secret())
		createAs("other", first)
		createAs("other", ownedBy(second, first))
		applyAs("other", ownedBy(first, second))
		createAs("controller", ownedBy(claim("1Gi"), first))
		Expect(summary(apply(prune))).To(ConsistOf("Secret/login removed"))
	})

	It("is no data if it is a pod's ephemeral volume", func() {
		scratch := pod("job", `volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]`)
		apply(prune, scratch)
		named := claim("1Gi")
		named.SetName("job-scratch")
		createAs("controller", ownedBy(named, scratch))
		Expect(summary(apply(prune))).To(ConsistOf("Pod/job removed"))
	})

	It("is presumed of what usually owns claims, if they may not be listed", func() {
		apply(serverSide, diskCRD())
		apply(prune, first, statefulSet(), disk("{}"))
		wire.on("GET", "/persistentvolumeclaims", always, answer(forbidden))
		Expect(apply(prune)).To(HaveExactElements(
			And(HaveField("Outcome", applier.Removed), HaveField("Warnings", ConsistOf(ContainSubstring("not for you")))),
			keptFor("not for you"), keptFor("not for you")))
	})

	It("stops a delete if the search for it fails", func() {
		apply(prune, first)
		wire.on("GET", "/persistentvolumeclaims", always, answer(internal))
		Expect(refusal(prune)).To(beClassed(applier.ClassOther))
		Expect(live(first)).NotTo(BeNil())
	})
})
