package yamlfile_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

func TestYAMLFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "yamlfile")
}

func read(text string) ([]any, error) {
	documents, err := yamlfile.Parse("f.yaml", []byte(text))
	var contents []any
	for _, document := range documents {
		content, err := document.Content()
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	return contents, err
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

const clean = "name: café 🚀\nports: [80, 443]\nscript: |\n  one\n  two\n"

var cleanContent = map[string]any{"name": "café 🚀", "ports": []any{int64(80), int64(443)}, "script": "one\ntwo\n"}

var _ = Describe("a file as people save it", func() {
	DescribeTable("reads as the clean one, with its own line numbers",
		func(text string, lineOfPorts int) {
			Expect(read(text)).To(Equal([]any{cleanContent}))
			documents, _ := yamlfile.Parse("f.yaml", []byte(text))
			Expect(documents[0].At("ports").Line()).To(Equal(lineOfPorts))
		},
		Entry("clean", clean, 2),
		Entry("a byte order mark", "\uFEFF"+clean, 2),
		Entry("CRLF", crlf(clean), 2),
		Entry("CR", strings.ReplaceAll(clean, "\n", "\r"), 2),
		Entry("UTF-16 from PowerShell", utf16(crlf(clean), unicode.LittleEndian, unicode.UseBOM), 2),
		Entry("UTF-16, big-endian", utf16(clean, unicode.BigEndian, unicode.UseBOM), 2),
		Entry("no final newline", strings.TrimSuffix(clean, "\n"), 2),
		Entry("empty documents", "---\n---\n"+clean+"---\n\n---\n", 4),
		Entry("comment-only documents", "# a\n---\n# b\n---\n"+clean+"---\n# c", 6),
		Entry("a comment on the separator", "--- # Source: a.yaml\n"+clean+"...\n", 3),
		Entry("files joined by cat, each with a mark", "\uFEFF# a\n\uFEFF---\n"+clean, 4),
		Entry("JSON with tabs and its own escapes",
			"{\n\t\"name\": \"caf\\u00e9 \\ud83d\\ude80\",\n\t\"ports\": [80,443],\"script\":\"one\\ntwo\\n\"}", 3),
	)

	It("may be a stream of JSON values", func() {
		documents, err := yamlfile.Parse("f.json", []byte("{\"a\": \"x\\/y\"}\n\n{\"b\": \"x\u0085y\"}"))
		Expect(err).NotTo(HaveOccurred())
		Expect(documents[0].At("a").Content()).To(Equal("x/y"))
		Expect(documents[1].At("b").Content()).To(Equal("x\u0085y"))
		Expect(documents[1].Line()).To(Equal(3))
	})

	It("gives a missing value the line of the last one on the way", func() {
		documents, _ := yamlfile.Parse("f.yaml", []byte("a:\n  b:\n    - x\n    - c: 1\n"))
		Expect(documents[0].At("a", "b", "1", "c").Line()).To(Equal(4))
		Expect(documents[0].At("a", "b", "7", "c").Errorf("no %s", "c")).To(MatchError("f.yaml:2: no c"))
	})
})

const (
	template = `"{{" starts a template that was never rendered; render it first, or quote the value`
	noAnchor = `"*" starts an alias, but no anchor of that name comes before it in this document; quote it if it is text`
	tooDeep  = "values are nested over the limit of 200 levels"
	tooMuch  = "aliases expand past the limit of 1000000 values or 64 MiB"
)

var _ = DescribeTable("a file is refused with its line and cause",
	func(text, message string) {
		_, err := read(text)
		Expect(err).To(MatchError("f.yaml:" + message))
	},
	Entry("a tab", "a:\n  b: 1\n\tc: 2\nd: 3\n", "3: a tab indents this line; YAML needs spaces"),
	Entry("a tab after spaces", "a:\n  \tb: 1\n", "2: a tab indents this line; YAML needs spaces"),
	Entry("a no-break space after a key", "a:\u00a01\nb: 2\n", "1: this line has a no-break space (U+00A0) where YAML needs a plain one"),
	Entry("no-break spaces as an indent", "a:\n\u00a0\u00a0b: 2\n", "2: this line has a no-break space (U+00A0) where YAML needs a plain one"),
	Entry("a Markdown fence", "```yaml\na: 1\n```\n", "1: this line is a Markdown fence, not YAML; remove it"),
	Entry("a template as a value", "a: 1\nname: {{ .Values.name }}\n", "2: "+template),
	Entry("a template with text after it", "a: 1\nname: {{ .Release.Name }}-web\nb: 2\n", "2: "+template),
	Entry("a template on its own line", "a: 1\nb: 2\n{{- if .Values.on }}\nc: 3\n{{- end }}\n", "3: "+template),
	Entry("a template at the top", "{{- if .Values.on }}\nc: 3\n{{- end }}\n", "1: "+template),
	Entry("a template in a block", "a: 1\nlabels:\n  {{- include \"labels\" . | nindent 4 }}\nb: 2\n", "3: "+template),
	Entry("a repeated key", "a:\n  b: 1\n  c: 2\n  b: 3\n", `4: key "b" is repeated; it is first on line 2`),
	Entry("a key repeated in another spelling", "yes: 1\n\"true\": 2\n", `2: key "true" is repeated; it is first on line 1`),
	Entry("a key repeated in a later document", "a: 1\n---\nb: 1\nb: 1\n", `4: key "b" is repeated; it is first on line 3`),
	Entry("a null key", "a: 1\nnull: 2\n", "2: this key has no meaning in JSON; quote it if it is text"),
	Entry("a list as a key", "a: 1\n[b]: 2\n", "2: a key must be plain text"),
	Entry("infinity", "a: 1\nb: .inf\n", "2: this value has no meaning in JSON; quote it if it is text"),
	Entry("a password that reads as an alias", "# *hunter2\npassword: *hunter2\nb: 1\n", "2: "+noAnchor),
	Entry("an alias to another document", "a: &x 1\n---\nb: *x\n", "3: "+noAnchor),
	Entry("an alias to itself", "a: &x\n  b: *x\n", "2: this alias is inside the value that it stands for"),
	Entry("a merge of itself", "a: &x\n  <<: *x\n", "2: this alias is inside the value that it stands for"),
	Entry("a merge of a list of words", "a: 1\n<<: [b]\n", `2: "<<" takes a mapping, or a list of mappings`),
	Entry("a wrong indent", "a:\n  b: 1\n  c:\n    - d\n   e: 2\nf: 1\n", "5: invalid YAML: did not find expected key"),
	Entry("a second colon", "a: 1\nb: c: d\n", "2: invalid YAML: mapping values are not allowed in this context"),
	Entry("an open quote", "a: 1\nb: \"c\nd: 2\n", "2: invalid YAML: found unexpected end of stream"),
	Entry("an open brace", "a: 1\nb: {c: 1\nd: 2\n", "2: invalid YAML: did not find expected ',' or '}'"),
	Entry("a bare path in a flow list", "a: 1\nabsent: [.spec.ports[port=80]]\n", "2: a path with [brackets] must be quoted inside [...] or {...}"),
	Entry("Latin-1", "a: 1\nb: caf\xe9\n", "2: this line is not UTF-8; save the file as UTF-8"),
	Entry("a colour code", "a: 1\nb: \x1b[31m\n", "2: YAML does not allow the control character U+001B"),
	Entry("UTF-16 with no mark", "a\x00:\x00", "1: this line has a zero byte, as UTF-16 with no byte order mark has; save the file as UTF-8"),
	Entry("half a UTF-16 character", "\xff\xfea\x00:", " the file is not in the encoding that its byte order mark names; save it as UTF-8"),
	Entry("half a UTF-16 pair", "\xff\xfea\x00\x00\xd8a\x00", " the file is not in the encoding that its byte order mark names; save it as UTF-8"),
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

// doubling would take for ever to expand.
func doubling(first, next string) string {
	text := "a0: &a0 " + first + "\n"
	for i := 1; i < 80; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+next+"\n", i, i-1)
	}
	return text
}

var _ = Describe("the limits", func() {
	nested := func(depth int) string { return "a: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) }

	DescribeTable("are named in the refusal",
		func(text func() string, message string) {
			_, err := read(text())
			Expect(err).To(MatchError("f.yaml:" + message))
		},
		Entry("nesting", func() string { return nested(201) }, "1: "+tooDeep),
		Entry("nesting past the library's own limit", func() string { return nested(100_000) }, "1: "+tooDeep),
		Entry("aliases", func() string { return doubling("[x]", "[*a%[2]d, *a%[2]d]") }, "18: "+tooMuch),
		Entry("aliases in merge keys", func() string { return doubling("{k: v}", "{<<: [*a%[2]d, *a%[2]d]}") }, "17: "+tooMuch),
		Entry("aliases of a long text", func() string { return doubling(strings.Repeat("x", 1<<20), "[*a%[2]d, *a%[2]d]") }, "7: "+tooMuch),
		Entry("a document", func() string { return "a: b\n---\n[" + strings.Repeat("a: b,", 500_000) + "]" },
			"3: this document is over the limit of 1000000 lines, keys, list items and brackets"),
		Entry("values", func() string { return strings.Repeat("["+strings.Repeat("1,", 400_000)+"]\n---\n", 3) },
			"5: the file is over the limit of 1000000 keys and values"),
		Entry("size", func() string { return strings.Repeat("#", yamlfile.MaxBytes+1) }, " the file is over the size limit of 64 MiB"),
	)

	It("let the deepest nesting through", func() {
		Expect(read(nested(200))).To(HaveLen(1))
	})

	It("end a read that would not", func() {
		_, err := yamlfile.Read("f.yaml", io.Reader(endless{}))
		Expect(err).To(MatchError("f.yaml: the file is over the size limit of 64 MiB"))
	})
})

var _ = Describe("errors", func() {
	It("keep a file's text from steering the terminal", func() {
		Expect(yamlfile.Nowhere("a\x1b[2Jb").Errorf("c\u202e\nd")).To(MatchError("a�[2Jb: c��d"))
	})

	It("are joined once each, up to a screenful", func() {
		var faults []error
		for i := range 120 {
			faults = append(faults, nil, yamlfile.Nowhere("f").Errorf("%d", i/2))
		}
		lines := strings.Split(yamlfile.Join(faults...).Error(), "\n")
		Expect(lines[48:]).To(Equal([]string{"f: 48", "f: 49", "and 10 more"}))
		Expect(yamlfile.Join(nil, nil)).To(Succeed())
	})

	DescribeTable("suggest a word",
		func(word, ending string) {
			Expect(yamlfile.Suggest(word, []string{"wait", "apply", "onImmutable"})).To(Equal(ending))
		},
		Entry(nil, "aply", `; did you mean "apply"?`),
		Entry(nil, "on_immutable", `; did you mean "onImmutable"?`),
		Entry(nil, "WAIT", `; did you mean "wait"?`),
		Entry(nil, "kubectl", "; use one of apply, onImmutable, wait"),
	)
})
