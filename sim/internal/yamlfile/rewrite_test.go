package yamlfile_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// rewrite gives the value under the key v the content of a line of YAML.
func rewrite(text, want string) (string, error) {
	GinkgoHelper()
	content, err := read(want)
	Expect(err).NotTo(HaveOccurred())
	result, err := yamlfile.Rewrite("f.yaml", []byte(text), []yamlfile.Change{{Path: []string{"v"}, Content: content[0]}}, []string{"z"})
	return string(result), err
}

var _ = Describe("rewriting", func() {
	DescribeTable("touches only what differs",
		func(before, want, after string) {
			for _, saved := range []func(string) string{
				func(text string) string { return text }, crlf,
				func(text string) string { return "\n" + text },
				func(text string) string { return "\uFEFF" + strings.TrimSuffix(text, "\n") },
				func(text string) string { return utf16(crlf(text), unicode.LittleEndian, unicode.UseBOM) },
				func(text string) string { return utf16(text, unicode.BigEndian, unicode.UseBOM) },
			} {
				Expect(rewrite(saved(before), want)).To(Equal(saved(after)))
			}
		},
		Entry("nothing", "v: {a:   0x10, b: yes}\n", "{b: true, a: 16}", "v: {a:   0x10, b: yes}\n"),
		Entry("a value", "# é\nv:\n  é🚀:   1   # one\n  b: 2\n", "{é🚀: 5, b: 2}", "# é\nv:\n  é🚀:   5   # one\n  b: 2\n"),
		Entry("a quoted value", "v: {a: \"x\\\"\", b: 'it''s'}\n", "{a: w, b: 'no'}", "v: {a: \"w\", b: \"no\"}\n"),
		Entry("a block of text", "v:\n  a: | # x\n    x\n\n    # y\n  b: 1\n", "{a: x, b: 1}", "v:\n  a: x\n  b: 1\n"),
		Entry("a missing value", "v:\n  a: # why\n  b: 1\n", "{a: 2, b: 1}", "v:\n  a: 2 # why\n  b: 1\n"),
		Entry("new keys, in order", "v:\n    b: 1 # one\n\n# w\nw: 1\n", "{a: [1], b: 1, z: 2}", "v:\n    b: 1 # one\n    z: 2\n    a: [1]\n\n# w\nw: 1\n"),
		Entry("a new key in braces", "v: { a: 1, } # one\n", `{a: 1, 'c[d="e"]': f g}`, "v: { a: 1, 'c[d=\"e\"]': \"f g\", } # one\n"),
		Entry("an empty mapping", "v:\n  a: {}\n", "{a: {b: {c: 1}, d: {e: 2}}}", "v:\n  a:\n    b: {c: 1}\n    d: {e: 2}\n"),
		Entry("a dropped key", "v:\n  a:\n    # why\n    - 1 # one\n  # b\n  b: 2\n", "{b: 2}", "v:\n    # why\n  # b\n  b: 2\n"),
		Entry("a dropped key after a dash", "v:\n- a: 1\n  b: 2\n", "[{b: 2}]", "v:\n- b: 2\n"),
		Entry("dropped keys in braces", "v: {a: 1, b: 2, c: [3]}\n", "{b: 2}", "v: {b: 2}\n"),
		Entry("a dropped item", "v:\n  - a # 1\n  - b # 2\n  - c # 3\n", "[a, c]", "v:\n  - a # 1\n  - c # 3\n"),
		Entry("a new item", "v:\n  a:\n  - x # 1\n  b: [x]\n", "{a: [x, w], b: [x, w]}", "v:\n  a:\n  - x # 1\n  - w\n  b: [x, w]\n"),
		Entry("an emptied list", "v:\n  a:\n  - x\n  b: 1\n", "{a: [], b: 1}", "v:\n  a: []\n  b: 1\n"),
		Entry("an alias, and not its anchor", "w: &w {a: 1}\nv: {b: *w, c: *w}\n", "{b: {a: 2}, c: {a: 1}}", "w: &w {a: 1}\nv: {b: {a: 2}, c: *w}\n"),
		Entry("a merged key", "w: &w {a: 1, b: 1}\nv: {<<: *w}\n", "{a: 1, b: 2}", "w: &w {a: 1, b: 1}\nv: {<<: *w, b: 2}\n"),
		Entry("a merged key that must go", "w: &w {a: 1, b: 1}\nv: {c: {<<: *w}}\n", "{c: {a: 1}}", "w: &w {a: 1, b: 1}\nv: {c: {a: 1}}\n"),
		Entry("an anchor that nobody uses", "v: &v\n  a: 1\n", "{a: 2}", "v: &v\n  a: 2\n"),
		Entry("JSON", "{\"v\": {\n\t\"a\": \"x\"\n}}\n", "{a: w, b: [c]}", "{\"v\": {\n\t\"a\": \"w\",\n\t\"b\": [\"c\"]\n}}\n"),
	)

	It("keeps mixed line ends", func() {
		Expect(rewrite("v:\r\n  a: 1\n  b: 2\r\nw: 3\n", "{a: 2, b: 2}")).To(Equal("v:\r\n  a: 2\n  b: 2\r\nw: 3\n"))
	})

	DescribeTable("never changes an anchor that others share",
		func(before, want string) {
			_, err := rewrite(before, want)
			Expect(err).To(MatchError("f.yaml:1: the anchor &x would change, and with it every alias of it; change it by hand"))
		},
		Entry("from inside", "v: {a: &x {b: 1}}\nw: *x\n", "{a: {b: 2}}"),
		Entry("by dropping it", "v: {a: [&x 1], b: 1}\nw: *x\n", "{b: 1}"),
		Entry("through an alias", "w: &x {a: 1}\nv: *x\n", "{a: 2}"),
	)

	It("turns any generated content into any other, in every style", func() {
		for seed := range 300 {
			before := map[string]any{"u": "first", "v": generatedContent(3).Example(seed), "w": "last"}
			want := generatedContent(3).Example(seed + 1000)
			block, _ := yaml.Marshal(before)
			indented, _ := json.MarshalIndent(before, "", "  ")
			for _, text := range [][]byte{block, indented, append([]byte("# flow\n"), indented...)} {
				result, err := yamlfile.Rewrite("f.yaml", text, []yamlfile.Change{{Path: []string{"v"}, Content: want}}, nil)
				Expect(err).NotTo(HaveOccurred(), "%s\nto %v", text, want)
				Expect(asKubectl(string(result))).To(Equal(map[string]any{"u": "first", "v": want, "w": "last"}), "%s", result)
			}
		}
	})
})

func generatedContent(depth int) *rapid.Generator[map[string]any] {
	value := rapid.SampledFrom([]any{nil, true, int64(7), 1.5, "", "no", "010", "a b", "a: b", "# c", "one\ntwo\n", `"'`, "é", "[x]", "<&>", strings.Repeat("long ", 30)})
	if depth > 0 {
		inner := generatedContent(depth - 1).AsAny()
		value = rapid.OneOf(value, inner, rapid.SliceOfN(rapid.OneOf(value, inner), 0, 3).AsAny())
	}
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "on", ".c[d]"}), value, 1, 3)
}
