package cases_test

import (
	"context"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A flaw is the built-in subject with one part made wrong in one way.
type flaw struct {
	name    string
	applier subject.ApplierFunc
	merger  subject.MergerFunc
	waiter  subject.WaiterFunc
	// caughtBy is the scenario that must fail, on the named check.
	caughtBy, check string
	// handMade marks a part built on byHand or polling, which do less than the built-in one even with no flaw.
	handMade bool
}

func (f flaw) subject() subject.Subject {
	faulty := subject.Builtin()
	faulty.Name = "faulty"
	switch {
	case f.applier != nil:
		faulty.Applier = f.applier
	case f.merger != nil:
		faulty.Merger = f.merger
	default:
		faulty.Waiter = f.waiter
	}
	return faulty
}

// control is a scenario that the flaw has nothing to do with.
func (f flaw) control() string {
	switch {
	case f.applier != nil:
		return "string-data-becomes-data"
	case f.merger != nil:
		return "three-sides-decide"
	}
	return "first-rollout-is-awaited"
}

func allFlaws() []flaw {
	return slices.Concat(faultyAppliers, faultyMergers, faultyWaiters, faultyWrappers)
}

var catalogue = sync.OnceValues(scenarios.Catalogue)

func replayInMemory(ctx context.Context, who subject.Subject, wanted func(*scenario.Scenario) bool) []reports.Result {
	GinkgoHelper()
	all, err := catalogue()
	Expect(err).NotTo(HaveOccurred())
	chosen := slices.DeleteFunc(replay.Cases(all...), func(c replay.Case) bool { return !wanted(c.Scenario) })
	Expect(chosen).NotTo(BeEmpty())
	server := memory.New()
	DeferCleanup(server.Close)
	return replay.RunAll(ctx, chosen, 2, replay.Options{Subject: who, Backends: []backend.Backend{server}}, replay.Progress{})
}

func named(name string) func(*scenario.Scenario) bool {
	return func(candidate *scenario.Scenario) bool { return candidate.Name == name }
}

func failedChecks(results []reports.Result) []string {
	var checks []string
	for _, result := range results {
		Expect(result.Status).To(BeElementOf(reports.Passed, reports.Failed), reports.Explain(result))
		for _, step := range result.Steps {
			for _, mismatch := range step.Mismatches {
				checks = append(checks, mismatch.Check)
			}
		}
	}
	return checks
}

var _ = Describe("the catalogue", func() {
	for _, each := range allFlaws() {
		It("catches "+each.name+" with "+each.caughtBy, func(ctx SpecContext) {
			Expect(failedChecks(replayInMemory(ctx, each.subject(), named(each.caughtBy)))).To(ContainElement(each.check))
			Expect(failedChecks(replayInMemory(ctx, each.subject(), named(each.control())))).To(BeEmpty(), "it is wrong in one way only")
		})
	}

	It("gives no pass to an applier that does nothing", func(ctx SpecContext) {
		idle := flaw{applier: func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { return nil, nil }}
		applies := func(scn *scenario.Scenario) bool {
			return slices.ContainsFunc(scn.Steps, func(step scenario.Step) bool { return step.Apply != nil })
		}
		Expect(replayInMemory(ctx, idle.subject(), applies)).To(HaveEach(HaveField("Status", reports.Failed)))
	})

	It("has at least 120 scenarios, each with its point stated and named after its file", func() {
		all, err := catalogue()
		Expect(err).NotTo(HaveOccurred())
		Expect(len(all)).To(BeNumerically(">=", 120))
		for _, scn := range all {
			Expect(scn.About).To(HaveSuffix("."), scn.Name)
			Expect(scn.File()).To(Equal("scenarios/" + scn.Tags[0] + "/" + scn.Name + ".scenario.yaml"))
		}
	})
})
