//go:build unix

package subject_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// script is the argv of a shell script, as a subject file writes it.
func script(text string, args ...string) string {
	GinkgoHelper()
	encoded, err := json.Marshal(append([]string{"sh", "-c", text, "script"}, args...))
	Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

func inMemory(tool subject.Subject) replay.Options {
	server := memory.New()
	DeferCleanup(server.Close)
	return replay.Options{Subject: tool, Backends: []backend.Backend{server}, KeepGoing: true}
}

// playSteps replays a server-side scenario of the given steps.
func playSteps(ctx context.Context, tool subject.Subject, steps ...string) reports.Result {
	GinkgoHelper()
	scn, err := scenario.Parse("../../scenarios/manifests/story.scenario.yaml",
		[]byte("version: 1\nname: story\nstrategies: [server-side]\nsteps:\n- "+strings.Join(steps, "\n- ")))
	Expect(err).NotTo(HaveOccurred())
	return replay.Run(ctx, replay.Cases(scn)[0], inMemory(tool))[0]
}

// refusedStep expects an error, which any command that fails gives.
const refusedStep = "{apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {not a key: x}}]}, expect: {error: {class: invalid}}}"

// tattler is a tool that notes what a script prints in each run, and fails.
func tattler(ctx context.Context, text string, args []string, lines ...string) (tool subject.Subject, told func() string) {
	GinkgoHelper()
	notes := filepath.Join(GinkgoT().TempDir(), "notes")
	tool = loadTool(ctx, append(lines, "features: [server-side]", "apply: "+script("("+text+") >> '"+notes+"'; exit 1", args...))...)
	return tool, func() string {
		content, err := os.ReadFile(notes)
		Expect(err).NotTo(HaveOccurred())
		return string(content)
	}
}

var _ = Describe("a command", func() {
	It("gets its arguments as they are, and those of the options that the step asks for", func(ctx SpecContext) {
		tool, told := tattler(ctx, `printf '%s\n' "$@"`, []string{"a b; $(c)", "--as={fieldManager}/{strategy}", `\{end}`, "${HOME}", "{.spec}"},
			"options: {force: [--take], prune: ['--set={inventory}'], dry-run: [--pretend]}")
		playSteps(ctx, tool, "{apply: {files: [settings.yaml], force: true, prune: true}, expect: {error: {}}}")
		Expect(strings.Split(told(), "\n")).To(HaveExactElements(
			"a b; $(c)", "--as=tool/server-side", "{end}", "${HOME}", "{.spec}", "--take", "--set=applysim-inventory", ""))
	})

	It("gets a private home that is then removed, and none of our environment but PATH", func(ctx SpecContext) {
		GinkgoT().Setenv("KUBECONFIG", "ambient")
		GinkgoT().Setenv("HELM_KUBEAPISERVER", "ambient")
		tool, told := tattler(ctx, `echo "$HOME"; env; cat "$KUBECONFIG" "$1"`, []string{"{manifest}"}, "env: {COLOUR: never}")
		playSteps(ctx, tool, refusedStep)
		Expect(told()).NotTo(ContainSubstring("ambient"))
		Expect(told()).To(And(ContainSubstring("COLOUR=never"), ContainSubstring("server: https://127.0.0.1:"), ContainSubstring("not a key: x")))
		home, _, _ := strings.Cut(told(), "\n")
		Expect(home).To(ContainSubstring("applysim.command-"))
		Expect(home).NotTo(BeADirectory())
	})

	It("is unsupported for an option that only another strategy has", func(ctx SpecContext) {
		tool := loadTool(ctx, "strategies: {server-side: {apply: ['true']}, replace: {apply: ['true'], options: {force: []}}}")
		Expect(playSteps(ctx, tool, "{apply: {files: [settings.yaml], force: true}, expect: {error: {}}}")).To(And(
			HaveField("Status", reports.Unsupported), HaveField("Reason", HavePrefix("tool has no force with server-side"))))
	})

	DescribeTable("that gives no answer fails even a step that expects an error",
		func(ctx SpecContext, text, timeout, conduct string) {
			result := playSteps(ctx, loadTool(ctx, "features: [server-side]", "timeout: "+timeout, "apply: "+script(text)), refusedStep)
			Expect(result.Status).To(Equal(reports.Failed))
			Expect(result.Steps[0].Mismatches).To(ConsistOf(HaveField("Actual", conduct)))
		},
		Entry("hanging", "tail -f /dev/null", "50ms", "it hung: no answer in 50ms of real time"),
		Entry("flooding", "yes", "1m", "it wrote more than 64 MiB of output"),
		Entry("crashing", "kill -KILL $$", "1m", "it crashed (signal: killed)"),
	)

	It("leaves no process behind", func(ctx SpecContext) {
		pipe := filepath.Join(GinkgoT().TempDir(), "pipe")
		Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
		closed := make(chan error, 1)
		go func() {
			held, err := os.Open(pipe)
			if err == nil {
				_, err = io.ReadAll(held)
				err = errors.Join(err, held.Close())
			}
			closed <- err
		}()
		playSteps(ctx, loadTool(ctx, "features: [server-side]", "apply: "+script(`exec 3> "$1"; sleep 120 & exit 1`, pipe)), refusedStep)
		Eventually(closed).WithTimeout(replay.DefaultStepTimeout/4).Should(Receive(BeNil()), "the child still holds the pipe")
	})

	It("is quoted by the end of what it said, without the paths of this run", func(ctx SpecContext) {
		tool := loadTool(ctx, "features: [server-side]", "apply: "+script(`seq 100000 >&2; echo "cannot read $1" >&2; exit 3`, "{manifest}"))
		said := playSteps(ctx, tool, "{apply: {files: [settings.yaml]}, expect: {error: {}}}").Steps[0].Output
		Expect(said).To(And(HavePrefix("…\n"), HaveSuffix("100000\ncannot read manifest.yaml")))
		Expect(len(said)).To(BeNumerically("<", 9000))
	})

	It("that does nothing and exits with 0 passes no scenario of the catalogue", func(ctx SpecContext) {
		tool := loadTool(ctx, "features: [client-side, server-side, replace, force-replace]", "apply: ['true']", "wait: ['true']", "waitDeleted: ['true']")
		tool.Features = slices.DeleteFunc(subject.Builtin().Features, func(feature scenario.Feature) bool { return feature == scenario.Feature(scenario.Reconcile) })
		catalogue, err := scenarios.Catalogue()
		Expect(err).NotTo(HaveOccurred())
		options := inMemory(tool)
		options.KeepGoing = false
		results := replay.RunAll(ctx, replay.Cases(catalogue...), 4, options, replay.Progress{})
		var others []string
		for _, result := range results {
			if result.Status != reports.Failed && result.Status != reports.Unsupported {
				others = append(others, result.Scenario+" "+result.Strategy+" "+string(result.Status)+" "+result.Reason)
			}
		}
		Expect(others).To(BeEmpty())
		Expect(reports.NewRun(results).Summary.Failed).To(BeNumerically(">", len(results)/2))
	})
})

var _ = Describe("a command that waits", func() {
	const (
		slowPods   = "pods: {of: Deployment/shop, readyAfter: 4m}"
		stuckPods  = "pods: {of: Deployment/shop, stuck: ImagePullBackOff}"
		get        = `"$1" get --raw /apis/apps/v1/namespaces/default/deployments/shop`
		untilReady = `until ` + get + ` | grep -q '"availableReplicas":2'; do sleep 0.2; done`
	)

	DescribeTable("is graded with no real minutes spent",
		func(ctx SpecContext, pods, text, verdict, grade string) {
			envtest.Require(GinkgoT(), "kubectl")
			kubectl, err := envtest.Binary("kubectl")
			Expect(err).NotTo(HaveOccurred())
			result := playSteps(ctx, loadTool(ctx, "wait: "+script(text, kubectl, "{objects}")),
				pods, "apply: {files: [shop.yaml]}", "{wait: {objects: [Deployment/shop], timeout: 30m}, expect: {verdict: ready}}")
			Expect(result.Steps[2].Wait).To(And(HaveField("Verdict", verdict), HaveField("Grade", grade)))
			status := reports.Failed
			if verdict == "ready" && grade == "right" {
				status = reports.Passed
			}
			Expect(result.Status).To(Equal(status))
		},
		Entry("watching", slowPods, `"$1" rollout status "$2"`, "ready", "right"),
		Entry("watching a failure", stuckPods, `"$1" rollout status "$2"`, "failed", "right"),
		Entry("polling", slowPods, untilReady, "ready", "right"),
		Entry("content that the object exists", slowPods, get, "ready", "early"),
		Entry("content with that, and slow to say so", slowPods, get+"; sleep 1.5", "ready", "early"),
		Entry("content with that, and at work for longer than the grace", slowPods,
			`yes > /dev/null & "$1" get "$2" --watch > seen & until [ -s seen ]; do sleep 0.05; done; sleep 1.5`, "ready", "early"),
		Entry("right by luck", "pods: {of: Deployment/shop}", "true", "ready", "early"),
		Entry("never content", slowPods, `"$1" get "$2" --watch`, "timeout", "hung"),
		Entry("looking only for success", stuckPods, `"$1" wait --for=condition=Available --timeout=1h "$2"`, "timeout", "blind"),
	)
})
