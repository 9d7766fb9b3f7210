package cases_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/explore"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade"
)

var _ = Describe("an operator on a manager", func() {
	const (
		applied = "{apply: {files: [stores.yaml]}, expect: {objects: {Store/orders: {match: {status: {phase: Ready}}}}, selected: [{kind: Secret, count: 1}]}}"
		deleted = "{edit: {delete: Store/orders}, expect: {objects: {Store/orders: {exists: false}, PriorityClass/orders: {exists: false}}}}"
	)
	caseOf := func(steps ...string) replay.Case {
		GinkgoHelper()
		parsed, err := scenario.Parse("testdata/operator/story.scenario.yaml", []byte("version: 1\nname: story\nstrategies: [reconcile]\nsteps:\n- "+strings.Join(steps, "\n- ")))
		Expect(err).NotTo(HaveOccurred())
		return replay.Cases(parsed)[0]
	}
	inMemory := func() []backend.Backend {
		clusters := memory.New()
		DeferCleanup(clusters.Close)
		return []backend.Backend{clusters}
	}
	play := func(ctx context.Context, who subject.Subject, steps ...string) reports.Result {
		return replay.Run(ctx, caseOf(steps...), replay.Options{Subject: who, Backends: inMemory()})[0]
	}

	DescribeTable("passes if it is sound, and fails if", func(ctx SpecContext, f mistake, told string, steps ...string) {
		sound := play(ctx, storesWith(""), steps...)
		Expect(sound.Status).To(Equal(reports.Passed), reports.Explain(sound))
		flawed := play(ctx, storesWith(f), steps...)
		Expect(flawed.Status).To(Equal(reports.Failed))
		Expect(reports.Explain(flawed)).To(MatchRegexp(told))
	},
		func(f mistake, _ string, _ ...string) string { return string(f) },
		Entry(nil, watchesNoChild, "exists: ConfigMap/orders", applied, "{edit: {delete: ConfigMap/orders}, expect: {objects: {ConfigMap/orders: {exists: true}}}}"),
		Entry(nil, trustsTheCache, `list Secret from the cache: 0 found; STALE by \d+ event\(s\): orders-\w+ was added .*\n.*create secrets`, "fault: {cache: Secret}", applied),
		Entry(nil, trustsItsStatus, "a fault killed the manager", "fault: {verb: create, object: ConfigMap/orders, kill: true}", applied),
		Entry(nil, letsGoTooSoon, "exists: PriorityClass/orders", applied, "fault: {verb: delete, status: 500}", deleted),
		Entry(nil, resetsMarks, "others-fields-survive: ConfigMap/orders", applied, "edit: {object: ConfigMap/orders, patch: {metadata: {annotations: {seen: once}}}}"),
		Entry(nil, stampsTheTime, "never settles: it has written Store/orders 201 times .* changed .status.seen", applied),
		Entry(nil, pollsAndUpdates, "never settles: 21 times within 1m it sent a no-op update of ConfigMap/orders", applied),
	)

	It("follows another's change to its resource, which a repeated apply leaves standing", func(ctx SpecContext) {
		const followed = `expect: {objects: {ConfigMap/orders: {match: {data: {size: "4"}}}}}`
		result := play(ctx, storesWith(""), applied, "{edit: {object: Store/orders, patch: {spec: {size: 4}}}, "+followed+"}", "{apply: {files: [stores.yaml]}, "+followed+"}",
			`{apply: {files: [stores.yaml], force: true}, expect: {objects: {ConfigMap/orders: {match: {data: {size: "1"}}}}}}`)
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
	})

	DescribeTable("sees the changes of an object", func(ctx SpecContext, collapse string, sizes int) {
		result := play(ctx, storesWith(""), applied, "edit: {object: Store/orders, after: 1s, patch: {spec: {size: 2}}}", "edit: {object: Store/orders, after: 2s, patch: {spec: {size: 3}}}",
			"fault: {cache: Store, lag: 10s, collapse: "+collapse+"}", `{advance: 3s, expect: {objects: {ConfigMap/orders: {match: {data: {size: "3"}}}}}}`)
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
		updates := 0
		for _, request := range result.Steps[4].Requests {
			if request.Verb == "update" && strings.HasSuffix(request.Path, "/configmaps/orders") {
				updates += request.Count
			}
		}
		Expect(updates).To(Equal(sizes))
	}, Entry("one by one", "false", 2), Entry("as one, if they collapse", "true", 1))

	DescribeTable("cannot pass a scenario", func(ctx SpecContext, who subject.Subject, status reports.Status, told string, steps ...string) {
		result := play(ctx, who, steps...)
		Expect(result.Status).To(Equal(status))
		Expect(reports.Explain(result)).To(ContainSubstring(told))
	},
		Entry("that misspells a child", storesWith(""), reports.Failed, "name: ConfigMap/odrers", "{apply: {files: [stores.yaml]}, expect: {objects: {ConfigMap/odrers: {exists: false}}}}"),
		Entry("whose fault holds nothing back", storesWith(""), reports.Failed, "the cache of Pod", "fault: {cache: Pod}", applied),
		Entry("with a webhook that nothing calls", storesWith(servesAWebhook), reports.Errored, "registers the webhook /mutate", applied),
		Entry("of a cache, if it is no such operator", subject.Builtin(), reports.Unsupported, "does not declare support for manager", "fault: {cache: Secret}", applied),
	)

	Describe("explored", func() {
		options := func(f mistake) explore.Options {
			return explore.Options{Subject: storesWith(f), Backends: inMemory(), Parallel: 2, MaxFindings: 1, Shrinks: 10}
		}
		random := func(ctx context.Context, f mistake, count int) explore.Outcome {
			GinkgoHelper()
			manifests, err := upgrade.Read("testdata/operator/stores.yaml", nil)
			Expect(err).NotTo(HaveOccurred())
			found, err := explore.Random(ctx, explore.Generation{Seed: 1, Count: count, Manifests: manifests}, options(f))
			Expect(err).NotTo(HaveOccurred())
			for i := range found.Results {
				found.Results[i].WallSeconds = 0
			}
			return found
		}

		It("passes generated scenarios, with the same report for the same seed", func(ctx SpecContext) {
			first := random(ctx, "", 12)
			Expect(first.Results).To(HaveEach(HaveField("Status", reports.Passed)))
			Expect(first.Tally.Disturbed).To(BeNumerically(">=", 8))
			Expect(random(ctx, "", 12)).To(Equal(first))
		})

		It("has a failure shrunk to its fault and one apply", func(ctx SpecContext) {
			Expect(random(ctx, trustsItsStatus, 40).Findings).To(ConsistOf(HaveField("Steps", BeNumerically("<=", 3))))
		})

		DescribeTable("at each write fails, though the scenario has no fault, if", func(ctx SpecContext, f mistake, name string) {
			found, err := explore.Systematic(ctx, []replay.Case{caseOf(applied, deleted)}, options(f))
			Expect(err).NotTo(HaveOccurred())
			Expect(found.Results[0].Status).To(Equal(reports.Passed))
			Expect(found.Findings).To(ConsistOf(HaveField("File", ContainSubstring(name))))
		},
			func(f mistake, _ string) string { return string(f) },
			Entry(nil, guardsTooLate, "step-1-write-1-deleted"), Entry(nil, letsGoTooSoon, "step-2-write-"), Entry(nil, trustsTheCache, "step-1-"))
	})
})
