package registry

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

func TestRegistry(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "registry")
}

var _ = It("has in its tables the very schemas that upstream builds", func() {
	kinds := 0
	for _, group := range baseline.Groups() {
		built, err := TypeConverter(group.Name)
		Expect(err).NotTo(HaveOccurred())
		upstream, err := built.(*converter).upstream()
		Expect(err).NotTo(HaveOccurred())
		for kind, tabled := range built.(*converter).tabled {
			kinds++
			empty := &unstructured.Unstructured{}
			empty.SetGroupVersionKind(kind)
			ours, err := tabled.ObjectToTyped(empty)
			Expect(err).NotTo(HaveOccurred())
			theirs, err := upstream.ObjectToTyped(empty)
			Expect(err).NotTo(HaveOccurred())
			Expect(ours.TypeRef().NamedType).To(Equal(theirs.TypeRef().NamedType))
			for _, definition := range ours.Schema().Types {
				original, _ := theirs.Schema().FindNamedType(definition.Name)
				Expect(spell(definition.Atom)).To(Equal(spell(original.Atom)), definition.Name)
			}
		}
	}
	Expect(kinds).To(BeNumerically(">", 50))
})

// spell leaves out the order of fields and the Go type of a default, which mean nothing.
func spell(atom smd.Atom) []string {
	refer := func(ref smd.TypeRef) string {
		return fmt.Sprintf("%q %q %v %v", ptr.Deref(ref.NamedType, ""), ptr.Deref(ref.ElementRelationship, ""), ref.Nullable, spell(ref.Inlined))
	}
	var facts []string
	if atom.Scalar != nil {
		facts = append(facts, string(*atom.Scalar))
	}
	if list := atom.List; list != nil {
		facts = append(facts, fmt.Sprintln("list", list.ElementRelationship, list.Keys, refer(list.ElementType)))
	}
	if object := atom.Map; object != nil {
		facts = append(facts, fmt.Sprintln("map", object.ElementRelationship, object.Unions, refer(object.ElementType)))
		for _, field := range object.Fields {
			facts = append(facts, fmt.Sprintln("field", field.Name, field.Default, refer(field.Type)))
		}
	}
	slices.Sort(facts)
	return facts
}
