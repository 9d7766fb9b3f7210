package scenario_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

func fileSchema() *spec.Schema {
	GinkgoHelper()
	var parsed spec.Schema
	Expect(json.Unmarshal(scenario.JSONSchema(), &parsed)).To(Succeed())
	return &parsed
}

func document(file string) (content map[string]any) {
	GinkgoHelper()
	data, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal(data, &content)).To(Succeed())
	return content
}

// eachKey visits every key of the format, and eachUse every place where a document has one.
func eachKey(of *spec.Schema, visit func(key string, property spec.Schema)) {
	for key, property := range of.Properties {
		if key != "waive" {
			eachKey(&property, visit)
		}
		visit(key, property)
	}
	if of.Items != nil {
		eachKey(of.Items.Schema, visit)
	}
	if of.AdditionalProperties != nil && of.AdditionalProperties.Schema != nil {
		eachKey(of.AdditionalProperties.Schema, visit)
	}
}

func eachUse(of *spec.Schema, value any, visit func(holder map[string]any, key string, property spec.Schema)) {
	items, _ := value.([]any)
	for _, item := range items {
		if of.Items != nil {
			eachUse(of.Items.Schema, item, visit)
		}
	}
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if property, declared := of.Properties[key]; declared {
			visit(fields, key, property)
			eachUse(&property, fields[key], visit)
		} else if of.AdditionalProperties != nil && of.AdditionalProperties.Schema != nil {
			eachUse(of.AdditionalProperties.Schema, fields[key], visit)
		}
	}
}

var _ = Describe("the JSON Schema", func() {
	var root *spec.Schema
	BeforeEach(func() { root = fileSchema() })
	check := func(content any) error { return validate.AgainstSchema(root, content, strfmt.Default) }

	It("describes every key", func() {
		eachKey(root, func(key string, property spec.Schema) { Expect(property.Description).To(HaveSuffix("."), key) })
	})

	It("has no key that the fixture of version 1 leaves out", func() {
		used := map[string]bool{}
		for _, file := range []string{everyKey, "testdata/checks.scenario.yaml", "testdata/operator.scenario.yaml"} {
			eachUse(root, document(file), func(_ map[string]any, key string, property spec.Schema) { used[key+property.Description] = true })
		}
		eachKey(root, func(key string, property spec.Schema) { Expect(used[key+property.Description]).To(BeTrue(), key) })
	})

	It("accepts the catalogue", func() {
		catalogue, err := scenarios.Catalogue()
		Expect(err).NotTo(HaveOccurred())
		for _, each := range catalogue {
			Expect(check(document("../../"+each.File()))).To(Succeed(), each.Name)
		}
	})

	It("agrees with the parser when any key is misspelt, left out, or given another value", func() {
		content := document(everyKey)
		Expect(check(content)).To(Succeed())
		steps := content["steps"].([]any)
		accepted, refused := 0, 0
		agree := func(change string, oneWay bool) {
			encoded, _ := json.Marshal(content)
			nodes, _ := yamlfile.Parse("s.json", encoded)
			var decoded scenario.Scenario
			err := yamlfile.Decode(nodes[0], &decoded)
			sound := err == nil && decoded.Version == scenario.Version && decoded.Steps[0].Verb() != ""
			if fault := check(content); fault == nil {
				accepted++
				Expect(sound).To(BeTrue(), "%s: %v", change, err)
			} else {
				refused++
				Expect(sound && !oneWay).To(BeFalse(), "%s: %v", change, fault)
			}
		}
		tried := map[string]bool{}
		for _, step := range steps {
			content["steps"] = []any{step}
			eachUse(root, content, func(holder map[string]any, key string, property spec.Schema) {
				if tried[key+property.Description] {
					return
				}
				tried[key+property.Description] = true
				value := holder[key]
				delete(holder, key)
				agree("no "+key, false)
				holder[key+"x"] = value
				agree(key+"x", false)
				delete(holder, key+"x")
				for _, other := range []any{nil, "word", "1h30m", true, -1, 1.5, []any{"word"}, map[string]any{"word": "word"}} {
					holder[key] = other
					// The parser takes any single value as text, where an editor asks for quotes.
					_, isText := value.(string)
					agree(key, (isText || key == "delete") && (other == true || other == -1 || other == 1.5))
				}
				holder[key] = value
			})
		}
		Expect([]int{accepted, refused}).To(HaveEach(BeNumerically(">", 100)))
	})
})
