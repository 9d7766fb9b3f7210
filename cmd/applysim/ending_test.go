//go:build linux

package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/envtest"
)

// processesWith lists the command lines of the processes whose environment has a text.
func processesWith(text string) (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environment, _ := os.ReadFile(file); strings.Contains(string(environment), text) {
			words, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
			found = append(found, string(words))
		}
	}
	return found
}

var _ = Describe("however a run ends", func() {
	const scenarioYAML = "version: 1\nname: one\nstrategies: [server-side]\n" +
		"steps: [{apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]}, expect: {outcomes: {ConfigMap/a: created}}}]\n"
	var work, temporary string
	save := func(name, text string) {
		GinkgoHelper()
		Expect(os.WriteFile(filepath.Join(work, name), []byte(text), 0o700)).To(Succeed())
	}
	BeforeEach(func() {
		work, temporary = GinkgoT().TempDir(), GinkgoT().TempDir()
		save("one.scenario.yaml", scenarioYAML)
	})
	prepared := func(args ...string) *exec.Cmd {
		command := program(args...)
		command.Dir, command.Env = work, append(command.Env, "TMPDIR="+temporary)
		return command
	}
	nothingIsLeft := func() {
		GinkgoHelper()
		Eventually(processesWith).WithArguments(temporary).Within(time.Minute).Should(BeEmpty())
		Expect(finish(prepared("run", ".")).Status).To(BeZero())
		Expect(os.ReadDir(temporary)).To(BeEmpty())
	}

	It("leaves no server after SIGKILL, and no folder after the next run", func() {
		envtest.Require(GinkgoT())
		command := prepared("serve", "--backend", "envtest", "--", "sh", "-c", "echo up; exec sleep 1000")
		output, err := command.StdoutPipe()
		Expect(errors.Join(err, command.Start())).To(Succeed())
		Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("up\n"))
		Expect(processesWith(temporary)).To(ContainElements(ContainSubstring("etcd"), ContainSubstring("kube-apiserver"), ContainSubstring("sleep")))
		Expect(command.Process.Kill()).To(Succeed())
		Expect(command.Wait()).NotTo(Succeed())
		Expect(os.ReadDir(temporary)).NotTo(BeEmpty())
		nothingIsLeft()
	})

	It("leaves no child of a subject that has a session of its own", func() {
		save("tool.yaml", `{version: 1, name: tool, strategies: {server-side: {apply: [sh, -c, "setsid -f tail -f /dev/null >/dev/null 2>&1", "{manifest}"]}}}`)
		Expect(finish(prepared("run", ".", "--subject", "tool.yaml")).Status).To(Equal(1))
		Expect(processesWith(temporary)).To(BeEmpty())
	})

	It("leaves no child of a served command", func() {
		Expect(finish(prepared("serve", "--", "sh", "-c", "setsid -f tail -f /dev/null >/dev/null 2>&1")).Status).To(BeZero())
		Expect(processesWith(temporary)).To(BeEmpty())
	})

	It("stops with a message where the server makes small manifests too large for the memory limit", func() {
		save("crd.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {
  type: object, properties: {list: {type: array, items: {type: object, properties: {text: {type: string, default: `+strings.Repeat("x", 100_000)+`}}}}}}}}]}}
---
{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, list: [`+strings.Repeat("{}, ", 10_000)+"]}")
		save("old.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
		Expect(finish(prepared("upgrade", "old.yaml", "crd.yaml"))).To(And(
			HaveField("Status", 2), HaveField("Stderr", ContainSubstring("stopped at the limit of 1024 MiB of memory"))))
	})

	It("cleans up after a closed pipe", func() {
		envtest.Require(GinkgoT())
		reader, writer, err := os.Pipe()
		Expect(errors.Join(err, reader.Close())).To(Succeed())
		command := prepared("run", ".", "--backend", "envtest")
		command.Stdout = writer
		Expect(command.Run()).To(MatchError("exit status 141"))
		Expect(os.ReadDir(temporary)).To(BeEmpty())
		nothingIsLeft()
	})

	It("exits with 2 if its output meets a full disk", func() {
		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(full.Close)
		var said strings.Builder
		command := prepared("list", ".")
		command.Stdout, command.Stderr = full, &said
		Expect(command.Run()).To(MatchError("exit status 2"))
		Expect(said.String()).To(ContainSubstring("no space left"))
	})

	It("stops at Ctrl-C while it reads standard input", func() {
		command := prepared("upgrade", "-", "one.scenario.yaml")
		input, err := command.StdinPipe()
		Expect(errors.Join(err, command.Start())).To(Succeed())
		// More than a pipe holds, so that it is reading by the time that this returns.
		Expect(input.Write([]byte(strings.Repeat("#\n", 1<<20)))).Error().NotTo(HaveOccurred())
		Expect(command.Process.Signal(syscall.SIGINT)).To(Succeed())
		Expect(command.Wait()).To(MatchError("exit status 2"))
	})

	It("passes a sound subject under a relative TMPDIR", func() {
		envtest.Require(GinkgoT(), "kubectl")
		command := prepared("run", ".", "--subject", "kubectl")
		command.Env = append(command.Env, "TMPDIR=.")
		Expect(finish(command)).To(HaveField("Status", 0))
	})

	It("adds to GitHub's step summary", func() {
		for range 2 {
			command := prepared("run", ".", "--report", "markdown=summary.md")
			command.Env = append(command.Env, "GITHUB_STEP_SUMMARY=summary.md")
			Expect(finish(command)).To(HaveField("Status", 0))
		}
		Expect(strings.Count(readText(filepath.Join(work, "summary.md")), "PASS")).To(Equal(2))
	})

	It("refuses to merge shards that ran other contents", func() {
		save("two.scenario.yaml", strings.Replace(scenarioYAML, "name: one", "name: two", 1))
		Expect(finish(prepared("run", ".", "--shard", "1/2", "--report", "json=1.json")).Status).To(BeZero())
		save("one.scenario.yaml", strings.Replace(scenarioYAML, "metadata: {name: a}", "metadata: {name: a}, data: {b: c}", 1))
		Expect(finish(prepared("run", ".", "--shard", "2/2", "--report", "json=2.json")).Status).To(BeZero())
		Expect(finish(prepared("report", "1.json", "2.json"))).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("their scenarios or their counts differ"))))
	})
})
