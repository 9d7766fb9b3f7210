package main

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/envtest"
)

// judgeTool replays one case of the catalogue against the pinned kubectl or Helm.
func judgeTool(tool, backend, name, strategy string) (finished, reports.Result) {
	GinkgoHelper()
	envtest.Require(GinkgoT(), tool)
	if backend == "envtest" {
		envtest.Require(GinkgoT())
	}
	report := filepath.Join(GinkgoT().TempDir(), "report.json")
	command := program("run", "--subject", tool, "--backend", backend, "--name", name, "--strategy", strategy, "--report", "json="+report)
	command.Env = append(command.Env, "PATH=")
	ended := finish(command)
	run, err := reports.Read(report)
	Expect(err).NotTo(HaveOccurred(), ended.Stderr)
	Expect(run.Results).To(HaveLen(1))
	return ended, run.Results[0]
}

var _ = Describe("run --subject", func() {
	It("refuses what is neither a known name nor a file", func() {
		Expect(applysim("run", "--subject", "kubeclt")).To(Equal(finished{
			Status: 2, Stderr: "--subject \"kubeclt\" is not builtin, kubectl or helm, and there is no such file\n",
		}))
	})

	It("refuses a subject file whose program is missing, before any scenario", func() {
		command := program("run", "--subject", "tool.yaml")
		Expect(os.WriteFile(filepath.Join(command.Dir, "tool.yaml"),
			[]byte("version: 1\nname: tool\nfeatures: [server-side]\napply: [applysim-has-no-such-tool]\n"), 0o600)).To(Succeed())
		Expect(finish(command)).To(And(HaveField("Status", 2), HaveField("Stdout", ""),
			HaveField("Stderr", HavePrefix(`tool.yaml:4: cannot run "applysim-has-no-such-tool"`))))
	})

	DescribeTable("passes a tool for what it does right",
		func(tool, name, strategy string) {
			ended, result := judgeTool(tool, "memory", name, strategy)
			Expect(ended.Status).To(BeZero(), ended.Stdout)
			Expect(result.SubjectVersion).To(HavePrefix("v"))
		},
		Entry(nil, "kubectl", "autoscaler-holds-replicas", "server-side"),
		Entry(nil, "kubectl", "nothing-is-pruned-unasked", "client-side"),
		Entry(nil, "kubectl", "create-change-repeat", "replace"),
		Entry(nil, "kubectl", "deletion-is-awaited", "server-side"),
		Entry(nil, "helm", "definition-and-object-in-one-apply", "server-side"),
	)

	DescribeTable("shows on a real server",
		func(tool, name, strategy, check string, actual OmegaMatcher) {
			ended, result := judgeTool(tool, "envtest", name, strategy)
			Expect(ended.Status).To(Equal(1), ended.Stdout)
			Expect(result.Steps[1].Mismatches).To(ContainElement(And(HaveField("Check", check), HaveField("Actual", actual))))
		},
		Entry("that kubectl replace --force loses the object over an invalid manifest",
			"kubectl", "force-replace-checks-before-deleting", "force-replace", "invalid-deletes-nothing", Equal("deleted")),
		Entry("that kubectl apply --force gives it a new UID",
			"kubectl", "invalid-selector-change-deletes-nothing", "client-side", "invalid-deletes-nothing", Equal("deleted, and created again with a new UID")),
		Entry("that client-side kubectl drops a UDP port beside a TCP one",
			"kubectl", "udp-port-joins-tcp-port", "client-side", "success-means-stored", Equal("absent")),
		Entry("that server-side kubectl cannot switch to Recreate",
			"kubectl", "rolling-update-becomes-recreate", "server-side", "error", ContainSubstring("spec.strategy.rollingUpdate: Forbidden")),
		Entry("that Helm cannot either",
			"helm", "rolling-update-becomes-recreate", "server-side", "error", ContainSubstring("spec.strategy.rollingUpdate: Forbidden")),
	)
})
