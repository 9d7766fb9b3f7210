package mutate_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/internal/content"
)

func TestMutate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "mutate")
}

func object(text string) *unstructured.Unstructured {
	GinkgoHelper()
	var fields map[string]any
	Expect(yaml.Unmarshal([]byte(text), &fields)).To(Succeed())
	return &unstructured.Unstructured{Object: fields}
}

const (
	crd = `{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [zones], properties: {
		size: {type: integer, minimum: 7},
		region: {type: string, enum: [north, south], x-kubernetes-validations: [{rule: self == oldSelf}]},
		zones: {type: array, items: {type: string}},
		store: {type: object, oneOf: [{required: [disk]}, {required: [cloud]}], properties: {disk: {type: boolean}, cloud: {type: boolean}}}}}}}}}]}}`
	cache = `{apiVersion: shop.example/v1, kind: Cache, metadata: {name: carts}, spec: {region: north, zones: [a, b], store: {disk: true}}}`
)

var _ = DescribeTable("a move goes by the schema, and spares the object's name and the original",
	func(move mutate.Move, reaches string) {
		shape, err := mutate.Custom(object(crd), "v1")
		Expect(err).NotTo(HaveOccurred())
		original, dice := object(cache), mutate.NewDice(1, 0)
		var specs []string
		for range 300 {
			changed, _ := dice.Mutate(original.Object, shape, move)
			Expect(changed).To(And(HaveKeyWithValue("kind", "Cache"), HaveKeyWithValue("metadata", HaveKeyWithValue("name", "carts"))))
			specs = append(specs, content.Render(changed["spec"]))
		}
		Expect(specs).To(ContainElement(content.Render(object(reaches).Object)))
		Expect(original).To(Equal(object(cache)))
	},
	func(move mutate.Move, _ string) string { return string(move) },
	Entry(nil, mutate.Add, "{size: 7, region: north, zones: [a, b], store: {disk: true}}"),
	Entry(nil, mutate.Change, "{region: north, zones: [a, b], store: {disk: false}}"),
	Entry(nil, mutate.Drop, "{region: north, zones: [b], store: {disk: true}}"),
	Entry(nil, mutate.Null, "{region: north, zones: null, store: {disk: true}}"),
	Entry(nil, mutate.Reorder, "{region: north, zones: [b, a], store: {disk: true}}"),
	Entry(nil, mutate.SwitchUnion, "{region: north, zones: [a, b], store: {cloud: true}}"),
	Entry(nil, mutate.TouchImmutable, "{region: south, zones: [a, b], store: {disk: true}}"),
	Entry(nil, mutate.Invalidate, "{region: north, store: {disk: true}}"),
)

var _ = It("knows a built-in kind's immutable field from its description", func() {
	binding := object("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {apiGroup: x, kind: Role, name: a}, subjects: [{name: b}]}")
	dice, changes := mutate.NewDice(1, 0), 0
	for range 20 {
		if changed, ok := dice.Mutate(binding.Object, mutate.Builtin(binding.GroupVersionKind()), mutate.TouchImmutable); ok {
			changes++
			Expect(changed["roleRef"]).NotTo(Equal(binding.Object["roleRef"]))
		}
	}
	Expect(changes).To(BeNumerically(">", 10))
})
