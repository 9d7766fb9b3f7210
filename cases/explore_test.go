package cases_test

import (
	"context"
	"flag"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/explore"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

var (
	exploreFor  = flag.Duration("explore.for", time.Minute, "how long BenchmarkExplore looks for each flaw")
	exploreMost = flag.Int("explore.count", 1<<30, "the most scenarios in which BenchmarkExplore looks for each flaw")
	exploreSeed = flag.Uint64("explore.seed", 1, "the seed of BenchmarkExplore")
)

// alone leaves a subject only the part that has the flaw, as the author of an applier, a merge or a waiter
// would give it, and no claim to what that part never set out to do.
func (f flaw) alone(who subject.Subject) subject.Subject {
	if f.applier == nil {
		who.Applier = nil
	}
	if f.merger == nil {
		who.Merger = nil
	}
	if f.waiter == nil {
		who.Waiter = nil
	}
	var unclaimed []scenario.Feature
	if f.handMade {
		unclaimed = []scenario.Feature{scenario.FeatureOrdering, scenario.FeatureRetry, scenario.FeatureReason, scenario.FeatureWaitDeleted}
	}
	if f.handMade && f.check != string(scenario.PruneStaysInside) || f.caughtBy == "definition-and-object-in-one-apply" {
		unclaimed = append(unclaimed, scenario.FeaturePrune)
	}
	if f.caughtBy == "waiter-rides-out-errors" {
		unclaimed = []scenario.Feature{scenario.FeatureReason, scenario.FeatureWaitDeleted}
	}
	who.Features = slices.DeleteFunc(slices.Clone(who.Features), func(feature scenario.Feature) bool { return slices.Contains(unclaimed, feature) })
	return who
}

// fixed is the same subject without the flaw.
func (f flaw) fixed() subject.Subject {
	who := subject.Builtin()
	if f.handMade {
		who.Applier, who.Waiter = oneByOne, polling(soundState)
	}
	return who
}

// hunt explores until a scenario fails that the fixed subject passes, and so is the flaw's doing.
func hunt(ctx context.Context, sought flaw, generation explore.Generation) (found *explore.Finding, tried int, err error) {
	server := memory.New()
	defer server.Close()
	backends := []backend.Backend{server}
	hunting, stop := context.WithCancel(ctx)
	defer stop()
	_, err = explore.Random(hunting, generation, explore.Options{
		Subject: sought.alone(sought.subject()), Backends: backends, Parallel: 2,
		Tried: func(results []reports.Result, finding *explore.Finding) {
			if tried++; finding == nil || results[0].Status != reports.Failed {
				return
			}
			scn, err := scenario.Parse(finding.File, finding.Text)
			control := replay.Options{Subject: sought.alone(sought.fixed()), Backends: backends}
			if err == nil && replay.Run(ctx, replay.Cases(scn)[0], control)[0].Status == reports.Passed {
				found = finding
				stop()
			}
		},
	})
	return found, tried, err
}

// BenchmarkExplore counts the faulty subjects that exploring finds with no help from the catalogue.
func BenchmarkExplore(b *testing.B) {
	sought, found := 0, 0
	for _, each := range allFlaws() {
		b.Run(each.name, func(b *testing.B) {
			ctx, cancel := context.WithTimeout(b.Context(), *exploreFor)
			defer cancel()
			finding, tried, err := hunt(ctx, each, explore.Generation{Seed: *exploreSeed, Count: *exploreMost})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(tried), "scenarios")
			if sought++; finding == nil {
				b.Log("not found")
				return
			}
			found++
			b.Log("found by", finding.Check, "; so far", found, "of", sought)
		})
	}
}

var _ = Describe("exploring", func() {
	DescribeTable("finds a flaw in each part of a subject",
		func(ctx SpecContext, name, check string) {
			for _, each := range allFlaws() {
				if each.name == name {
					finding, _, err := hunt(ctx, each, explore.Generation{Seed: 1, Count: 300})
					Expect(err).NotTo(HaveOccurred())
					Expect(finding).To(HaveField("Check", check))
					return
				}
			}
			Fail("there is no such flaw")
		},
		Entry(nil, "an applier that always forces", "conflicts-are-refused"),
		Entry(nil, "a merge that turns empty maps into null", "result"),
		Entry(nil, "a waiter that names no blocker", "blocker-is-named"),
	)
})
