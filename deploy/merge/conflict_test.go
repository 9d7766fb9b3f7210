package merge_test

import (
	"errors"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/deploy/merge"
)

func conflictsOf(at place, recorded, desired, live string) []merge.Conflict {
	GinkgoHelper()
	result, err := at.merge(recorded, desired, live, merge.Options{DetectConflicts: true})
	var conflict *merge.ConflictError
	if errors.As(err, &conflict) {
		Expect(result).To(BeNil())
		return conflict.Conflicts
	}
	Expect(err).NotTo(HaveOccurred())
	return nil
}

// Each entry gives recorded, desired and live, then the conflicts.
var _ = Describe("conflict detection", func() {
	const app = `.spec.containers[name="app"]`

	DescribeTable("reports", func(at place, recorded, desired, live string, expected ...string) {
		var found []string
		for _, conflict := range conflictsOf(at, recorded, desired, live) {
			found = append(found, fmt.Sprint(conflict.Change, " ", conflict.Path))
		}
		Expect(found).To(Equal(expected))
	},
		Entry("a changed field that would be set back", deployment, "replicas: 1", "replicas: 1", "replicas: 2", "changed .spec.replicas"),
		Entry("a changed field that would be removed", deployment, "replicas: 1", "", "replicas: 2", "changed .spec.replicas"),
		Entry("a removed field that would come back", metadata, "labels: {a: b}", "labels: {a: b}", "", "removed .metadata.labels.a"),
		Entry("an unrecorded field that would be overwritten", deployment, "", "replicas: 1", "replicas: 2", "added .spec.replicas"),
		Entry("an unrecorded field that null would delete", deployment, "", "replicas: null", "replicas: 2", "added .spec.replicas"),
		Entry("another writer's key that retainKeys would discard", pod,
			"volumes: [{name: a}]", "volumes: [{name: a, emptyDir: {}}]", "volumes: [{name: a, hostPath: {path: /a}}]", `added .spec.volumes[name="a"].hostPath`),
		Entry("a removed item once", container, "env: [{name: A, value: a}]", "env: [{name: A, value: a}]", "env: []", "removed "+app+`.env[name="A"]`),
		Entry("a removed scalar item", metadata, "finalizers: [a, b]", "finalizers: [a, b]", "finalizers: [b]", `removed .metadata.finalizers[="a"]`),
		Entry("a change inside an item that would be removed", pod,
			"containers: [{name: app, image: a}]", "containers: []", "containers: [{name: app, image: b}]", "changed "+app+".image"),
		Entry("a replaced list as a whole", container, "args: [a, b]", "args: [a, b]", "args: [b, a]", "changed "+app+".args"),
		Entry("an item that replacing a list would lose", container, "args: [a]", "args: [a]", "args: [a, b]", "changed "+app+".args"),
		Entry("a label that replacing a selector would lose", budget,
			"selector: {matchLabels: {a: b}}", "selector: {matchLabels: {a: b}}", "selector: {matchLabels: {a: b, c: d}}", "changed .spec.selector"),
		Entry("every conflict, sorted, with its path", service,
			"type: NodePort, ports: [{port: 53, name: a}], clusterIP: x", "type: NodePort, ports: [{port: 53, name: a}], clusterIP: x",
			"type: ClusterIP, ports: [{port: 53, protocol: TCP, name: b}], clusterIP: z",
			"changed .spec.clusterIP", `changed .spec.ports[port=53,protocol="TCP"].name`, "changed .spec.type"),
	)

	DescribeTable("finds none", func(at place, recorded, desired, live string) {
		Expect(conflictsOf(at, recorded, desired, live)).To(BeEmpty())
	},
		Entry("when only the manifest changed", deployment, "replicas: 1", "replicas: 2", "replicas: 1"),
		Entry("when both sides made the same change", deployment, "replicas: 1", "replicas: 2", "replicas: 2"),
		Entry("when both sides removed an item", container, "env: [{name: A}, {name: B}]", "env: [{name: B}]", "env: [{name: B}]"),
		Entry("for additions that survive", container, "env: [{name: A}]", "env: [{name: A}]", "tty: true, env: [{name: B}, {name: A}]"),
		Entry("for defaults in a withdrawn struct", container, "livenessProbe: {tcpSocket: {port: 1}}", "", "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 10}"),
		Entry("for defaults in a replaced list", statefulSet,
			"volumeClaimTemplates: [{spec: {}}]", "volumeClaimTemplates: [{spec: {}}]", "volumeClaimTemplates: [{spec: {volumeMode: Filesystem}}]"),
		Entry("for values that the server does not store", container, "tty: false, args: [], resources: {}", "tty: false, args: [], resources: {}", ""),
		Entry("for a respelt quantity", container, "resources: {limits: {cpu: 0.5}}", "resources: {limits: {cpu: 2}}", "resources: {limits: {cpu: 500m}}"),
		Entry("when nothing is live", deployment, "replicas: 1", "replicas: 1", none),
	)

	It("gives the three values", func() {
		Expect(conflictsOf(container, "image: a", "image: b", "image: c")).To(Equal([]merge.Conflict{
			{Path: app + ".image", Change: merge.Changed, Recorded: "a", Merged: "b", Live: "c"},
		}))
	})

	It("gives no value of a Secret", func() {
		_, err := secret.merge("key: b2xk", "key: bmV3", "key: bGl2ZQ==", merge.Options{DetectConflicts: true})
		Expect(err).To(Equal(&merge.ConflictError{Conflicts: []merge.Conflict{{Path: ".data.key", Change: merge.Changed}}}))
		Expect(err).To(MatchError("the merge would undo changes to the live object: .data.key was changed"))
	})
})
