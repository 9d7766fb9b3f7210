package scenario_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/applysim/applysim/sim/scenario"
)

func applying(name, file string) string {
	return "version: 1\nname: " + name + "\nsteps:\n- apply: {files: [" + file + "]}\n  expect: {outcomes: {ConfigMap/notes: created}}\n"
}

func names(loaded []*scenario.Scenario, err error) (all []string, _ error) {
	for _, each := range loaded {
		all = append(all, each.Name)
	}
	return all, err
}

var _ = Describe("loading", func() {
	It("searches folders, skips hidden names, and takes each file once", func() {
		inFolder(map[string]string{
			"a.scenario.yaml": applying("a", "notes.yaml"), "notes.yaml": configMap,
			"été 2/B.Scenario.YML": applying("b é", "../notes.yaml"),
			".#a.scenario.yaml":    "{", "..data/a.scenario.yaml": "{",
		})
		Expect(names(scenario.Load(".", "a.scenario.yaml", "été 2"))).To(Equal([]string{"a", "b é"}))
	})

	It("reads a scenario and its manifests as Windows saves them", func() {
		saved := func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		}
		inFolder(map[string]string{"a.scenario.yaml": saved("--- # a\n" + applying("a", "mes données.yaml") + "---"), "mes données.yaml": saved("---\n" + configMap)})
		loaded, err := scenario.Load(".")
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded[0].OnDisk()).To(BeTrue())
		Expect(loaded[0].Steps[0].Line("expect")).To(Equal(6))
		Expect(loaded[0].Steps[0].Apply.Manifests()).To(ConsistOf(And(HaveField("File", "mes données.yaml"), HaveField("Line", 2))))
	})

	It("reports the faults of all files at once, as data", func() {
		inFolder(map[string]string{
			"a.scenario.yaml": applying("a", "notes.yaml"), "b.scenario.yaml": applying("a", "notes.yaml"), "notes.yaml": configMap,
			"c.scenario.yaml": applying("c", "empty.yaml"), "empty.yaml": "# none",
			"d.scenario.yaml": applying("d", "twice.yaml"), "twice.yaml": configMap + "\n---\n" + configMap,
			"e.scenario.yaml": applying("e", "tab.yaml"), "tab.yaml": "a:\n\tb: 1",
			"other/notes.yaml": configMap,
		})
		_, err := scenario.Load("other", ".")
		Expect(strings.Split(err.Error(), "\n")).To(Equal([]string{
			"other: no *.scenario.yaml or *.scenario.yml file is in this folder or below it",
			`b.scenario.yaml:2: the name "a" is taken by a.scenario.yaml`,
			"c.scenario.yaml:4: empty.yaml holds no object",
			"twice.yaml:3: ConfigMap/notes is repeated in one apply; it is first at twice.yaml:1",
			"tab.yaml:2: a tab indents this line; YAML needs spaces",
		}))
		first, _ := errors.AsType[*scenario.Error](err)
		Expect(first.File).To(Equal("other"))
	})

	It("names a missing file, and who wants it", func() {
		_, err := scenario.Load("gone")
		Expect(err).To(MatchError(HavePrefix("gone: ")))
		Expect(refusal(applying("a", "gone.yaml"))).To(HavePrefix("s.yaml:4: cannot read gone.yaml: "))
	})

	It("reads a file system", func() {
		loaded, err := scenario.LoadFS(fstest.MapFS{
			"topic/a.scenario.yaml": {Data: []byte(applying("a", "../notes.yaml"))}, "notes.yaml": {Data: []byte(configMap)},
		}, "built-in")
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded[0].File()).To(Equal("built-in/topic/a.scenario.yaml"))
		Expect(loaded[0].OnDisk()).To(BeFalse())
	})

	It("takes a scenario with no expectation only as a draft", func() {
		inFolder(map[string]string{"a.scenario.yaml": "version: 1\nname: a\nsteps: [{advance: 1s}, {advance: 1s, expect: {}}]"})
		Expect(names(scenario.LoadDrafts("."))).To(Equal([]string{"a"}))
		Expect(scenario.Load(".")).Error().To(MatchError(ContainSubstring("expects nothing")))
	})

	It("fills in the defaults", func() {
		loaded, err := parse(withStep("edit: {delete: Pod/a}\n- fault: {kill: true}\n- wait: {objects: [Pod/a]}"))
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded.Level).To(Equal(scenario.Required))
		Expect(loaded.Strategies).To(Equal([]scenario.Strategy{scenario.ClientSide, scenario.ServerSide}))
		Expect(loaded.Steps[0].Edit.Manager).To(Equal("editor"))
		Expect(*loaded.Steps[1].Fault).To(Equal(scenario.Fault{Verb: "any", Times: 1, Kill: true}))
		Expect(loaded.Steps[2].Wait.Timeout).To(Equal(scenario.Duration(5 * time.Minute)))
	})

	It("keeps an overlay to its own step, with anchors and merge keys", func() {
		loaded, err := parse(withStep("apply: &first {files: [testdata/version1/web.yaml], without: [ConfigMap/spare]}\n" +
			"- apply: {<<: *first, overlay: {Deployment/web: {spec: {replicas: null, paused: yes}}}}"))
		Expect(err).NotTo(HaveOccurred())
		spec := func(step int) any { return loaded.Steps[step].Apply.Manifests()[0].Object.Object["spec"] }
		Expect(spec(1)).To(And(HaveKeyWithValue("paused", true), Not(HaveKey("replicas"))))
		Expect(spec(2)).To(And(HaveKeyWithValue("replicas", int64(2)), Not(HaveKey("paused"))))
		Expect(loaded.Steps[1].Apply.Manifests()).To(HaveLen(1))
		Expect(loaded.Steps[2].Apply.Manifests()).To(HaveLen(2))
	})

	It("asks for the group of a kind that two groups have", func() {
		both := "apply: {objects: [{apiVersion: a.io/v1, kind: Cache, metadata: {name: x}}, {apiVersion: b.io/v2, kind: Cache, metadata: {name: x}}]}"
		Expect(refusal(withStep(both + "\n- wait: {objects: [Cache/x]}"))).To(Equal(`s.yaml:5: kind "Cache" is ambiguous; write Cache.a.io or Cache.b.io`))
		loaded, _ := parse(withStep(both))
		Expect(loaded.Ref("Cache.b.io/shop/x")).To(And(HaveField("Version", "v2"), HaveField("Namespace", "shop"), HaveField("Name", "x")))
		Expect(loaded.Ref("Service.core/x")).To(HaveField("Version", "v1"))
	})

	It("lists the features that a step implies", func() {
		loaded, err := scenario.Load(filepath.Dir(everyKey))
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded[0].Steps[2].Features(scenario.Replace)).To(BeEquivalentTo([]scenario.Feature{"create-namespace", "replace"}))
		Expect(loaded[0].Steps[5].Features(scenario.Replace)).To(BeEquivalentTo([]scenario.Feature{"elapsed", "wait", "wait-rules"}))
	})
})

