package released_test

import (
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/fieldmanager"
)

var _ = Describe("fieldmanager.md", func() {
	widgetKind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

	It("predicts conflicts and owners", func() {
		deployments := must(fieldmanager.SchemaFor(deploymentKind))
		fake := fieldmanager.New(deployments)
		Expect(fake.Apply(web(2), "deployer", false)).To(Succeed())
		before := fake.Live()
		Expect(fake.Update(web(5), "autoscaler")).To(Succeed())
		err := fake.Apply(web(2), "deployer", false)
		Expect(apierrors.IsConflict(err)).To(BeTrue())
		Expect(err).To(And(BeAssignableToTypeOf(&fieldmanager.ConflictError{}), cases.ConflictOn(".spec.replicas", "autoscaler")))
		Expect(fieldmanager.Conflicts(err)).To(Equal([]fieldmanager.Conflict{{Field: ".spec.replicas", Manager: "autoscaler"}}))

		replicas := must(deployments.ParsePath(".spec.replicas"))
		Expect(fieldmanager.Owners(fake.Live(), replicas)).To(Equal([]string{"autoscaler"}))
		Expect(fake.Live()).To(cases.HaveOwners(".spec.replicas", "autoscaler"))
		Expect(fmt.Sprint(must(fieldmanager.Transfers(before, fake.Live())))).To(Equal("[{.spec.replicas [deployer] [autoscaler]}]"))
		Expect(fieldmanager.Ownership(fake.Live())).To(And(HaveLen(len(must(deployments.Ownership(fake.Live())))), ContainElement(HaveField("Leaf", true))))

		copied := map[string]any{}
		replicas.Copy(fake.Live().Object, copied)
		value, found := replicas.Lookup(copied)
		Expect([]any{value, found}).To(Equal([]any{int64(5), true}))
	})

	It("writes status, and starts from a live object", func() {
		fake := fieldmanager.New(fieldmanager.Schemaless(widgetKind), fieldmanager.WithStatusSubresource(true))
		Expect(fake.Load(object("{apiVersion: example.com/v1, kind: Widget, metadata: {name: knob}}"))).To(Succeed())
		Expect(fake.ApplyStatus(object("{apiVersion: example.com/v1, kind: Widget, metadata: {name: knob}, status: {a: 1}}"), "one", false)).To(Succeed())
		Expect(fake.UpdateStatus(object("{apiVersion: example.com/v1, kind: Widget, metadata: {name: knob}, status: {a: 1, b: 2}}"), "two")).To(Succeed())
		Expect(fake.ManagedFields()).To(ContainElements(HaveField("Manager", "one"), HaveField("Manager", "two")))
		fake.Reset()
		Expect(fake.ManagedFields()).To(BeEmpty())
		Expect(fake.Apply(object("{apiVersion: example.com/v2, kind: Widget, metadata: {name: knob}}"), "one", false)).
			To(BeAssignableToTypeOf(&fieldmanager.UnsupportedVersionError{}))
	})

	It("walks schemas", func() {
		Expect(fieldmanager.SchemaFor(widgetKind)).Error().To(BeAssignableToTypeOf(&fieldmanager.UnknownKindError{}))
		widgets := must(fieldmanager.SchemaFromCRD(object(string(must(os.ReadFile("testdata/crds/widgets.yaml")))), "v1"))
		var metadata fieldmanager.Shape
		metadata, _ = widgets.Root().Field("metadata")
		Expect(metadata.FieldNames()).To(ContainElement("labels"))
		finalizers, _ := metadata.Field("finalizers")
		Expect(finalizers.IsSet()).To(BeTrue())
		owners, _ := metadata.Field("ownerReferences")
		Expect(owners.Keys()).To(Equal([]string{"uid"}))
		Expect(owners.Item().FieldNames()).To(ContainElement("controller"))
	})
})
