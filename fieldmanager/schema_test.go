package fieldmanager_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/fieldmanager/internal/builtin"
)

func shapeAt(kind *fieldmanager.Schema, fields ...string) fieldmanager.Shape {
	GinkgoHelper()
	shape := kind.Root()
	for _, name := range fields {
		var exists bool
		shape, exists = shape.Field(name)
		Expect(exists).To(BeTrue(), name)
	}
	return shape
}

var _ = Describe("a schema", func() {
	It("is generated from the Kubernetes release in go.mod", func(ctx SpecContext) {
		folder := GinkgoT().TempDir()
		output, err := exec.CommandContext(ctx, "go", "run", "./internal/builtin/generate", folder).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(output))
		for _, name := range []string{"kinds.tsv", "types.tsv"} {
			committed := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join("internal", "builtin", name)))), "\r\n", "\n")
			Expect(committed).To(Equal(string(must(os.ReadFile(filepath.Join(folder, name))))), "run: go generate ./fieldmanager/...")
		}
	})

	It("exists, with a working fake, for every built-in kind", func() {
		Expect(len(builtin.Kinds())).To(BeNumerically(">", 80))
		for gvk := range builtin.Kinds() {
			fake := fieldmanager.New(must(fieldmanager.SchemaFor(gvk)))
			Expect(fake.Apply(named(gvk.GroupVersion().String(), gvk.Kind, "metadata: {labels: {a: b}}"), "a", false)).To(Succeed())
			Expect(ownersByPath(fake.Live())).To(HaveKey(".metadata.labels.a"), gvk.String())
		}
	})

	It("is a typed error for any other kind", func() {
		gvk := schema.FromAPIVersionAndKind("example.com/v1", "Deployment")
		_, err := fieldmanager.SchemaFor(gvk)
		Expect(err).To(MatchError(&fieldmanager.UnknownKindError{Kind: gvk}))
	})

	It("describes structs, maps and the three sorts of list", func() {
		ports := shapeAt(widgets, "spec", "ports")
		Expect(ports.Keys()).To(Equal([]string{"port", "protocol"}))
		Expect(ports.IsSet()).To(BeFalse())
		Expect(ports.Item().FieldNames()).To(Equal([]string{"name", "port", "protocol"}))
		Expect(shapeAt(widgets, "spec", "zones").IsSet()).To(BeTrue())
		Expect(shapeAt(widgets, "spec", "args").IsSet()).To(BeFalse())
		Expect(shapeAt(widgets, "spec", "args").Keys()).To(BeNil())
		Expect(shapeAt(widgets, "spec", "hosts", "any").FieldNames()).To(ContainElement("weight"))
		Expect(shapeAt(widgets, "spec", "free", "any", "thing")).To(BeZero())
		Expect(shapeAt(unknowns, "metadata", "finalizers").IsSet()).To(BeTrue())
		for _, closed := range []fieldmanager.Shape{widgets.Root(), ports, shapeAt(widgets, "spec", "size")} {
			_, exists := closed.Field("other")
			Expect(exists).To(BeFalse())
		}
	})

	It("leaves a CRD as it was", func() {
		crd := widgetCRD()
		must(fieldmanager.SchemaFromCRD(crd, "v2"))
		Expect(crd).To(Equal(widgetCRD()))
	})

	withSpec := func(spec string) *unstructured.Unstructured {
		return named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: "+spec)
	}
	withSchema := func(schema string) *unstructured.Unstructured {
		return withSpec("{group: a.b, names: {kind: A}, versions: [{name: v9, schema: {openAPIV3Schema: " + schema + "}}]}")
	}
	DescribeTable("cannot come from", func(crd *unstructured.Unstructured, cause string) {
		Expect(fieldmanager.SchemaFromCRD(crd, "v9")).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("nothing", (*unstructured.Unstructured)(nil), "no CustomResourceDefinition"),
		Entry("another kind", deployment(""), "not a"),
		Entry("a missing version", widgetCRD(), `no version "v9", only: v1, v2, v3`),
		Entry("no names", withSpec("{}"), "spec.names.kind"),
		Entry("a malformed spec", withSpec("{versions: 1}"), "versions"),
		Entry("no schema", withSchema("null"), "no schema.openAPIV3Schema"),
		Entry("a reference", withSchema(`{properties: {a: {$ref: "#/b"}}}`), "$ref"),
		Entry("a keyed list with no keys", withSchema("{properties: {a: {type: array, items: {type: object}, x-kubernetes-list-type: map}}}"), "missing map keys"),
	)
})
