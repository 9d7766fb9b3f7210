package main

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/envtest"
)

// judgeTool replays scenarios of the catalogue against the pinned kubectl or Helm, on one cluster.
// The results go by scenario/strategy.
func judgeTool(tool string, args ...string) (finished, map[string]reports.Result) {
	GinkgoHelper()
	envtest.Require(GinkgoT(), tool)
	report := filepath.Join(GinkgoT().TempDir(), "report.json")
	command := program(append([]string{"run", "--subject", tool, "--parallel", "1", "--report", "json=" + report}, args...)...)
	command.Env = append(command.Env, "PATH=")
	ended := finish(command)
	run, err := reports.Read(report)
	Expect(err).NotTo(HaveOccurred(), ended.Stderr)
	results := map[string]reports.Result{}
	for _, result := range run.Results {
		results[result.Scenario+"/"+result.Strategy] = result
	}
	return ended, results
}

func failCheck(check string, actual OmegaMatcher) OmegaMatcher {
	return HaveField("Steps", ContainElement(HaveField("Mismatches", ContainElement(And(HaveField("Check", check), HaveField("Actual", actual))))))
}

var _ = Describe("run --subject", func() {
	It("refuses what is neither a known name nor a file", func() {
		Expect(applysim("run", "--subject", "kubeclt")).To(Equal(finished{
			Status: 2, Stderr: "--subject \"kubeclt\" is not one of builtin, helm, helm-atomic, helm-wait, helm3, helm3-atomic, helm3-wait, kubectl, plain, and there is no such file\n",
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
			ended, results := judgeTool(tool, "--name", name, "--strategy", strategy)
			Expect(ended.Status).To(BeZero(), ended.Stdout)
			Expect(results[name+"/"+strategy].SubjectVersion).To(HavePrefix("v"))
		},
		Entry(nil, "kubectl", "autoscaler-holds-replicas", "server-side"),
		Entry(nil, "kubectl", "nothing-is-pruned-unasked", "client-side"),
		Entry(nil, "kubectl", "create-change-repeat", "replace"),
		Entry(nil, "kubectl", "deletion-is-awaited", "server-side"),
		Entry(nil, "helm", "definition-and-object-in-one-apply", "server-side"),
	)

	It("runs a profile with the strategies that the tool has, and passes none that has no strategy for it", func() {
		run := func(features string) finished {
			command := program("run", "--subject", "tool.yaml", "--profile", "deploy-script")
			Expect(os.WriteFile(filepath.Join(command.Dir, "tool.yaml"), []byte("version: 1\nname: tool\napply: ['true']\nfeatures: "+features), 0o600)).To(Succeed())
			return finish(command)
		}
		Expect(run("[client-side]").Stdout).To(And(ContainSubstring("profile deploy-script [client-side]: unsupported"), Not(ContainSubstring("server-side"))))
		Expect(run("[replace, apply-waits, rolls-back]")).To(And(HaveField("Status", 1), HaveField("Stdout", ContainSubstring("[server-side]: unsupported"))))
	})

	It("passes kubectl in the profile round-trip, with no baseline", func() {
		ended, results := judgeTool("kubectl", "--profile", "round-trip", "--strategy", "server-side")
		Expect(ended.Status).To(BeZero(), ended.Stdout)
		Expect(len(results)).To(BeNumerically(">=", 10))
		Expect(ended.Stdout).To(ContainSubstring("profile round-trip [server-side]: passed"))
	})

	keepsRollingUpdate := failCheck("error", ContainSubstring("spec.strategy.rollingUpdate: Forbidden"))

	It("shows kubectl's known faults on a real server", func() {
		envtest.Require(GinkgoT())
		ended, results := judgeTool("kubectl", "--backend", "envtest", "--strategy", "client-side,server-side,force-replace",
			"--name", "force-replace-checks-before-deleting", "--name", "invalid-selector-change-deletes-nothing",
			"--name", "udp-port-joins-tcp-port", "--name", "rolling-update-becomes-recreate")
		Expect(ended.Status).To(Equal(1), ended.Stdout)
		Expect(results["force-replace-checks-before-deleting/force-replace"]).To(failCheck("invalid-deletes-nothing", Equal("deleted")))
		Expect(results["invalid-selector-change-deletes-nothing/client-side"]).To(
			failCheck("invalid-deletes-nothing", Equal("deleted, and created again with a new UID")))
		Expect(results["udp-port-joins-tcp-port/client-side"]).To(failCheck("success-means-stored", ContainSubstring("absent")))
		Expect(results["udp-port-joins-tcp-port/server-side"].Status).To(Equal(reports.Passed))
		Expect(results["rolling-update-becomes-recreate/server-side"]).To(keepsRollingUpdate)
		Expect(results["rolling-update-becomes-recreate/client-side"].Status).To(Equal(reports.Passed))
	})

	It("shows on a real server that Helm cannot switch a defaulted RollingUpdate to Recreate", func() {
		envtest.Require(GinkgoT())
		_, results := judgeTool("helm", "--backend", "envtest", "--strategy", "server-side", "--name", "rolling-update-becomes-recreate")
		Expect(results["rolling-update-becomes-recreate/server-side"]).To(keepsRollingUpdate)
	})
})
