package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

var _ = Describe("applysim run as a gate", func() {
	var folder string
	BeforeEach(func() { folder = GinkgoT().TempDir() })
	at := func(name string) string { return filepath.Join(folder, name) }
	expecting := func(name, colour string) string {
		GinkgoHelper()
		text := fmt.Sprintf(`version: 1
name: %s
strategies: [server-side]
steps:
  - name: paint it
    apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: blue}}]}
    expect:
      objects:
        ConfigMap/theme: {match: {data: {colour: %s}}}
`, name, colour)
		Expect(os.WriteFile(at(name+".scenario.yaml"), []byte(text), 0o600)).To(Succeed())
		return at(name + ".scenario.yaml")
	}
	read := func(name string) reports.Run {
		GinkgoHelper()
		run, err := reports.Read(at(name))
		Expect(err).NotTo(HaveOccurred())
		return run
	}

	It("passes the catalogue from an empty folder, with the same report whatever --parallel is", func() {
		var written []string
		for _, workers := range []string{"1", "4"} {
			Expect(applysim("run", "--parallel", workers, "--report", "json="+at("run.json"))).To(
				And(HaveField("Status", 0), HaveField("Stderr", ""), HaveField("Stdout", Not(ContainSubstring("\x1b")))))
			run := read("run.json")
			Expect(run.Summary).To(Equal(reports.Summary{Passed: len(run.Results)}))
			run.WallSeconds = 0
			for i := range run.Results {
				run.Results[i].WallSeconds = 0
			}
			text, err := json.MarshalIndent(run, "", " ")
			Expect(err).NotTo(HaveOccurred())
			written = append(written, string(text))
		}
		Expect(written[1]).To(Equal(written[0]))
	})

	It("fails with the line, the step, both values, and a command that fails in the same way", func() {
		file := expecting("wrong", "green")
		failed := applysim("run", folder, "--report", "json="+at("run.json"), "--report", "junit="+at("run.xml"))
		Expect(failed.Status).To(Equal(1))
		for _, part := range []string{file + ":9", "paint it", ".data.colour", `"green"`, `"blue"`, "applysim run " + file} {
			Expect(failed.Stdout).To(ContainSubstring(part))
		}
		Expect(os.ReadFile(at("run.xml"))).To(ContainSubstring("<failure"))
		Expect(applysim(read("run.json").Results[0].Repeat[1:]...).Status).To(Equal(1))
	})

	It("tolerates a known failure, refuses a new one, and points out a fixed one", func() {
		expecting("right", "blue")
		expecting("known", "green")
		Expect(applysim("run", folder, "--save-baseline", at("baseline.json")).Status).To(Equal(0))
		gated := func() finished { return applysim("run", folder, "--baseline", at("baseline.json")) }
		Expect(gated().Status).To(Equal(0))
		expecting("known", "blue")
		Expect(gated()).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("fixed"))))
		expecting("new", "red")
		Expect(gated().Status).To(Equal(1))
	})

	It("deals each case to exactly one shard, by flag or by a Job's index", func() {
		for _, name := range []string{"a", "b", "c"} {
			expecting(name, "blue")
		}
		Expect(applysim("run", folder, "--shard", "1/2", "--report", "json="+at("1.json")).Status).To(Equal(0))
		second := program("run", folder, "--shard", "job/2", "--report", "json="+at("2.json"))
		second.Env = append(second.Env, "JOB_COMPLETION_INDEX=1")
		Expect(finish(second).Status).To(Equal(0))
		Expect(applysim("report", at("1.json"), at("2.json"), "--report", "json="+at("all.json")).Status).To(Equal(0))
		Expect(read("all.json").Results).To(HaveExactElements(HaveField("Scenario", "a"), HaveField("Scenario", "b"), HaveField("Scenario", "c")))
	})

	DescribeTable("answers bad input with status 2, before anything runs",
		func(cause string, args ...string) {
			Expect(applysim(append([]string{"run"}, args...)...)).To(
				And(HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
		},
		Entry("a folder with no scenario", "no *.scenario.yaml", "."),
		Entry("a name that matches nothing", `--name "nothing" matches no scenario`, "--name", "nothing"),
		Entry("filters that exclude each other", "no scenario matches all", "--tag", "merges", "--strategy", "replace"),
		Entry("an unknown profile", `there is no profile "roundtrip"; there are round-trip,`, "--profile", "roundtrip"),
		Entry("a profile of which nothing would run", "--profile wait: the other filters leave none", "--profile", "apply,wait", "--strategy", "client-side"),
		Entry("an unknown backend", `--backend "fake"`, "--backend", "fake"),
		Entry("a shard out of range", `--shard "0/2"`, "--shard", "0/2"),
		Entry("a report that cannot be written", "run.json", "--report", "json="+filepath.Join(os.DevNull, "run.json")),
	)

	It("names the command that provides a missing control plane", func() {
		command := program("run", "--backend", "envtest")
		command.Env = append(command.Env, "KUBEBUILDER_ASSETS=", "HOME="+folder, "XDG_CACHE_HOME="+folder, "LocalAppData="+folder)
		Expect(finish(command)).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("applysim setup"))))
	})

	It("reports what it finished when interrupted, does not exit 0, and leaves no folder", func() {
		envtest.Require(GinkgoT())
		if runtime.GOOS == "windows" {
			Skip("Windows cannot send an interrupt to one process")
		}
		tmp := GinkgoT().TempDir()
		command := program("run", "--backend", "envtest", "--parallel", "1", "--report", "json="+at("run.json"))
		command.Env = append(command.Env, "TMPDIR="+tmp)
		stdout, err := command.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(command.Start()).To(Succeed())
		lines := bufio.NewScanner(stdout)
		for signalled := false; lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "passed") && !signalled {
				signalled = command.Process.Signal(os.Interrupt) == nil
			}
		}
		Expect(command.Wait()).To(MatchError("exit status 2"))
		Expect(read("run.json")).To(And(HaveField("Interrupted", true), HaveField("Results", HaveEach(HaveField("Status", reports.Passed)))))
		Expect(os.ReadDir(tmp)).To(BeEmpty())
	})
})

var _ = It("names the Kubernetes version", func() {
	Expect(applysim("version").Stdout).To(ContainSubstring("Kubernetes " + backend.KubernetesVersion))
	Expect(applysim("--version").Stdout).To(ContainSubstring("Kubernetes " + backend.KubernetesVersion))
})