var _ = Describe("a scenario made in code", func() {
	var draft scenario.Scenario
	BeforeEach(func() {
		draft = scenario.Scenario{Version: 1, Name: "made", Steps: []scenario.Step{
			{Fault: &scenario.Fault{Before: []scenario.Edit{{Delete: "Pod/a"}}}},
			{Apply: &scenario.Apply{Files: []string{"testdata/version1/web.yaml"}}, Expect: &scenario.Expect{MayFail: true}},
		}}
	})

	It("is completed in a copy, so that its steps can go into another", func() {
		made, err := scenario.New(draft)
		Expect(err).NotTo(HaveOccurred())
		Expect(made.Steps[1].Apply.Manifests()).To(HaveLen(2))
		Expect(made.Steps[0].Fault.Before[0].Target().String()).To(Equal("Pod/a"))
		Expect(draft.Steps[1].Apply.Manifests()).To(BeEmpty())
		Expect(*draft.Steps[0].Fault).To(Equal(scenario.Fault{Before: []scenario.Edit{{Delete: "Pod/a"}}}))
	})

	It("is held to the same enum values as a file", func() {
		draft.Steps[1].Apply.OnImmutable = "recreat"
		Expect(scenario.New(draft)).Error().To(MatchError(`made: unknown OnImmutable "recreat"; did you mean "recreate"?`))
	})

	It("cannot turn the clock back", func() {
		draft.Steps[0] = scenario.Step{Advance: new(scenario.Duration(-time.Minute))}
		Expect(scenario.New(draft)).Error().To(MatchError("made: -1m is out of range"))
	})
})

var _ = Describe("manifests", func() {
	It("come out of lists, typed or not", func() {
		manifests, err := scenario.ParseManifests("m.yaml", []byte(
			"kind: List\nitems:\n- "+configMap+"\n- {apiVersion: v1, kind: PodList, items: [{metadata: {name: a, namespace: shop}}]}"))
		Expect(err).NotTo(HaveOccurred())
		Expect(manifests).To(HaveExactElements(
			And(HaveField("Ref().String()", "ConfigMap/notes"), HaveField("Line", 3)),
			And(HaveField("Ref().String()", "Pod/shop/a"), HaveField("Line", 4))))
	})

	DescribeTable("are refused if they cannot be addressed",
		func(text, message string) {
			_, err := scenario.ParseManifests("m.yaml", []byte(text))
			Expect(err).To(MatchError("m.yaml:" + message))
		},
		Entry(nil, configMap+"\n---\nError: no chart\n", "3: the manifest has no apiVersion"),
		Entry(nil, "some text", "1: a manifest must be a mapping with apiVersion, kind and metadata"),
		Entry(nil, "kind: List\nitems: {a: b}", `2: "items" must be a list`),
		Entry(nil, "kind: Pod\napiVersion: a/b/c", `2: apiVersion "a/b/c" is not a version such as v1 or apps/v1`),
		Entry(nil, "apiVersion: v1\nkind: Pod\nmetadata:\n  labels: {}", "3: the manifest has no metadata.name"),
		Entry(nil, "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  namespace: no", "5: metadata.namespace must be text, but reads as false; quote it"),
		Entry(nil, "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a/b", `4: metadata.name "a/b" may not contain '/'`),
		Entry(nil, "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web-{{ .Release.Name }}",
			`4: metadata.name holds "{{", a template that was never rendered; render it first`),
	)
})
