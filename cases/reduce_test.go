package cases_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/reduce"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

var _ = DescribeTable("a failed round trip is cut down to a scenario that shows one field",
	func(ctx SpecContext, name, field string) {
		all, err := catalogue()
		Expect(err).NotTo(HaveOccurred())
		server := memory.New()
		DeferCleanup(server.Close)
		play := func(scn *scenario.Scenario, who subject.Subject) reports.Result {
			return replay.Run(ctx, replay.Case{Scenario: scn, Strategy: scenario.ServerSide}, replay.Options{Subject: who, Backends: []backend.Backend{server}})[0]
		}
		faulty, whole := flaw{applier: dropping(field)}.subject(), all[slices.IndexFunc(all, named(name))]
		failed := play(whole, faulty)
		Expect(reduce.Applies(failed)).To(BeTrue())

		failed.Example = reduce.Example(ctx, whole, failed, replay.Options{Subject: faulty})
		Expect(failed.Example).To(ContainSubstring(field))
		Expect(strings.Count(failed.Example, "\n")).To(BeNumerically("<", 50), failed.Example)
		Expect(strings.Count(reports.Explain(failed), "\n")).To(BeNumerically("<", 100), reports.Explain(failed))
		small, err := scenario.Parse("example.scenario.yaml", []byte(failed.Example))
		Expect(err).NotTo(HaveOccurred())
		Expect(play(small, faulty).Status).To(Equal(reports.Failed))
		Expect(play(small, subject.Builtin()).Status).To(Equal(reports.Passed))
	},
	Entry(nil, "fields-of-pods", "securityContext"),
	Entry(nil, "fields-of-a-custom-resource", "serial"),
)
