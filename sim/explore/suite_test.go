package explore

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func TestExplore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "explore")
}

func inMemory(who subject.Subject) Options {
	server := memory.New()
	DeferCleanup(server.Close)
	return Options{Subject: who, Backends: []backend.Backend{server}, Parallel: 2}
}

// caseOf parses steps, which may name the catalogue's manifests as $name.
func caseOf(strategy scenario.Strategy, steps ...string) replay.Case {
	GinkgoHelper()
	text := "version: 1\nname: story\nstrategies: [" + string(strategy) + "]\nsteps:\n- " + strings.Join(steps, "\n- ") + "\n"
	parsed, err := scenario.Parse("story.scenario.yaml", []byte(strings.ReplaceAll(text, "$", "../../scenarios/manifests/")))
	Expect(err).NotTo(HaveOccurred())
	return replay.Cases(parsed)[0]
}

// misreading is the built-in subject, given a request that is not quite the step's.
func misreading(change func(*subject.ApplyRequest)) subject.Subject {
	who := subject.Builtin()
	who.Applier = subject.ApplierFunc(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		change(&request)
		return subject.Builtin().Applier.Apply(ctx, request)
	})
	return who
}

// statusOf replays a finding's text as "applysim run" would.
func statusOf(ctx context.Context, finding Finding, who subject.Subject) reports.Status {
	GinkgoHelper()
	parsed, err := scenario.Parse(finding.File, finding.Text)
	Expect(err).NotTo(HaveOccurred())
	return replay.Run(ctx, replay.Cases(parsed)[0], inMemory(who).replayOptions())[0].Status
}

func expectAllPassed(report Outcome, err error) {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	Expect(report.Results).NotTo(BeEmpty())
	for _, result := range report.Results {
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
	}
}
