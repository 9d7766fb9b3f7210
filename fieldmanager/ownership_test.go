package fieldmanager_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/applysim/applysim/fieldmanager"
)

var _ = Describe("ownership", func() {
	var fake *fieldmanager.Fake
	var manifest *unstructured.Unstructured
	BeforeEach(func() {
		fake = fieldmanager.New(deployments)
		manifest = deployment(`metadata: {finalizers: [a/b], labels: {a.b/c: d}}, spec: {replicas: 1, strategy: {}, selector: {matchLabels: {app: web}},
  template: {spec: {containers: [{name: app, args: [one], ports: [{containerPort: 3000000}]}]}}}`)
		Expect(fake.Apply(manifest, "team", false)).To(Succeed())
		Expect(fake.Apply(deployment("spec: {replicas: 1}"), "hpa", false)).To(Succeed())
	})

	DescribeTable("of a path", func(text string, managers ...string) {
		path, live := must(deployments.ParsePath(text)), fake.Live()
		Expect(unstructured.SetNestedField(live.Object, "RollingUpdate", "spec", "strategy", "type")).To(Succeed())
		var typed appsv1.Deployment
		Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &typed)).To(Succeed())
		for _, form := range []metav1.Object{live, &typed} {
			Expect(fieldmanager.Owners(form, path)).To(HaveExactElements(managers))
		}
	},
		Entry("shared", ".spec.replicas", "hpa", "team"),
		Entry("a dotted key", ".metadata.labels.a.b/c", "team"),
		Entry("an item", containers+`[name="app"]`, "team"),
		Entry("an item by position", containers+"[0].ports[0].containerPort", "team"),
		Entry("a member of a set by position", ".metadata.finalizers[0]", "team"),
		Entry("inside an atomic map", ".spec.selector.matchLabels.app", "team"),
		Entry("inside an atomic list", containers+`[name="app"].args[0]`, "team"),
		Entry("missing from an atomic map", ".spec.selector.matchLabels.ap"),
		Entry("a default inside a struct that was applied empty", ".spec.strategy.type"),
		Entry("an unset field of an owned item", containers+`[name="app"].image`),
		Entry("a struct that only holds owned fields", ".spec.template", "team"),
		Entry("a struct in which several managers hold fields", ".spec", "hpa", "team"),
		Entry("a keyed list", containers, "team"),
		Entry("a map", ".metadata.labels", "team"),
		Entry("a struct that holds nothing owned", ".status"),
	)

	It("needs only the metadata", func() {
		metadata := &metav1.ObjectMeta{ManagedFields: fake.ManagedFields()}
		Expect(fieldmanager.Owners(metadata, must(deployments.ParsePath(".spec.selector.matchLabels.app")))).To(Equal([]string{"team"}))
	})

	It("names a manager once, however many entries it has", func() {
		live := fake.Live()
		Expect(unstructured.SetNestedField(live.Object, true, "spec", "paused")).To(Succeed())
		Expect(fake.Update(live, "hpa")).To(Succeed())
		Expect(fake.Apply(deployment("spec: {paused: true}"), "hpa", false)).To(Succeed())
		Expect(fake.ManagedFields()).To(HaveLen(3))
		Expect(ownersByPath(fake.Live())).To(HaveKeyWithValue(".spec.paused", []string{"hpa"}))
	})

	It("lists every member in order, with paths that find their values", func() {
		var lines []string
		for _, field := range must(fieldmanager.Ownership(fake.Live())) {
			_, found := field.Path.Lookup(manifest.Object)
			Expect(found).To(BeTrue(), field.Path.String())
			lines = append(lines, fmt.Sprint(field.Path, field.Managers, field.Leaf))
		}
		Expect(lines).To(Equal([]string{
			`.metadata.finalizers[="a/b"] [team] true`,
			`.metadata.labels.a.b/c [team] true`,
			`.spec.replicas [hpa team] true`,
			`.spec.selector [team] true`,
			`.spec.strategy [team] true`,
			containers + `[name="app"] [team] false`,
			containers + `[name="app"].args [team] true`,
			containers + `[name="app"].name [team] true`,
			containers + `[name="app"].ports[containerPort=3000000,protocol="TCP"] [team] false`,
			containers + `[name="app"].ports[containerPort=3000000,protocol="TCP"].containerPort [team] true`,
		}))
	})

	It("does not find a UDP port in a manifest whose port of that number names no protocol", func() {
		before := fake.Live()
		Expect(fake.Apply(deployment("spec: {template: {spec: {containers: [{name: app, ports: [{containerPort: 3000000, protocol: UDP}]}]}}}"), "dns", false)).To(Succeed())
		var paths []fieldmanager.Path
		for _, transfer := range must(fieldmanager.Transfers(before, fake.Live())) {
			paths = append(paths, transfer.Path)
		}
		for _, field := range append(must(fieldmanager.Ownership(fake.Live())), must(deployments.Ownership(fake.Live()))...) {
			paths = append(paths, field.Path)
		}
		paths = slices.DeleteFunc(paths, func(path fieldmanager.Path) bool { return !strings.Contains(path.String(), "UDP") })
		Expect(paths).To(HaveLen(9))
		for _, path := range paths {
			_, found := path.Lookup(manifest.Object)
			Expect(found).To(BeFalse(), path.String())
		}
	})

	It("has paths that copy all that is owned into another object, beside what is there", func() {
		into := deployment("spec: {template: {spec: {containers: [{name: other}]}}}")
		for _, field := range must(fieldmanager.Ownership(fake.Live())) {
			if field.Leaf {
				field.Path.Copy(manifest.Object, into.Object)
			}
		}
		for _, field := range must(fieldmanager.Ownership(fake.Live())) {
			copied, _ := field.Path.Lookup(into.Object)
			if original, _ := field.Path.Lookup(manifest.Object); field.Leaf {
				Expect(copied).To(Equal(original), field.Path.String())
			}
		}
		names, _, _ := unstructured.NestedSlice(into.Object, "spec", "template", "spec", "containers")
		Expect(names).To(HaveExactElements(HaveKeyWithValue("name", "other"), HaveKeyWithValue("name", "app")))
	})

	It("says what changed hands", func() {
		before := fake.Live()
		Expect(fake.Apply(deployment("spec: {replicas: 5, paused: true}"), "hpa", true)).To(Succeed())
		Expect(fmt.Sprint(must(fieldmanager.Transfers(before, fake.Live())))).To(Equal("[{.spec.paused [] [hpa]} {.spec.replicas [hpa team] [hpa]}]"))
		Expect(fieldmanager.Transfers(before, before)).To(BeEmpty())
		Expect(fieldmanager.Transfers(nil, before)).To(HaveLen(10))
		Expect(fieldmanager.Transfers(before, (*unstructured.Unstructured)(nil))).To(HaveEach(HaveField("To", BeEmpty())))
	})

	DescribeTable("is an error, and not nobody's, when the entries cannot be read", func(entries string) {
		broken := deployment("metadata: {managedFields: " + entries + "}")
		Expect(fieldmanager.Ownership(broken)).Error().To(HaveOccurred())
		Expect(fieldmanager.Owners(broken, must(deployments.ParsePath(".spec")))).Error().To(HaveOccurred())
		Expect(fieldmanager.Transfers(nil, broken)).Error().To(HaveOccurred())
		Expect(fake.Load(broken)).NotTo(Succeed())
	},
		Entry("not a list", "7"),
		Entry("a bad key", `[{manager: a, fieldsV1: {"k:{": {}}}]`),
	)
})
