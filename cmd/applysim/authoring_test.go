package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/scenario"
)

func applysimIn(folder string, args ...string) finished {
	GinkgoHelper()
	command := program(args...)
	command.Dir = folder
	return finish(command)
}

func readText(path string) string {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

const applyNotes = "- apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {a: b}}]}\n"

func notesExpecting(outcome string) string {
	return applyNotes + "  expect: {outcomes: {ConfigMap/notes: " + outcome + "}}\n"
}

// scenarioFolder has a file for each name, with the given text after "steps:" on line 3.
func scenarioFolder(stepsByName map[string]string) string {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	for name, steps := range stepsByName {
		text := "version: 1\nname: " + name + "\nsteps:\n" + steps
		Expect(os.WriteFile(filepath.Join(folder, name+".scenario.yaml"), []byte(text), 0o644)).To(Succeed())
	}
	return folder
}

var _ = Describe("init", func() {
	It("names the scenario after its file, and overwrites nothing", func() {
		folder, path := GinkgoT().TempDir(), filepath.Join("new", "l'été: 2.scenario.yaml")
		Expect(applysimIn(folder, "init", path).Stdout).To(HaveSuffix(`l'"'"'été: 2.scenario.yaml'` + "\n"))
		Expect(scenario.Load(folder)).To(ConsistOf(HaveField("Name", "l'été: 2")))
		Expect(os.WriteFile(filepath.Join(folder, path), []byte("mine"), 0o644)).To(Succeed())
		Expect(applysimIn(folder, "init", path)).To(And(HaveField("Status", 2), HaveField("Stderr", HavePrefix(path+": the file exists"))))
		Expect(readText(filepath.Join(folder, path))).To(Equal("mine"))
	})

	It("writes for a script the names and paths that it has written in, and overwrites nothing", func() {
		envtest.Require(GinkgoT(), "kubectl")
		folder := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(folder, "ship it"), []byte("#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\n"+
			"kubectl -n shop apply --server-side -f k8s/\nkubectl -n shop rollout status deployment/api --timeout=1m\n"), 0o755)).To(Succeed())
		Expect(applysimIn(folder, "init", "--script", "ship it").Stdout).To(HaveSuffix("run 'ship it.scenario.yaml' --subject 'ship it.subject.yaml'\n"))
		run := applysimIn(folder, "run", ".", "--subject", "ship it.subject.yaml")
		Expect(run.Status).To(BeZero(), run.Stdout+run.Stderr)

		Expect(os.Remove(filepath.Join(folder, "ship it.scenario.yaml"))).To(Succeed())
		Expect(applysimIn(folder, "init", "--script", "ship it").Stderr).To(HavePrefix("ship it.subject.yaml: the file exists"))
		Expect(filepath.Join(folder, "ship it.scenario.yaml")).NotTo(BeAnExistingFile())
		Expect(applysimIn(folder, "init", "--script", "gone.sh")).To(Equal(finished{Status: 2, Stderr: "gone.sh: no such file or directory\n"}))
	})

	It("refuses a name that a search would miss", func() {
		Expect(applysim("init", "web.yaml")).To(Equal(finished{
			Status: 2, Stderr: "web.yaml: a search of its folder would miss this file; name it as in web.scenario.yaml\n",
		}))
	})
})

