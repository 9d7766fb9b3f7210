//go:build unix

package subject_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/subject"
)

const (
	applyShop  = `set -e; kubectl apply --server-side -f "$1"; `
	awaitShop  = `kubectl rollout status deploy/shop`
	shopIsUp   = `[ "$(kubectl get deploy/shop -o jsonpath={.status.availableReplicas})" = 2 ]`
	slowShop   = "pods: {of: Deployment/shop, readyAfter: 8m}"
	stuckShop  = "pods: {of: Deployment/shop, stuck: ImagePullBackOff}"
	firstShop  = "{apply: {files: [shop.yaml]}, expect: {objects: {Deployment/shop: {exists: true}}}}"
	failedShop = "{apply: {files: [shop.yaml], overlay: {Deployment/shop: {spec: {template: {metadata: {labels: {release: next}}}}}}}, expect: {error: {}}}"
)

// deployScript is a bash script that makes the given promises.
func deployScript(ctx context.Context, promises, text string) subject.Subject {
	GinkgoHelper()
	envtest.Require(GinkgoT(), "kubectl")
	return loadTool(ctx, "features: [server-side, "+promises+"]", "apply: "+strings.Replace(script(text, "{manifest}"), `"sh"`, `"bash"`, 1))
}

var _ = Describe("a deploy script", func() {
	DescribeTable("keeps virtual time in a rollout of eight minutes",
		func(ctx SpecContext, text, verdict string, seconds int) {
			result := playSteps(ctx, deployScript(ctx, "apply-waits", applyShop+text), slowShop, firstShop)
			Expect(result.Steps[1].Wait).To(And(HaveField("Verdict", verdict), HaveField("Seconds", float64(seconds))), reports.Explain(result))
			passed := result.Status == reports.Passed
			Expect(passed).To(Equal(verdict == "ready" && seconds >= 480), reports.Explain(result))
			Expect(result.TimeoutUnchecked).To(BeFalse())
		},
		Entry("on a watch", awaitShop, "ready", 480),
		Entry("with too short a --timeout", awaitShop+" --timeout 30s", "timeout", 30),
		Entry("with the default of kubectl wait", "kubectl wait --for=condition=Available deploy/shop", "timeout", 30),
		Entry("under timeout", "timeout 2m "+awaitShop, "timeout", 120),
		Entry("polling", "until "+shopIsUp+"; do sleep 200; done", "ready", 600),
		Entry("polling under timeout", "timeout 250 bash -c 'until "+shopIsUp+"; do sleep 200; done'", "timeout", 250),
		Entry("polling by date", "end=$(($(date +%s) + 300)); until "+shopIsUp+"; do [ $(date +%s) -lt $end ]; sleep 200; done", "timeout", 400),
		Entry("polling by SECONDS", "until "+shopIsUp+"; do ((SECONDS < 300)); sleep 200; done", "timeout", 400),
		Entry("with a watchdog", "(sleep 100; kill $$) & trap 'exit 1' TERM; "+awaitShop+" & wait $!", "timeout", 100),
		Entry("sleeping and hoping", "sleep 1m", "ready", 60),
	)

	It("has its timeout called unchecked if it goes round the stand-ins", func(ctx SpecContext) {
		envtest.Require(GinkgoT(), "kubectl")
		kubectl, err := envtest.Binary("kubectl")
		Expect(err).NotTo(HaveOccurred())
		tool := deployScript(ctx, "apply-waits", applyShop+"'"+kubectl+"' rollout status deploy/shop --timeout=30s")
		Expect(playSteps(ctx, tool, slowShop, firstShop)).To(And(HaveField("Status", reports.Passed), HaveField("TimeoutUnchecked", true)))
	})

	It("hangs if it polls with no deadline", func(ctx SpecContext) {
		result := playSteps(ctx, deployScript(ctx, "apply-waits", applyShop+"until "+shopIsUp+"; do sleep 40m; done"), stuckShop, failedShop)
		Expect(reports.Explain(result)).To(And(ContainSubstring("needs a deadline; Deployment/shop is failed"), ContainSubstring("shop serverside-applied")))
	})

	DescribeTable("that promises to roll back",
		func(ctx SpecContext, onFailure, complaint string) {
			tool := deployScript(ctx, "apply-waits, rolls-back", applyShop+awaitShop+" --timeout=1m || { "+onFailure+"; }")
			result := playSteps(ctx, tool, firstShop, stuckShop, failedShop)
			passed := result.Status == reports.Passed
			Expect(passed).To(Equal(complaint == ""), reports.Explain(result))
			Expect(reports.Explain(result)).To(ContainSubstring(complaint))
		},
		Entry("may, and may read logs first", "kubectl describe deploy/shop; kubectl logs deploy/shop; kubectl rollout undo deploy/shop; exit 1", ""),
		Entry("must", "exit 1", "must put back every object"),
		Entry("must still fail", "kubectl rollout undo deploy/shop", "its exit status was lost"),
		Entry("gets no log of a container that never started", "kubectl logs -l release=next; kubectl rollout undo deploy/shop; exit 1", "is waiting to start"),
	)

	DescribeTable("has the end of its output shown once in each report",
		func(ctx SpecContext, ending string) {
			tool := loadTool(ctx, "features: [server-side]", "timeout: 2s", "apply: "+script("echo last words >&2; "+ending))
			run := reports.NewRun([]reports.Result{playSteps(ctx, tool, firstShop)})
			Expect(strings.Count(reports.Explain(run.Results[0]), "last words")).To(Equal(1))
			for _, format := range []reports.Format{reports.JSON, reports.JUnit, reports.Markdown, reports.HTML} {
				target := reports.Target{Format: format, Path: filepath.Join(GinkgoT().TempDir(), "report")}
				Expect(target.Write(run)).To(Succeed())
				written, err := os.ReadFile(target.Path)
				Expect(bytes.Count(written, []byte("last words")), err).To(Equal(1), string(format))
			}
		},
		Entry("after success", "true"),
		Entry("after failure", "exit 1"),
		Entry("after a crash", "kill -KILL $$"),
		Entry("after a hang", "tail -f /dev/null"),
	)

	It("finds the context, labels, variables and files that it expects", func(ctx SpecContext) {
		name := subjectFile("features: [server-side]", "apply: [./ci/deploy.sh]", "files: [ci]", "context: prod", "labels: {team: a}",
			"manifest: k8s/app.yaml", "split: {k8s/job.yaml: ['Job/*']}", "env: {NS: '{namespace} {other}'}")
		Expect(os.Mkdir(filepath.Join(filepath.Dir(name), "ci"), 0o700)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(filepath.Dir(name), "ci", "deploy.sh"), []byte(`#!/bin/sh
cd "$(dirname "$0")/../k8s"; echo "$NS"; grep current-context "$KUBECONFIG"; grep -E '^kind|team' app.yaml job.yaml`), 0o700)).To(Succeed())
		tool, err := subject.Load(ctx, name)
		Expect(err).NotTo(HaveOccurred())
		result := playSteps(ctx, tool, "{apply: {files: [settings.yaml, migrate.yaml]}, expect: {outcomes: {Job/migrate: created}}}")
		Expect(strings.Fields(result.Steps[0].Output)).To(HaveExactElements("default", "{other}", "current-context:", "prod",
			"app.yaml:kind:", "ConfigMap", "app.yaml:", "team:", "a", "job.yaml:kind:", "Job", "job.yaml:", "team:", "a"))
	})
})
