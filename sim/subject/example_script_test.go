//go:build unix

package subject_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const exampleFolder = "../../docs/examples/script"

// playDeploys replays the catalogue's deploys on the client side: all, or the one named.
func playDeploys(ctx context.Context, tool subject.Subject, name string) []reports.Result {
	GinkgoHelper()
	catalogue, err := scenarios.Catalogue()
	Expect(err).NotTo(HaveOccurred())
	chosen := slices.DeleteFunc(replay.Cases(catalogue...), func(c replay.Case) bool {
		return !slices.Contains(c.Scenario.Tags, "deploys") || c.Strategy != scenario.ClientSide || name != "" && name != c.Scenario.Name
	})
	Expect(chosen).NotTo(BeEmpty())
	options := inMemory(tool)
	options.KeepGoing = false
	return replay.RunAll(ctx, chosen, 4, options, replay.Progress{})
}

var _ = Describe("the example of a deploy script", func() {
	BeforeEach(func() { envtest.Require(GinkgoT(), "kubectl") })

	It("passes every deploy, with its timeouts checked", func(ctx SpecContext) {
		tool, err := subject.Load(ctx, filepath.Join(exampleFolder, "subject.yaml"))
		Expect(err).NotTo(HaveOccurred())
		for _, result := range playDeploys(ctx, tool, "") {
			Expect(result).To(And(HaveField("Status", reports.Passed), HaveField("TimeoutUnchecked", false)), reports.Explain(result))
		}
	})

	const await = `k rollout status "$object" --timeout="${limit}s"`
	DescribeTable("fails, and is told what to fix, when it",
		func(ctx SpecContext, right, wrong, caughtBy, advice string) {
			folder := GinkgoT().TempDir()
			Expect(os.CopyFS(folder, os.DirFS(exampleFolder))).To(Succeed())
			text, err := os.ReadFile(filepath.Join(folder, "deploy.sh"))
			Expect(strings.Count(string(text), right), err).To(Equal(1))
			Expect(os.WriteFile(filepath.Join(folder, "deploy.sh"), []byte(strings.Replace(string(text), right, wrong, 1)), 0o700)).To(Succeed())
			tool, err := subject.Load(ctx, filepath.Join(folder, "subject.yaml"))
			Expect(err).NotTo(HaveOccurred())
			result := playDeploys(ctx, tool, caughtBy)[0]
			AddReportEntry("explanation", reports.Explain(result), ReportEntryVisibilityFailureOrVerbose)
			Expect(result.Status).To(Equal(reports.Failed))
			Expect(reports.Explain(result)).To(ContainSubstring(advice))
		},
		Entry("waits for Available", await, `k wait --for=condition=Available "$object"`, "slow-release-is-awaited", "Wait until its rollout is complete"),
		Entry("gives up too soon", "limit=300", "limit=30", "slow-release-is-awaited", "give it a longer timeout"),
		Entry("has no timeout", await, `k rollout status "$object"`, "stuck-first-release-fails", "Give it --timeout"),
		Entry("waits only for Deployments", "deployment.* | statefulset.* | daemonset.*)", "deployment.*)", "every-kind-of-workload-is-awaited", "DaemonSet/agent is progressing"),
		Entry("keeps only the last workload's status", await+" || return", await, "one-bad-workload-fails-the-release", `"kubectl rollout status" failed, and its exit status was lost`),
		Entry("takes a Job that ended for one that succeeded", "*Complete*)", "*Complete* | *Failed*)", "failed-migration-fails-the-release", "fail if it is Failed"),
		Entry("goes on after a refused apply", `>"$work/applied" || return`, `>"$work/applied"`, "refused-manifest-fails-the-release", `"kubectl apply" failed, and its exit status was lost`),
		Entry("undoes only the Deployment", `release "$work/last-good.yaml"`, `k rollout undo $(grep ^deployment "$work/applied")`, "every-object-is-rolled-back", "must put back every object"),
		Entry("succeeds once it has rolled back", "  exit 1\n", "", "stuck-release-fails", `a rollback with no "exit 1"`),
		Entry("stops if there is nothing to change", `if release "$manifest"`, `if k diff -f "$manifest" >/dev/null || release "$manifest"`, "killed-wait-is-taken-up", "This run followed one that was killed"),
	)
})