var _ = Describe("the commands that read scenarios", func() {
	var folder string
	BeforeEach(func() {
		folder = scenarioFolder(map[string]string{
			"alpha": notesExpecting("created") + "tags: [quick]\nabout: \"One\\n\\e[2Jpoint.\"\n",
			"beta":  applyNotes + "  expect: {mayFail: true}\nlevel: optional\nstrategies: [replace, server-side]\nabout: Another.\n",
		})
	})

	It("list them, one line each", func() {
		Expect(applysimIn(folder, "list", ".")).To(Equal(finished{Stdout: `NAME   LEVEL     STRATEGIES               ABOUT
alpha  required  client-side,server-side  One  [2Jpoint.
beta   optional  replace,server-side      Another.
`}))
	})

	It("list what the filters choose, as JSON", func() {
		Expect(applysimIn(folder, "list", ".", "--json", "--tag", "optional", "--strategy", "server-side").Stdout).To(MatchJSON(
			`[{"name": "beta", "file": "beta.scenario.yaml", "level": "optional", "strategies": ["server-side"], "about": "Another."}]`))
	})

	It("note one that only the invariants judge", func() {
		Expect(applysimIn(folder, "lint", ".")).To(Equal(finished{
			Stdout: "beta.scenario.yaml: note: every result is accepted, so only the invariants are checked\n2 scenario(s), no faults\n",
		}))
	})

	It("answer bad input with status 2, before anything runs", func() {
		folder := scenarioFolder(map[string]string{"a": notesExpecting("created"), "b": "- aply: {}\n"})
		Expect(applysimIn(folder, "run", ".")).To(Equal(finished{
			Status: 2, Stderr: `b.scenario.yaml:4: unknown key "aply" in an item of "steps"; did you mean "apply"?` + "\n",
		}))
	})

	DescribeTable("complete",
		func(typed, offered string) {
			Expect(applysimIn(folder, append([]string{"__completeNoDesc"}, strings.Split(typed, " ")...)...).Stdout).To(HavePrefix(offered + "\n:"))
		},
		Entry(nil, "run . --name ", "alpha\nbeta"),
		Entry(nil, "list . --tag ", "optional\nquick\nrequired"),
		Entry(nil, "run --name create-change-r", "create-change-repeat"),
		Entry(nil, "run --strategy re", "replace\nreconcile"),
		Entry(nil, "serve --backend ", "memory\nenvtest"),
	)
})

var _ = It("passes a scenario that uses every key of version 1", func() {
	fixture, err := filepath.Abs("../../sim/scenario/testdata/version1")
	Expect(err).NotTo(HaveOccurred())
	Expect(applysim("run", fixture)).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("1 passed"))))
})

var _ = It("prints the JSON Schema", func() {
	printed := applysim("schema")
	Expect(json.Valid([]byte(printed.Stdout))).To(BeTrue())
	Expect(printed).To(Equal(finished{Stdout: string(scenario.JSONSchema())}))
})

var _ = Describe("run --update", func() {
	It("updates the files that it can, and fails for one that it cannot", func() {
		folder := scenarioFolder(map[string]string{"a": "- advance: 1s\n", "b": applyNotes})
		ended := applysimIn(folder, "run", ".", "--update", "--report", "json=-")
		Expect(ended.Status).To(Equal(1))
		Expect(ended.Stderr).To(ContainSubstring("Updated; review these as you would code:\n" +
			`  b.scenario.yaml:5: expect.outcomes is now {"ConfigMap/notes":"created"}` + "\n\nNot updated:\n  a.scenario.yaml: "))
		var report struct{ Summary struct{ Passed, Failed int } }
		Expect(json.Unmarshal([]byte(ended.Stdout), &report)).To(Succeed())
		Expect(report.Summary).To(And(HaveField("Passed", 2), HaveField("Failed", 2)))
		Expect(readText(filepath.Join(folder, "b.scenario.yaml"))).To(HaveSuffix(notesExpecting("created")))

		Expect(applysimIn(folder, "run", ".", "--update", "--name", "b")).
			To(And(HaveField("Status", 0), HaveField("Stdout", HaveSuffix("PASS\n\nNothing needed updating.\n"))))
	})

	It("refuses the catalogue", func() {
		Expect(applysim("run", "--update")).To(Equal(finished{Status: 2, Stderr: "--update needs a path: the built-in catalogue cannot be changed\n"}))
	})

	It("refuses to go by one strategy alone", func() {
		Expect(applysim("run", ".", "--update", "--strategy", "replace")).
			To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("[update strategy]"))))
	})
})
