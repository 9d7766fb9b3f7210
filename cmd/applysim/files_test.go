package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// contents maps each file below a folder to its text.
func contents(folder string) map[string]string {
	GinkgoHelper()
	found := map[string]string{}
	Expect(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[path] = readText(path)
		}
		return err
	})).To(Succeed())
	return found
}

var _ = Describe("the files of a command", func() {
	var folder string
	at := func(name string) string { return filepath.Join(folder, name) }
	run := func(line string) finished { return applysimIn(folder, strings.Fields(line)...) }
	BeforeEach(func() {
		if runtime.GOOS == "windows" {
			Skip("links need privileges on Windows")
		}
		folder = GinkgoT().TempDir()
		Expect(os.CopyFS(folder, os.DirFS(filepath.Join("testdata", "released")))).To(Succeed())
		for name, text := range map[string]string{
			"base/kustomization.yaml":    "configMapGenerator: [{name: settings, files: [renamed=settings.txt]}]",
			"upgrade/class.yaml":         "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk}",
			"base/settings.txt":          "a=b",
			"overlay/kustomization.yaml": "resources: [../base]",
			"findings/variant.scenario.yaml": strings.NewReplacer("wrong-content", "wrong-content-server-side-1").
				Replace(readText(at("suite/wrong.scenario.yaml"))),
		} {
			Expect(os.MkdirAll(filepath.Dir(at(name)), 0o700)).To(Succeed())
			Expect(os.WriteFile(at(name), []byte(text), 0o600)).To(Succeed())
		}
		Expect(os.Symlink("suite/web.yaml", at("link"))).To(Succeed())
		Expect(os.Symlink("suite", at("linked"))).To(Succeed())
		Expect(os.Symlink("out", at("dangling"))).To(Succeed())
		Expect(os.Link(at("suite/web.yaml"), at("hard"))).To(Succeed())
	})

	DescribeTable("are never written over",
		func(line, cause string) {
			before := contents(folder)
			Expect(run(line)).To(And(HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
			Expect(contents(folder)).To(Equal(before))
		},
		Entry(nil, "run suite --report json=./suite/../suite/wrong.scenario.yaml", "--report json would write over the input suite/wrong.scenario.yaml"),
		Entry(nil, "run suite --name rollout --report html=linked/wrong.scenario.yaml", "the input suite/wrong.scenario.yaml"),
		Entry(nil, "run suite --update --report json=suite/wrong.scenario.yaml", "the input"),
		Entry(nil, "run suite --report json=link", "the input suite/web.yaml"),
		Entry(nil, "run suite --save-baseline hard", "the input suite/web.yaml"),
		Entry(nil, "run suite --subject tool.yaml --report json=tool.yaml", "the input tool.yaml"),
		Entry(nil, "run suite --subject tool.yaml --report json=tool.sh", "the input tool.sh"),
		Entry(nil, "run suite --baseline baseline.json --report json=baseline.json", "the input baseline.json"),
		Entry(nil, "run suite --baseline baseline.json --save-baseline ./baseline.json", "the input baseline.json"),
		Entry(nil, "run suite --baseline= --save-baseline baseline.json", "would accept every failure"),
		Entry(nil, "run suite --save-baseline run.json", "replaces only a baseline"),
		Entry(nil, "run suite --save-baseline out --report json=./out", "both --report json and --save-baseline"),
		Entry(nil, "run suite --report json=out --report html=dangling", "both --report json and --report html"),
		Entry(nil, "run suite --report json=suite/out --report html=linked/out", "both"),
		Entry(nil, "report run.json --report json=run.json", "the input run.json"),
		Entry(nil, "report run.json --save-baseline run.json", "the input run.json"),
		Entry(nil, "report run.json --baseline baseline.json --save-baseline baseline.json", "the input baseline.json"),
		Entry(nil, "upgrade upgrade/old.yaml suite/web.yaml --report json=hard", "the input suite/web.yaml"),
		Entry(nil, "upgrade link link --crds upgrade --report json=upgrade/new.yaml", "the input upgrade/new.yaml"),
		Entry(nil, "upgrade overlay overlay --report json=base/settings.txt", "settings.txt"),
		Entry(nil, "upgrade saved/new.yaml link --save saved", "--save would write over the input saved/new.yaml"),
		Entry(nil, "upgrade link link --save saved --report json=saved/old.yaml", "both"),
		Entry(nil, "upgrade link link --save out --report json=out", "both"),
		Entry(nil, "explore suite/web.yaml --report json=link", "the input suite/web.yaml"),
		Entry(nil, "explore --report json=findings/seed-1-0001.scenario.yaml", "--save writes findings under such names"),
		Entry(nil, "explore --systematic suite findings", "--save could write over this input"),
		Entry(nil, "serve --kubeconfig suite/web.yaml", "overwrites only a kubeconfig that it wrote"),
	)

	It("may be earlier outputs, devices, or beside the inputs", func() {
		for range 2 {
			Expect(run("run suite --name rollout --report json=suite/run.json --report junit=/dev/null --report html=/dev/null").Status).To(BeZero())
			Expect(run("upgrade overlay overlay --report markdown=overlay/report.md --save kept").Status).To(BeZero())
		}
	})

	Describe("with --save-baseline", func() {
		It("do not let a failure pass that --baseline lacks", func() {
			for _, command := range []string{"run suite", "report run.json"} {
				Expect(run(command + " --baseline tool-baseline.json --save-baseline next.json").Status).To(Equal(1))
				Expect(run(command + " --baseline next.json").Status).To(BeZero())
				Expect(readText(at("next.json"))).To(ContainSubstring(`"subject": "tool"`))
			}
		})

		DescribeTable("lose no entry", func(line string, status int) {
			before := readText(at("baseline.json"))
			Expect(os.WriteFile(at("errored.json"), []byte(`{"version": 1, "summary": {"errored": 1}, "results": [
{"scenario": "wrong-content", "strategy": "server-side", "subject": "builtin", "status": "errored"}]}`), 0o600)).To(Succeed())
			Expect(run(line + " --save-baseline baseline.json").Status).To(Equal(status))
			Expect(strings.Count(readText(at("baseline.json")), `"scenario"`)).To(Equal(strings.Count(before, `"scenario"`)))
			Expect(run("run suite --baseline baseline.json").Status).To(BeZero())
		},
			Entry(nil, "run suite --name rollout", 0),
			Entry(nil, "run suite/rollout.scenario.yaml", 0),
			Entry(nil, "run suite --shard 1/2", 0),
			Entry(nil, "run saved", 0),
			Entry(nil, "report errored.json", 2),
		)

		It("lose the entry of what passes now", func() {
			Expect(run("run suite --update --name wrong-error").Status).To(BeZero())
			Expect(run("run suite --name wrong-error --save-baseline baseline.json").Status).To(BeZero())
			Expect(readText(at("baseline.json"))).To(And(ContainSubstring(`"scenario": "wrong-content"`), Not(ContainSubstring(`"scenario": "wrong-error"`))))
		})
	})
})
