package cases

import (
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/applysim/applysim/sim/scenario"
)

// Describe adds a suite to Ginkgo's tree: a spec for each scenario and strategy,
// labelled with its strategy, level and tags. Use it as
//
//	var _ = cases.Describe("our scenarios", cases.Suite{Paths: []string{"testdata"}})
func Describe(text string, suite Suite) bool {
	// Ordered is what lets the specs share one control plane, and stop it after the last.
	return ginkgo.Describe(text, ginkgo.Offset(1), ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		r, err := suite.load()
		if err != nil {
			ginkgo.It("loads", func() { ginkgo.Fail(err.Error()) })
			return
		}
		ginkgo.BeforeAll(func() { ginkgo.DeferCleanup(r.close) })
		for _, c := range r.cases {
			where := types.CodeLocation{FileName: c.Scenario.File(), LineNumber: 1}
			ginkgo.It(c.Scenario.Name+" "+string(c.Strategy), where, labelsOf(c.Scenario, c.Strategy), func(ctx ginkgo.SpecContext) {
				r.replay(ctx, ginkgo.GinkgoT(), c)
			})
		}
	})
}

func labelsOf(scn *scenario.Scenario, strategy scenario.Strategy) ginkgo.Labels {
	labels := ginkgo.Labels{string(strategy), string(scn.Level)}
	for _, tag := range scn.Tags {
		// Ginkgo keeps some characters for its filter language, and stops the whole suite on meeting one.
		if label, err := types.ValidateAndCleanupLabel(strings.TrimSpace(tag), types.CodeLocation{}); err == nil {
			labels = append(labels, label)
		}
	}
	return labels
}
