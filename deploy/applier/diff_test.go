package applier_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/deploy/waiter"
)

var _ = Describe("a diff", func() {
	under(inPlace, func(with options) {
		It("shows in a dry run what the apply then does", func() {
			apply(pruning(with), deployment(), configMap("same", "{}"), clusterRole("old"))
			next := []object{deployment(`{spec: {replicas: 4}}`), configMap("same", "{}"), configMap("new", `{a: "1"}`)}
			planned := apply(dry(pruning(with)), next...)
			Expect(planned[0].Diff()).To(MatchRegexp(`^--- Deployment/default/web\tlive\n\+\+\+ Deployment/default/web\tconfigured\n@@ .* @@\n( .*\n){3}-  replicas: 3\n\+  replicas: 4\n( .*\n){3}$`))
			Expect(planned[1].Diff()).To(BeEmpty())
			Expect(planned[2].Diff()).To(And(ContainSubstring("+  a: \"1\"\n"), Not(ContainSubstring("\n-"))))
			Expect(planned[3].Diff()).To(ContainSubstring("-kind: ClusterRole\n"))
			Expect(apply(pruning(with), next...).Diff()).To(Equal(planned.Diff()))
		})
	})

	under(strategies, func(with options) {
		It("says which values of a Secret change, and shows none", func() {
			apply(with, secret(`{stringData: {same: hunter1, changed: hunter2, dropped: hunter3}}`))
			diff := apply(dry(with), secret(`{stringData: {same: hunter1, changed: hunter4, added: hunter5}}`, annotated(`hint: it is hunter4`))).Diff()
			Expect(diff).To(And(ContainSubstring("+  changed: '[redacted] (changed)'"), ContainSubstring("-  dropped:"), ContainSubstring("+  added:"), ContainSubstring("\n   same:")))
			Expect(diff).NotTo(MatchRegexp("hunter|aHVudGVy"))
		})
	})

	It("names an object that is recreated as it was", func() {
		apply(forceReplace, configMap("a", `{a: "1"}`))
		Expect(apply(options{Strategy: applier.ForceReplace, RecreateUnchanged: true, DryRun: true}, configMap("a", `{a: "1"}`)).Diff()).To(HaveSuffix("recreated\n"))
	})
})

var _ = It("what was applied can be waited for, without what was pruned", func() {
	apply(pruning(serverSide), secret())
	results := apply(pruning(serverSide), configMap("a", "{}"), deployment())
	result, _ := must(waiter.New(config, waiter.Options{Clock: clock})).Wait(ctx, waiter.RefsTo(results.Applied()), time.Second)
	Expect(result.Objects).To(HaveExactElements(HaveField("State", waiter.Unchecked), And(HaveField("State", waiter.Pending), HaveField("Ref.UID", live(deployment()).GetUID()))))
})
