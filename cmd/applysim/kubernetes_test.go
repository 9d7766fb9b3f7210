package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("--kubernetes", func() {
	const (
		settings     = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"
		loose        = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: office}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 192.0.2.5/24}}]}]}}"
		alpha        = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: web}], volumes: [{name: scratch, emptyDir: {mode: 448}}]}}"
		scenarioYAML = "version: 1\nname: %s\nsteps: [{apply: {objects: [" + settings + "]}, expect: {outcomes: {ConfigMap/settings: created}}}]\n"
	)
	with := func(stdin string, args ...string) finished {
		GinkgoHelper()
		command := program(args...)
		for name, text := range map[string]string{
			"old.yaml": settings, "1.34.yaml": "{version: 1, kubernetes: '1.34'}", "1.37.yaml": "{version: 1}",
			"any.scenario.yaml": strings.Replace(scenarioYAML, "%s", "any", 1), "new.scenario.yaml": strings.Replace(scenarioYAML, "%s", "new\nminKubernetes: '1.36'", 1),
		} {
			Expect(os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600)).To(Succeed())
		}
		command.Stdin = strings.NewReader(stdin)
		return finish(command)
	}

	DescribeTable("has upgrade answer as that version", func(next string, status int, said string, flags ...string) {
		ended := with(next, append([]string{"upgrade", "old.yaml", "-"}, flags...)...)
		Expect(ended.Stdout).To(ContainSubstring(said), ended.Stderr)
		Expect(ended.Status).To(Equal(status))
	},
		Entry("which is 1.37 by default", loose, 1, "Kubernetes v1.37"),
		Entry("with its validation", loose, 0, "Kubernetes v1.34", "--kubernetes", "1.34"),
		Entry("that a cluster file names", loose, 0, "Kubernetes v1.34", "--cluster", "1.34.yaml"),
		Entry("in place of the cluster file's", loose, 1, "Kubernetes v1.36", "--cluster", "1.34.yaml", "--kubernetes", "v1.36.1"),
		Entry("which may not know a field", alpha, 1, `unknown field "spec.volumes[0].emptyDir.mode"`, "--kubernetes", "1.34"),
		Entry("or drop it unless a gate is on", alpha, 0, "Pod/default/web  feature-gate"),
		Entry("which a cluster file says that it is not", alpha, 1, "Pod/default/web  not-stored", "--cluster", "1.37.yaml"),
	)

	It("shows several side by side, and fails if one does", func() {
		ended := with(loose, "upgrade", "old.yaml", "-", "--kubernetes", "1.36,1.35", "--report", "json=-")
		Expect(ended.Status).To(Equal(1), ended.Stderr)
		Expect(ended.Stderr).To(MatchRegexp(`Kubernetes +v1.35.\d+ +v1.36.\d+\nVerdict +PASS +FAIL\nNetworkPolicy/default/office +- +invalid\n`))
		var report struct{ Verdicts map[string]string }
		Expect(json.Unmarshal([]byte(ended.Stdout), &report)).To(Succeed())
		Expect(report.Verdicts).To(ConsistOf("PASS", "FAIL"))
	})

	It("makes a scenario for a later version unsupported, which fails no gate and passes none", func() {
		ended := with("", "run", ".", "--kubernetes", "1.35", "--report", "json=-")
		Expect(ended.Status).To(BeZero(), ended.Stderr)
		Expect(ended.Stdout).To(And(ContainSubstring(`"kubernetes": "v1.35.`), ContainSubstring(`"unsupported": 2`), ContainSubstring("needs Kubernetes 1.36 or later")))
		Expect(with("", "run", "new.scenario.yaml", "--kubernetes", "1.35").Status).To(Equal(1))
	})

	It("gives the stand-in for kube-apiserver that version", func() {
		command := program("assets", "--kubernetes", "1.34")
		command.Env = append(command.Env, "XDG_CACHE_HOME="+command.Dir, "HOME="+command.Dir)
		server := exec.Command(filepath.Join(strings.TrimSpace(finish(command).Stdout), "kube-apiserver"), "--version")
		server.Env = command.Env
		Expect(finish(server).Stdout).To(HavePrefix("Kubernetes v1.34."))
	})

	DescribeTable("names the range for a version outside it", func(args ...string) {
		Expect(applysim(append(args, "--kubernetes", "1.33")...)).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("1.34 to 1.37"))))
	}, Entry(nil, "run"), Entry(nil, "explore"), Entry(nil, "serve"), Entry(nil, "assets"), Entry(nil, "setup"), Entry(nil, "upgrade", "a", "b"))
})
