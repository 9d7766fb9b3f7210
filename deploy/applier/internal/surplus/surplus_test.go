package surplus_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/deploy/applier/internal/surplus"
)

func TestSurplus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "surplus")
}

func parse(text string) (content map[string]any) {
	Expect(yaml.Unmarshal([]byte(text), &content)).To(Succeed())
	return content
}

// refusing finds a fault as long as the spec holds any of the names.
func refusing(fault string, names ...string) surplus.Judge {
	return func(object map[string]any) ([]string, error) {
		for _, name := range names {
			if spec, _ := object["spec"].(map[string]any); spec[name] != nil {
				return []string{fault}, nil
			}
		}
		return nil, nil
	}
}

var _ = Describe("Trim", func() {
	const held = `{metadata: {labels: {a: b}}, extra: 1, spec: {mode: new, a: 1, b: 1, c: 1}}`

	DescribeTable("removes the least that cures the fault",
		func(judge surplus.Judge, removed, left string, faults ...string) {
			object := parse(held)
			trimmed, places, remaining, err := surplus.Trim(object, parse(`{spec: {mode: new}}`), judge)
			Expect(fmt.Sprint(places), err).To(Equal(removed))
			Expect(trimmed).To(Equal(parse(`{metadata: {labels: {a: b}}, extra: 1, spec: ` + left + `}`)))
			Expect(remaining).To(HaveExactElements(faults))
			Expect(object).To(Equal(parse(held)))
		},
		Entry("nothing, if there is none", refusing(""), "[]", `{mode: new, a: 1, b: 1, c: 1}`),
		Entry("the field at fault", refusing(".spec.b", "b"), "[.spec.b]", `{mode: new, a: 1, c: 1}`),
		Entry("a neighbour of the field at fault", refusing(".spec.mode", "c"), "[.spec.c]", `{mode: new, a: 1, b: 1}`),
		Entry("two that must go together", refusing(".spec.mode", "a", "c"), "[.spec.a .spec.c]", `{mode: new, b: 1}`),
		Entry("nothing, if the manifest is at fault", refusing(".spec.mode", "mode"), "[]", `{mode: new, a: 1, b: 1, c: 1}`, ".spec.mode"),
	)

	It("leaves alone a list in which it cannot find the manifest's items", func() {
		object := parse(`{spec: {ports: [{port: 81}]}}`)
		trimmed, _, faults, err := surplus.Trim(object, parse(`{spec: {ports: [{port: 80}]}}`), func(object map[string]any) ([]string, error) {
			if fmt.Sprint(object) == "map[spec:map[ports:[]]]" {
				return nil, nil
			}
			return []string{".spec.ports[0]"}, nil
		})
		Expect(trimmed, err).To(Equal(object))
		Expect(faults).To(HaveLen(1))
	})
})
