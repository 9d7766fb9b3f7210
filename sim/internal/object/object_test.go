package object_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/object"
)

func TestObject(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "object")
}

func parse(text string) *unstructured.Unstructured {
	GinkgoHelper()
	parsed := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), &parsed.Object)).To(Succeed())
	return parsed
}

func podChanges(before, after string) []object.Change {
	GinkgoHelper()
	schema, err := fieldmanager.SchemaFor(parse("{apiVersion: v1, kind: Pod}").GroupVersionKind())
	Expect(err).NotTo(HaveOccurred())
	return object.Changes(parse(before).Object, parse(after).Object, schema.Root())
}

var _ = DescribeTable("the changes between two states",
	func(before, after string, want ...string) {
		var got []string
		for _, change := range podChanges(before, after) {
			got = append(got, fmt.Sprintf("%s (%s): %v > %v", change.Path, change.Path.Owned(), change.Before, change.After))
		}
		Expect(got).To(HaveExactElements(want))
	},
	Entry("go into a map that was added", "{}", "{spec: {securityContext: {runAsUser: 0}}}",
		".spec.securityContext.runAsUser (.spec.securityContext.runAsUser): <nil> > 0"),
	Entry("count an empty map", "{spec: {os: {name: a}}}", "{spec: {os: {name: a}, affinity: {}}}", ".spec.affinity (.spec.affinity): <nil> > map[]"),
	Entry("pair keyed items in any order", "{spec: {containers: [{name: a}, {name: b, image: x}]}}", "{spec: {containers: [{name: b}, {name: a}]}}",
		`.spec.containers[name="b"].image (.spec.containers[name="b"].image): x > <nil>`),
	Entry("pair a set by value", "{metadata: {finalizers: [a, b]}}", "{metadata: {finalizers: [b]}}",
		`.metadata.finalizers[="a"] (.metadata.finalizers[="a"]): a > <nil>`),
	Entry("go into an atomic list, which is owned whole", "{spec: {tolerations: [{key: a}]}}", "{spec: {tolerations: [{key: a, value: b}]}}",
		".spec.tolerations[0].value (.spec.tolerations): <nil> > b"),
	Entry("show a repeated key", "{spec: {volumes: [{name: a}]}}", "{spec: {volumes: [{name: a}, {name: a}]}}",
		".spec.volumes (.spec.volumes): <nil> > [map[name:a] map[name:a]]"),
)

var _ = Describe("a path", func() {
	It("does not lie within a key that is only the start of its own", func() {
		label := object.PathOf("metadata", "labels", "app.kubernetes.io/name")
		Expect(label.Under("metadata", "labels")).To(BeTrue())
		Expect(label.Under("metadata", "labels", "app")).To(BeFalse())
	})

	It("has the managers of all that is below it", func() {
		owned := parse(`{metadata: {managedFields: [{manager: a, fieldsV1: {"f:data": {"f:x": {}}}}, {manager: b, fieldsV1: {"f:data": {"f:y": {}}}}]}}`)
		Expect(object.PathOf("data").Managers(owned)).To(Equal([]string{"a", "b"}))
		Expect(object.PathOf("data", "y").Managers(owned)).To(Equal([]string{"b"}))
		Expect(object.PathOf("data", "z").Managers(owned)).To(BeEmpty())
	})
})

var _ = DescribeTable("an object holds data",
	func(manifest string, want bool) { Expect(object.HoldsData(parse(manifest))).To(Equal(want)) },
	Entry("if it is a claim", "{apiVersion: v1, kind: PersistentVolumeClaim}", true),
	Entry("not if it only has a claim's kind name", "{apiVersion: example.com/v1, kind: PersistentVolumeClaim}", false),
	Entry("if its claims go with it", "{apiVersion: apps/v1, kind: StatefulSet, spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}", true),
	Entry("not if they stay", "{apiVersion: apps/v1, kind: StatefulSet}", false),
)
