package merge_test

import (
	"errors"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/openapi/openapitest"

	"github.com/applysim/applysim/deploy/merge"
)

var widgetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

const widgetProperties = `{
  routes: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, host], items: {type: object, properties: {
    port: {type: integer}, host: {type: string, default: ""}, weight: {type: integer}}}},
  tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  pairs: {type: array, x-kubernetes-list-type: set, items: {type: object, x-kubernetes-map-type: atomic}},
  steps: {type: array, items: {type: string}},
  selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
  settings: {type: object, additionalProperties: true},
  template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
}`

func widgetCRD() object {
	return parse(`spec: {group: example.com, names: {kind: Widget}, versions: [
    {name: v0, schema: {openAPIV3Schema: {type: object}}},
    {name: v1, schema: {openAPIV3Schema: {type: object, properties: ` + widgetProperties + `}}}]}`)
}

func publishing(properties string) openapi.Client {
	document := parse(`components: {schemas: {Widget: {type: object, properties: ` + properties + `,
    x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Widget}]}}}`)
	return openapitest.FakeClient{PathsMap: map[string]openapi.GroupVersion{"apis/example.com/v1": openapitest.FakeGroupVersion{GVSpec: encode(document)}}}
}

var _ = Describe("the schema of a custom resource", func() {
	DescribeTable("from its CRD or from the server", func(ctx SpecContext, recorded, desired, live, result string) {
		fromCRD, err := merge.CRDSchema(widgetCRD(), "v1")
		Expect(err).NotTo(HaveOccurred())
		fromServer, err := merge.OpenAPISchema(ctx, publishing(widgetProperties), widgetKind)
		Expect(err).NotTo(HaveOccurred())
		for _, schema := range []*merge.Schema{fromCRD, fromServer} {
			Expect(merge.ThreeWay(schema, widget(recorded), widget(desired), widget(live), merge.Options{})).To(Equal(widget(result)))
		}
	},
		Entry("pairs items by several keys and their defaults", "", "routes: [{port: 1}, {port: 1, host: a}]",
			`routes: [{port: 2, host: a}, {port: 1, host: "", weight: 5}]`, `routes: [{port: 1, host: "", weight: 5}, {port: 1, host: a}, {port: 2, host: a}]`),
		Entry("merges a set", "tags: [a]", "tags: [b]", "tags: [a, c]", "tags: [b, c]"),
		Entry("merges a set of atomic objects", "", "pairs: [{a: 1}]", "pairs: [{a: 2}, {a: 1}]", "pairs: [{a: 1}, {a: 2}]"),
		Entry("replaces any other list", "", "steps: [a]", "steps: [b]", "steps: [a]"),
		Entry("repairs a value stored under an earlier schema", "tags: a", "tags: [a]", "tags: a", "tags: [a]"),
		Entry("replaces an atomic map", "", "selector: {a: b}", "selector: {c: d}", "selector: {a: b}"),
		Entry("keeps other writers' entries in a withdrawn map", "settings: {a: 1}", "", "settings: {a: 1, b: 2}", "settings: {b: 2}"),
		Entry("knows embedded metadata", "", "template: {metadata: {finalizers: [a]}}", "template: {metadata: {finalizers: [b]}}", "template: {metadata: {finalizers: [a, b]}}"),
	)

	DescribeTable("with hints that cannot be followed", func(ctx SpecContext, hints, desired, path, reason string) {
		schema, err := merge.OpenAPISchema(ctx, publishing("{odd: {"+hints+"}}"), widgetKind)
		Expect(err).NotTo(HaveOccurred())
		_, err = merge.ThreeWay(schema, nil, widget("odd: "+desired), nil, merge.Options{})
		expectInputError(err, merge.Desired, path, reason)
	},
		Entry("reports a merged list of structs that declares no key", "type: array, x-kubernetes-patch-strategy: merge", "[{a: 1}]", ".odd[0]", "declares no key"),
		Entry("reports three strategies", `type: array, x-kubernetes-patch-strategy: "merge,retainKeys,replace"`, "[]", ".odd", "more than two"),
		Entry("reports retainKeys on a map", "type: object, additionalProperties: true, x-kubernetes-patch-strategy: retainKeys", "{}", ".odd", "applies to structs"),
		Entry("reports retainKeys on a list", "type: array, x-kubernetes-patch-strategy: retainKeys", "[]", ".odd", "applies to structs"),
	)

	It("follows comma-separated merge keys and recursive references", func(ctx SpecContext) {
		schema, err := merge.OpenAPISchema(ctx, publishing(`{parts: {type: array, items: {allOf: [{$ref: "#/components/schemas/Widget"}]},
    x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: "b,a"}}`), widgetKind)
		Expect(err).NotTo(HaveOccurred())
		Expect(merge.ThreeWay(schema, nil, widget("parts: [{a: 1, b: 1, parts: [{a: 1, b: 1}]}]"), widget("parts: [{a: 1, b: 1, parts: [{a: 1, b: 2}]}]"), merge.Options{})).
			To(Equal(widget("parts: [{a: 1, b: 1, parts: [{a: 1, b: 1}, {a: 1, b: 2}]}]")))
	})

	It("tells a missing schema from a failure to read it", func(ctx SpecContext) {
		for _, kind := range []schema.GroupVersionKind{widgetKind.GroupVersion().WithKind("Gadget"), widgetKind.GroupKind().WithVersion("v2")} {
			Expect(merge.OpenAPISchema(ctx, publishing("{}"), kind)).Error().To(MatchError(merge.ErrNoSchema))
		}
		Expect(merge.CRDSchema(widgetCRD(), "v2")).Error().To(MatchError(merge.ErrNoSchema))
		Expect(merge.CRDSchema(pod(""), "v1")).Error().To(MatchError(ContainSubstring("not a CustomResourceDefinition")))
		outage := errors.New("outage")
		Expect(merge.OpenAPISchema(ctx, openapitest.FakeClient{ForcedErr: outage}, widgetKind)).Error().To(MatchError(outage))
	})
})

var _ = Describe("a schema from a real server's document", func() {
	var published *merge.Schema
	BeforeEach(func(ctx SpecContext) {
		var err error
		published, err = merge.OpenAPISchema(ctx, openapitest.NewEmbeddedFileClient(), schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
		Expect(err).NotTo(HaveOccurred())
	})

	It("knows composite keys and quantities", func() {
		live := container("ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}], resources: {limits: {cpu: 500m}}")
		Expect(merge.ThreeWay(published, nil, container("ports: [{containerPort: 53}], resources: {limits: {cpu: 0.5}}"), live, merge.Options{})).To(Equal(live))
	})

	It("serves many merges of several volumes at once, like the built-in one", func() {
		desired := pod("volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]")
		live := pod("volumes: [{name: a, hostPath: {path: /a}}, {name: b, hostPath: {path: /b}}]")
		var merges sync.WaitGroup
		for range 8 {
			merges.Go(func() {
				defer GinkgoRecover()
				Expect(merge.ThreeWay(published, nil, desired, live, merge.Options{})).To(Equal(desired))
				Expect(merge.ThreeWay(schemaOf(desired), nil, desired, live, merge.Options{})).To(Equal(desired))
			})
		}
		merges.Wait()
	})
})
