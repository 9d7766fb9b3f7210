package explore

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

var storesDryRuns = misreading(func(request *subject.ApplyRequest) { request.DryRun = false })

func manifests(text string) []scenario.Manifest {
	GinkgoHelper()
	parsed, err := scenario.ParseManifests("own.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

const login = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {password: correct-horse}, data: {key: YmF0dGVyeS1zdGFwbGU=}}"

var _ = Describe("a seeded run", func() {
	It("passes in memory, on steps of every sort", func(ctx SpecContext) {
		report, err := Random(ctx, Generation{Seed: 1, Count: 30}, inMemory(subject.Builtin()))
		expectAllPassed(report, err)
		t := report.Tally
		Expect([]int{t.Accepted, t.Refused, t.Conflicting, t.Waits, t.Merges, t.Settings, t.Disturbed}).To(HaveEach(BeNumerically(">", 3)))
	})

	It("goes the same way on both backends", func(ctx SpecContext) {
		envtest.Require(GinkgoT())
		server, err := envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
		options := inMemory(subject.Builtin())
		options.Backends, options.Parallel = append(options.Backends, server), 1
		report, err := Random(ctx, Generation{Seed: 1, Count: 12}, options)
		expectAllPassed(report, err)
		Expect(report.Results).To(HaveLen(24))
		Expect(report.Tally.Refused + report.Tally.Conflicting).To(BeNumerically(">", 3))
	})

	It("gives the same bytes however many run at once, findings included, and others for another seed", func(ctx SpecContext) {
		written := func(seed uint64, parallel int) string {
			options := inMemory(storesDryRuns)
			options.Parallel, options.Shrinks, options.MaxFindings = parallel, 10, 2
			report, err := Random(ctx, Generation{Seed: seed, Count: 40}, options)
			Expect(err).NotTo(HaveOccurred())
			Expect(report.Findings).To(HaveLen(2))
			for i := range report.Results {
				report.Results[i].WallSeconds = 0
			}
			var text bytes.Buffer
			Expect(reports.Write(&text, reports.JSON, reports.NewRun(report.Results))).To(Succeed())
			return text.String() + report.Tally.String() + string(report.Findings[0].Text) + string(report.Findings[1].Text)
		}
		alone := written(3, 1)
		Expect(written(3, 5)).To(Equal(alone))
		Expect(written(4, 5)).NotTo(Equal(alone))
	})

	DescribeTable("asks nothing of a subject that it does not claim",
		func(ctx SpecContext, narrow func(*subject.Subject)) {
			who := subject.Builtin()
			narrow(&who)
			expectAllPassed(Random(ctx, Generation{Seed: 2, Count: 8}, inMemory(who)))
		},
		Entry("an applier of one strategy", func(who *subject.Subject) {
			who.Features, who.Merger, who.Waiter = []scenario.Feature{"server-side", scenario.FeatureElapsed}, nil, nil
		}),
		Entry("a waiter alone", func(who *subject.Subject) {
			who.Features, who.Applier, who.Merger = []scenario.Feature{scenario.FeatureElapsed}, nil, nil
		}),
		Entry("a merge alone", func(who *subject.Subject) { who.Features, who.Applier, who.Waiter = nil, nil, nil }),
	)

	It("returns what had finished when it is interrupted", func(ctx SpecContext) {
		running, interrupt := context.WithCancel(ctx)
		defer interrupt()
		options := inMemory(subject.Builtin())
		options.Tried = func([]reports.Result, *Finding) { interrupt() }
		report, err := Random(running, Generation{Seed: 1, Count: 1000}, options)
		expectAllPassed(report, err)
		Expect(report.Results).To(HaveLen(1))
	})
})

var _ = Describe("a finding", func() {
	var options Options
	var generation Generation
	BeforeEach(func() {
		options, generation = inMemory(storesDryRuns), Generation{Seed: 1, Count: 50, Manifests: manifests(login)}
		options.Folder, options.MaxFindings = filepath.Join(GinkgoT().TempDir(), "new", "findings"), 1
	})

	It("is shrunk, and saved as a scenario that fails only for the faulty subject", func(ctx SpecContext) {
		options.Shrinks = DefaultShrinks
		report, err := Random(ctx, generation, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(report.Findings).To(ConsistOf(And(
			HaveField("Check", "dry-run-stores-nothing"), HaveField("Steps", BeNumerically("<=", 2)), HaveField("StepsBefore", BeNumerically(">", 4)),
		)))
		saved, err := scenario.Load(options.Folder)
		Expect(err).NotTo(HaveOccurred())
		again, reported := replay.Run(ctx, replay.Cases(saved...)[0], options.replayOptions())[0], report.Results[len(report.Results)-1]
		Expect(again.Status).To(Equal(reports.Failed))
		Expect(reports.Explain(again)).To(Equal(reports.Explain(reported)))
		Expect(statusOf(ctx, report.Findings[0], subject.Builtin())).To(Equal(reports.Passed))
		Expect(string(report.Findings[0].Text)).NotTo(ContainSubstring("password"), "fields that play no part are gone")
	})

	It("holds none of the user's Secret values", func(ctx SpecContext) {
		report, err := Random(ctx, generation, options)
		Expect(err).NotTo(HaveOccurred())
		text := string(report.Findings[0].Text)
		Expect(text).To(ContainSubstring("stand-in"))
		Expect(text).NotTo(Or(ContainSubstring("correct-horse"), ContainSubstring("YmF0dGVyeS1zdGFwbGU=")))
	})

	It("never replaces a file that someone has made their own", func(ctx SpecContext) {
		report, err := Random(ctx, generation, options)
		Expect(err).NotTo(HaveOccurred())
		file := report.Findings[0].File
		Expect(os.WriteFile(file, []byte("mine"), 0o600)).To(Succeed())
		Expect(Random(ctx, generation, options)).Error().To(MatchError(ContainSubstring("saving a finding would replace this file")))
		Expect(os.ReadFile(file)).To(BeEquivalentTo("mine"))
	})

	It("is still a failure if it does not happen again", func(ctx SpecContext) {
		lapsed := false
		options.Parallel, options.Subject = 1, misreading(func(request *subject.ApplyRequest) {
			if request.DryRun && !lapsed {
				lapsed, request.DryRun = true, false
			}
		})
		generation.Seed = 2
		report, err := Random(ctx, generation, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(report.Results[len(report.Results)-1]).To(And(HaveField("Status", reports.Failed), HaveField("About", ContainSubstring("did not happen again"))))
	})

	It("keeps as text what only looks like something else", func() {
		data := scenario.Content{"a": "on", "b": "n", "c": "010", "d": "1e3", "e": "null", "f": "a: b\n#c", "g": "2001-01-01", "h": "", "y": "<b>"}
		object := scenario.Content{"apiVersion": "v1", "kind": "ConfigMap", "metadata": scenario.Content{"name": "odd"}, "data": data}
		text, err := render(scenario.Scenario{Version: 1, Name: "odd", Steps: []scenario.Step{
			{Apply: &scenario.Apply{Objects: []scenario.Content{object}}, Expect: &scenario.Expect{MayFail: true}},
		}})
		Expect(err).NotTo(HaveOccurred())
		parsed, err := scenario.Parse("odd.scenario.yaml", text)
		Expect(err).NotTo(HaveOccurred())
		Expect(parsed.Written()[0].Object).To(Equal(object))
	})
})

var _ = DescribeTable("manifests that cannot be explored are refused, with their line",
	func(ctx SpecContext, text, cause string) {
		Expect(Random(ctx, Generation{Count: 1, Manifests: manifests(text)}, inMemory(subject.Builtin()))).Error().To(MatchError(ContainSubstring(cause)))
	},
	Entry("an unknown kind", "{apiVersion: shop.example/v1, kind: Cache, metadata: {name: a}}", "own.yaml:1: there is no kind Cache in shop.example/v1"),
	Entry("an invalid object", "{apiVersion: v1, kind: Service, metadata: {name: a}}", "own.yaml:1: Service/a is invalid as it stands"),
	Entry("a repeat", login+"\n---\n"+login, "own.yaml:3: Secret/shop/login is repeated"),
	Entry("nothing but a namespace", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}", "there is nothing to explore"),
)

var _ = Describe("the systematic mode", func() {
	release := func() []replay.Case {
		return []replay.Case{caseOf(scenario.ClientSide,
			"apply: {files: [$settings.yaml]}",
			"apply: {files: [$settings.yaml], overlay: {ConfigMap/settings: {data: {colour: red}}}}\n  expect: {outcomes: {ConfigMap/settings: configured}}")}
	}

	It("injects each fault at each request", func(ctx SpecContext) {
		report, err := Systematic(ctx, release(), inMemory(subject.Builtin()))
		expectAllPassed(report, err)
		// Each step reads once, where six faults can be injected, and writes once, where a 409 can too. Only what exists can be raced.
		Expect(report.Results).To(HaveLen(1 + 2*(6+7) + 1))
		Expect(report.Tally.Disturbed).To(Equal(len(report.Results) - 1))
		Expect(report.Results).To(ContainElement(HaveField("Scenario", "story-client-side-step-2-request-2-raced")))
	})

	It("finds a subject that takes a refusal for success", func(ctx SpecContext) {
		who := subject.Builtin()
		who.Applier = subject.ApplierFunc(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			_, _ = subject.Builtin().Applier.Apply(ctx, request)
			return nil, nil
		})
		options := inMemory(who)
		options.MaxFindings, options.Shrinks = 1, 50
		report, err := Systematic(ctx, release(), options)
		Expect(err).NotTo(HaveOccurred())
		Expect(report.Findings).To(ConsistOf(And(HaveField("Check", "success-means-stored"), HaveField("Steps", 2))))
		Expect(statusOf(ctx, report.Findings[0], subject.Builtin())).To(Equal(reports.Passed))
	})

	DescribeTable("keeps what a repeated step expects of the end state", func(expect scenario.Expect) {
		given := expect
		given.Outcomes = map[string]scenario.Outcome{"ConfigMap/settings": scenario.Configured}
		Expect(afterDisturbance(scenario.Step{Expect: &given}, true).Expect).To(Equal(&expect))
	},
		Entry("selected", scenario.Expect{Selected: []scenario.Selection{{}}}),
		Entry("always", scenario.Expect{Always: &scenario.Always{}}),
		Entry("maxWrites", scenario.Expect{MaxWrites: new(1)}),
		Entry("checks", scenario.Expect{Checks: []string{"mine"}}),
	)

	It("does not disturb a scenario that fails as it stands", func(ctx SpecContext) {
		report, err := Systematic(ctx, release(), inMemory(misreading(func(request *subject.ApplyRequest) { request.DryRun = true })))
		Expect(err).NotTo(HaveOccurred())
		Expect(report.Results).To(ConsistOf(HaveField("Status", reports.Failed)))
	})
})
