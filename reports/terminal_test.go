package reports

import (
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func replayTo(terminal *Terminal, run Run, baseline *Baseline) {
	for _, result := range run.Results {
		terminal.Started(result.Scenario, result.Strategy)
		terminal.Finished(baseline.Mark(result))
	}
	terminal.Close(run, Judge(run, baseline))
}

func printed(run Run, baseline *Baseline, options TerminalOptions) string {
	var out strings.Builder
	replayTo(NewTerminal(&out, options), run, baseline)
	return out.String()
}

var _ = Describe("the terminal", func() {
	It("gives a line for each result, then where and why each failure happened", func() {
		Expect(printed(oneOfEach(), nil, TerminalOptions{})).To(Equal(`passed       12ms  a [server-side, memory]
FAILED       12ms  b [server-side, memory]
unsupported  12ms  c [server-side, memory] needs prune
ERRORED      12ms  d [server-side, memory]

b [server-side, builtin, memory] failed
  b.scenario.yaml:9: step 2 (apply): scale up
    b.scenario.yaml:12: match: Deployment/web .spec.replicas
      expected: 5
      actual:   2
    b.scenario.yaml:13: owners: Deployment/web .spec.replicas
      expected: [hpa]
      actual:   [subject]
  repeat: applysim run 'my scenarios/b.scenario.yaml'

d [server-side, builtin, memory] errored
  d.scenario.yaml: etcd did not start
  repeat: applysim run 'my scenarios/d.scenario.yaml'

Required, but unsupported:
  c [server-side, builtin, memory]: needs prune

1 passed, 1 failed, 1 unsupported, 1 errored in 0s
INCOMPLETE: 1 fault of the harness; 1 failure; 1 required scenario unsupported
`))
	})

	It("shows each step's diff and owners only when verbose", func() {
		steps := `    Deployment/web configured
    changes to Deployment/web
      ~ .spec.replicas: 2 -> 3
      - .spec.paused: true
      + .metadata.labels.tier: "web"
    owners of Deployment/web
      .spec.replicas: hpa, subject
`
		Expect(printed(runOf(richResult()), nil, TerminalOptions{Verbose: true})).To(ContainSubstring(steps))
		Expect(printed(runOf(richResult()), nil, TerminalOptions{})).NotTo(ContainSubstring("changes to"))
	})

	It("sets known failures apart, and points out fixed ones", func() {
		baseline := BaselineOf(runOf(resultOf("a", Failed), resultOf("b", Failed)))
		Expect(printed(runOf(resultOf("a", Passed), resultOf("b", Failed)), baseline, TerminalOptions{})).To(SatisfyAll(
			ContainSubstring("known fail   12ms  b"), ContainSubstring("out of the baseline:\n  a ["), Not(ContainSubstring("expected:")),
			ContainSubstring("1 passed, 1 failed in"), ContainSubstring("PASS: 1 known shortcoming tolerated; 1 known shortcoming fixed")))
	})

	It("on a screen, colours its words and keeps one progress line that fits and is erased", func() {
		var out strings.Builder
		terminal := &Terminal{out: &out, options: TerminalOptions{Total: 2}, colours: true, width: func() int { return 20 }}
		terminal.Started("first", "")
		terminal.Started("second", "")
		Expect(out.String()).To(HaveSuffix("\r\x1b[K\x1b[2m0 of 2 done: first,\x1b[0m"))
		terminal.Finished(Result{Scenario: "first", Status: Passed})
		Expect(out.String()).To(SatisfyAll(ContainSubstring("\r\x1b[K\x1b[32mpassed"), HaveSuffix("1 of 2 done: second\x1b[0m")))
		out.Reset()
		terminal.Close(Run{}, Verdict{})
		Expect(out.String()).To(SatisfyAll(HavePrefix("\r\x1b[K"), HaveSuffix("FAIL: nothing passed\x1b[0m\n")))
	})

	DescribeTable("decides on colour and progress from a real terminal", func(noColour, kind string, colour, progress bool) {
		screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
		if err != nil {
			Skip("no pseudo-terminal: " + err.Error())
		}
		DeferCleanup(screen.Close)
		GinkgoT().Setenv("NO_COLOR", noColour)
		GinkgoT().Setenv("TERM", kind)
		terminal := NewTerminal(screen, TerminalOptions{})
		Expect(bool(terminal.colours)).To(Equal(colour))
		Expect(terminal.width != nil).To(Equal(progress))
	},
		Entry("by default", "", "xterm", true, true),
		Entry("with NO_COLOR", "1", "xterm", false, true),
		Entry("when it is dumb", "", "dumb", false, false),
	)

	It("writes no escapes to a file", func() {
		file, err := os.Create(fileWith(""))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(file.Close)
		replayTo(NewTerminal(file, TerminalOptions{Total: 4}), oneOfEach(), nil)
		Expect(contentOf(file.Name())).To(Equal(printed(oneOfEach(), nil, TerminalOptions{})))
	})
})

var _ = Describe("an explanation", func() {
	It("is empty for a pass", func() {
		Expect(Explain(resultOf("a", Passed))).To(BeEmpty())
	})

	It("adds what the server and the waiter said", func() {
		Expect(Explain(richResult())).To(ContainSubstring(`    Deployment/web refused (conflict): Apply failed
    wait: reported ready at 30s; the actual state was progressing until 1m30s; graded early
      all is well
`))
	})

	It("shortens long values around their first difference", func() {
		filler := strings.Repeat("é", 50_000)
		explanation := Explain(resultOf("a", Failed, func(r *Result) {
			r.Steps[1].Mismatches[0].Expected, r.Steps[1].Mismatches[0].Actual = filler+"left"+filler, filler+"right"+filler
		}))
		Expect(explanation).To(SatisfyAll(ContainSubstring("élefté"), ContainSubstring("érighté")))
		Expect(len(explanation)).To(BeNumerically("<", 10_000))
	})

	It("quotes a command so that a shell gives back the same words", func(ctx SpecContext) {
		shell, err := exec.LookPath("bash")
		if err != nil {
			Skip("bash is not on PATH")
		}
		words := []string{"plain", "--a=b", "", "two words", "it's", "$HOME", "`a`", "*", "~", "=a", "#", "!", `\`, "a\nb'\\", "\x1b[0m7", "\xff", "é\u202e"}
		output, err := exec.CommandContext(ctx, shell, "-c", `printf '%s\0' `+shellCommand(words)).Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(string(output)).To(Equal(strings.Join(words, "\x00") + "\x00"))
	})
})
