package merge

import (
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

var _ = Describe("BuiltinSchema", func() {
	It("keys every merged list as client-go's schema does, defaults included", func() {
		converter := applyconfigurations.NewTypeConverter(scheme.Scheme)
		audit := keyAudit{seen: map[*node]bool{}}
		for kind := range scheme.Scheme.AllKnownTypes() {
			ours, known := BuiltinSchema(kind)
			object, _ := scheme.Scheme.New(kind)
			object.GetObjectKind().SetGroupVersionKind(kind)
			if theirs, err := converter.ObjectToTyped(object); known && err == nil {
				audit.types = theirs.Schema()
				audit.walk(kind.String(), ours.root, theirs.TypeRef())
			}
		}
		Expect(audit.lists).To(BeNumerically(">", 50))
	})

	It("names only real fields in its tables", func() {
		for goType, names := range exclusiveFields {
			for _, name := range names {
				Expect(describe(goType).fields).To(HaveKey(name), goType.String())
			}
		}
		for goType, fields := range typedFields {
			for name := range fields {
				Expect(describe(goType).fields).To(And(HaveKey(name), HaveKey("type")), goType.String())
			}
		}
	})

	DescribeTable("lists every alternative", func(listed, alternatives reflect.Type) {
		Expect(exclusiveFields[listed]).To(HaveLen(alternatives.NumField()))
	},
		Entry("of a probe", reflect.TypeFor[corev1.Probe](), reflect.TypeFor[corev1.ProbeHandler]()),
		Entry("of a hook", reflect.TypeFor[corev1.LifecycleHandler](), reflect.TypeFor[corev1.LifecycleHandler]()),
		Entry("of an env source", reflect.TypeFor[corev1.EnvVarSource](), reflect.TypeFor[corev1.EnvVarSource]()),
	)

	It("does not claim a kind from another group, or a type without patch tags", func() {
		for _, kind := range []schema.GroupVersionKind{{Group: "example.com", Version: "v1", Kind: "Deployment"}, {Version: "v1", Kind: reflect.TypeFor[metav1.Status]().Name()}} {
			_, known := BuiltinSchema(kind)
			Expect(known).To(BeFalse(), kind.String())
		}
	})
})

type keyAudit struct {
	types *smd.Schema
	seen  map[*node]bool
	lists int
}

func (a *keyAudit) walk(at string, ours *node, ref smd.TypeRef) {
	theirs, found := a.types.Resolve(ref)
	if !found || a.seen[ours] {
		return
	}
	a.seen[ours] = true
	Expect(ours.fault).To(BeEmpty(), at)
	if theirs.Map != nil {
		for _, field := range theirs.Fields {
			if ours.fields != nil {
				Expect(ours.fields).To(HaveKey(field.Name), at)
			}
			a.walk(at+"."+field.Name, ours.child(field.Name), field.Type)
		}
	}
	if theirs.List == nil || ours.shape != listShape {
		return
	}
	if ours.merged && len(theirs.Keys) > 0 {
		item, _ := a.types.Resolve(theirs.List.ElementType)
		var keys []listKey
		for _, name := range theirs.Keys {
			key := listKey{name: name}
			if field, _ := item.FindField(name); !isZero(field.Default) {
				key.fallback = field.Default
			}
			keys = append(keys, key)
		}
		Expect(ours.keys).To(ConsistOf(keys), at)
		a.lists++
	}
	a.walk(at+"[]", ours.element(), theirs.List.ElementType)
}
