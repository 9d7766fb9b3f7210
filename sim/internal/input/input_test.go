package input

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

func TestInput(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "input")
}

func folderWith(files map[string]string) string {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
		Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	}
	return folder
}

func names(path string) []string {
	GinkgoHelper()
	manifests, err := Read(path, nil)
	Expect(err).NotTo(HaveOccurred())
	var found []string
	for _, manifest := range manifests {
		found = append(found, manifest.Ref().String())
	}
	return found
}

var _ = It("stops reading a folder at the manifest that goes over the memory limit, which GOMEMLIMIT raises", func() {
	workloads := func(names ...string) (text string) {
		for _, name := range names {
			text += "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {replicas: 10000, template: {}}}\n"
		}
		return text
	}
	folder := folderWith(map[string]string{"1.yaml": workloads("a", "b", "c"), "2.yaml": workloads("d", "e", "f"), "3.yaml": "{"})
	_, err := Read(folder, nil)
	Expect(err).To(MatchError(And(
		ContainSubstring("2.yaml:4: the manifests up to here need more than the limit of 1024 MiB"), Not(ContainSubstring("3.yaml")))))
	DeferCleanup(debug.SetMemoryLimit, debug.SetMemoryLimit(2<<30))
	Expect(os.Remove(filepath.Join(folder, "3.yaml"))).To(Succeed())
	Expect(names(folder)).To(HaveLen(6))
})

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

var _ = Describe("Read", func() {
	It("reads a folder by name, into subfolders, and past what is hidden or no manifest", func() {
		Expect(names(folderWith(map[string]string{
			"b é.YML": configMap("b"), "a/deep.yaml": configMap("a"), "README.md": "# Hello", ".git/x.yaml": "[", "empty.yaml": "# nothing\n",
			"c.json": `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}]}`,
		}))).To(Equal([]string{"ConfigMap/a", "ConfigMap/b", "ConfigMap/c"}))
	})

	It("refuses what a failed command leaves in a pipe", func() {
		Expect(Read("-", strings.NewReader("---\n"))).Error().To(MatchError("standard input: there is no object in it"))
	})

	It("takes what kubectl takes, and knows each manifest's template", func() {
		manifests, err := Read("-", strings.NewReader("---\n# Source: shop/templates/a.yaml\n"+configMap("a")+"---# b\n"+configMap("first")+"  name: b\n"))
		Expect(err).NotTo(HaveOccurred())
		Expect(manifests).To(HaveExactElements(
			And(HaveField("Template", "shop/templates/a.yaml"), HaveField("Repeats", BeEmpty())),
			And(HaveField("Template", ""), HaveField("Object.GetName()", "b"), HaveField("Repeats", ConsistOf(HaveField("Line", 12))))))
	})

	It("says what to do with a chart or a URL", func() {
		Expect(Read(folderWith(map[string]string{"Chart.yaml": "name: a"}), nil)).Error().To(MatchError(ContainSubstring("helm template")))
		Expect(Read("https://applysim.invalid/a.yaml", nil)).Error().To(MatchError(ContainSubstring("download it first")))
	})
})

var _ = Describe("a kustomization", func() {
	It("is built, however its files were saved", func() {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(configMap("a"))
		Expect(err).NotTo(HaveOccurred())
		folder := folderWith(map[string]string{
			"base/kustomization.yaml": "\uFEFFresources:\r\n- a.yaml\r\n", "base/a.yaml": wide,
			"prod/kustomization.yaml": "resources: [../base]\nnamespace: prod\ntransformers: [prefix.yaml]\ncommonAnnotations: {path: 'https://applysim.invalid'}",
			"prod/prefix.yaml":        "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: my-, fieldSpecs: [{path: metadata/name}]}",
		})
		Expect(names(filepath.Join(folder, "prod"))).To(ConsistOf("ConfigMap/prod/my-a"))
		Expect(names(filepath.Join(folder, "prod", "kustomization.yaml"))).To(ConsistOf("ConfigMap/prod/my-a"))
	})

	DescribeTable("fetches nothing", func(files map[string]string) {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(server.Close)
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, "URL", server.URL+"/a/b")
		}
		Expect(Read(folderWith(files), nil)).Error().To(MatchError(ContainSubstring("it fetches " + server.URL)))
		Expect(requests.Load()).To(BeZero())
	},
		Entry("a resource", map[string]string{"kustomization.yaml": "resources: ['URL']"}),
		Entry("a key in other case", map[string]string{"kustomization.yaml": "Resources: ['URL']"}),
		Entry("a base's component", map[string]string{"kustomization.yaml": "resources: [base]", "base/Kustomization": "components: ['URL']"}),
		Entry("a patch", map[string]string{"kustomization.yaml": "patches: [{path: 'URL'}]"}),
		Entry("a schema", map[string]string{"kustomization.yaml": "openapi: {path: 'URL'}"}),
		Entry("a generator's file", map[string]string{"kustomization.yaml": "configMapGenerator: [{name: a, files: ['key=URL']}]"}),
		Entry("a transformer's patch", map[string]string{
			"kustomization.yaml": "transformers: [t.yaml]", "t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL'}",
		}),
		Entry("a transformer in place", map[string]string{
			"kustomization.yaml": `transformers: ["{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL'}"]`,
		}),
	)

	DescribeTable("is refused with the cause", func(files map[string]string, cause string) {
		_, err := Read(folderWith(files), nil)
		Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("zebra")))))
	},
		Entry("a chart", map[string]string{"kustomization.yaml": "helmCharts: [{name: a}]"}, "it inflates a Helm chart"),
		Entry("a plugin", map[string]string{"kustomization.yaml": "generators: [g.yaml]", "g.yaml": "{apiVersion: a.example/v1, kind: Sops}"}, "it runs the plugin Sops"),
		Entry("a tab", map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": "metadata:\n\tname: a"}, "a.yaml:2: a tab indents this line"),
		Entry("a Secret's literal", map[string]string{"kustomization.yaml": "secretGenerator: [{name: a, literals: [a=zebra, zebra]}]"}, "literal sources"),
		Entry("a Secret's patch", map[string]string{
			"kustomization.yaml": `patches: [{patch: "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: zebra}"}]`,
		}, "kustomize: "),
	)
})
