package yamlfile_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
)

// asKubectl reads a document with the decoder that kubectl uses for files.
func asKubectl(text string) (content any, err error) {
	var raw json.RawMessage
	if err := kubeyaml.NewYAMLOrJSONDecoder(bufio.NewReader(strings.NewReader(text)), 4096).Decode(&raw); err != nil {
		return nil, err
	}
	err = kubejson.Unmarshal(raw, &content)
	return content, err
}

func agreesWithKubectl(text string) (accepted bool) {
	GinkgoHelper()
	want, refusal := asKubectl(text)
	got, err := read(text)
	if refusal != nil {
		Expect(err).To(HaveOccurred(), "kubectl refuses %q: %v", text, refusal)
		return false
	}
	Expect(err).NotTo(HaveOccurred(), "%q", text)
	Expect(got).To(Equal([]any{want}), "%q", text)
	return true
}

var doubtfulScalar = rapid.OneOf(
	rapid.StringMatching(`(?i:y|yes|n|no|on|off|true|false|null|~|[-+]?\.inf|\.nan)`),
	rapid.StringMatching(`[-+]?(0[xob]?)?[0-9a-f_]{1,5}`),
	rapid.StringMatching(`[-+]?[0-9]{17,22}`),
	rapid.StringMatching(`[-+]?[0-9_]{0,3}\.[0-9]{0,12}([eE][-+]?[0-9]{1,3})?`),
	rapid.StringMatching(`[0-9]{1,2}(:[0-9]{2}){1,2}|20[0-9]{2}-0[1-9]-1[0-9](T10:00:00Z)?|[0-9]{1,3}(m|Mi|%|s)`),
	rapid.StringMatching(`[-+.0-9~=<_enxé][-+.0-9#/~=<_enx]{1,4}`),
)

var _ = Describe("content", func() {
	DescribeTable("has the value that kubectl gives a scalar",
		func(spelling string, value any) {
			Expect(read("v: " + spelling)).To(Equal([]any{map[string]any{"v": value}}))
			agreesWithKubectl("v: " + spelling)
		},
		Entry(nil, "no", false), Entry(nil, "On", true), Entry(nil, "nO", "nO"), Entry(nil, `"no"`, "no"),
		Entry(nil, "0644", int64(420)), Entry(nil, "0x1F", int64(31)), Entry(nil, "1_000", int64(1000)),
		Entry(nil, "1.10", 1.1), Entry(nil, "1e3", int64(1000)), Entry(nil, "1.2.3", "1.2.3"), Entry(nil, "22:22", "22:22"),
		Entry(nil, "2026-01-01", "2026-01-01"), Entry(nil, "9007199254740993", int64(9007199254740993)),
		Entry(nil, "!!str 12", "12"), Entry(nil, "!!binary aGk=", "hi"), Entry(nil, "~", nil), Entry(nil, "", nil),
		Entry(nil, "|\n  no final newline", "no final newline\n"),
	)

	It("agrees with kubectl on generated scalars, as values and as keys", func() {
		accepted := 0
		for seed := range 3000 {
			scalar := doubtfulScalar.Example(seed)
			for _, form := range []string{"v: %s\n", "v: [%s]\n", "v: '%s'\n", "v: !!str %s\n", "v: !!float %s\n", "v:\n  %s: 1\n"} {
				if agreesWithKubectl(fmt.Sprintf(form, scalar)) {
					accepted++
				}
			}
		}
		Expect(accepted).To(BeNumerically(">", 15000))
	})

	DescribeTable("merges keys as kubectl does",
		func(merging string, want map[string]any) {
			text := "one: &one {a: one, b: one}\ntwo: &two {<<: *one, b: two, c: two}\nv: " + merging
			Expect(read(text)).To(ConsistOf(HaveKeyWithValue("v", want)))
			agreesWithKubectl(text)
		},
		Entry("an alias", "*one", map[string]any{"a": "one", "b": "one"}),
		Entry("a later key wins", "{<<: *one, a: own}", map[string]any{"a": "own", "b": "one"}),
		Entry("an earlier key loses", "{a: own, <<: *one}", map[string]any{"a": "one", "b": "one"}),
		Entry("the first of a list wins", "{<<: [*one, *two]}", map[string]any{"a": "one", "b": "one", "c": "two"}),
		Entry("the last of two merges wins", "{<<: *one, <<: *two}", map[string]any{"a": "one", "b": "two", "c": "two"}),
		Entry("a quoted key is no merge", `{"<<": x}`, map[string]any{"<<": "x"}),
	)
})
