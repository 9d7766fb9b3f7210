package reports

import (
	"errors"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the gate", func() {
	pass := resultOf("a", Passed)
	interrupted := runOf(pass)
	interrupted.Interrupted = true

	DescribeTable("with no baseline", func(run Run, status int) {
		Expect(Judge(run, nil).ExitStatus()).To(Equal(status))
	},
		Entry("passes passes", runOf(pass), 0),
		Entry("passes an optional scenario that is unsupported", runOf(pass, resultOf("b", Unsupported, optional)), 0),
		Entry("fails a required one", runOf(pass, resultOf("b", Unsupported)), 1),
		Entry("fails a failure, even an optional one", runOf(pass, resultOf("b", Failed, optional)), 1),
		Entry("fails an empty run", runOf(), 1),
		Entry("fails a run where nothing passed", runOf(resultOf("b", Unsupported, optional)), 1),
		Entry("fails a subject that passed nothing, beside one that did", runOf(pass, resultOf("a", Unsupported, optional, by("idle"))), 1),
		Entry("ignores the summary", Run{Summary: Summary{Passed: 1}}, 1),
		Entry("ignores an earlier standing", runOf(pass, resultOf("b", Failed, func(r *Result) { r.Standing = Known })), 1),
		Entry("cannot say after a fault", runOf(pass, resultOf("b", Failed), resultOf("c", Errored)), 2),
		Entry("takes an unknown status for a fault", runOf(pass, resultOf("b", "")), 2),
		Entry("cannot say after an interruption", interrupted, 2),
	)

	DescribeTable("with a baseline", func(before, now Result, status int, standing Standing) {
		path := fileWith("")
		Expect(BaselineOf(runOf(resultOf("z", Failed), before, resultOf("0", Failed))).Write(path)).To(Succeed())
		baseline, err := ReadBaseline(path)
		Expect(err).NotTo(HaveOccurred())
		verdict := Judge(runOf(pass, now), baseline)
		Expect(verdict.ExitStatus()).To(Equal(status))
		Expect(baseline.Mark(now).Standing).To(Equal(standing))
		Expect(verdict.Passed).To(Equal(1 + len(verdict.Fixed)))
	},
		Entry("tolerates a known failure", resultOf("b", Failed), resultOf("b", Failed), 0, Known),
		Entry("tolerates it on another line, backend and version, with another value", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) {
			r.Backend, r.SubjectVersion, r.Steps[1].Mismatches[0].Line, r.Steps[1].Mismatches[0].Actual = "envtest", "v2", 99, "3"
		}), 0, Known),
		Entry("tolerates part of it", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Steps[1].Mismatches = r.Steps[1].Mismatches[1:] }), 0, Known),
		Entry("tolerates a known lack of support", resultOf("b", Unsupported), resultOf("b", Unsupported), 0, Known),
		Entry("points out a fixed failure", resultOf("b", Failed), resultOf("b", Passed), 0, Fixed),
		Entry("fails it at another step", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Steps = r.Steps[1:] }), 1, Standing("")),
		Entry("fails it at another check", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Steps[1].Mismatches[0].Check = "absent" }), 1, Standing("")),
		Entry("fails it at another path", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Steps[1].Mismatches[0].Path = ".spec" }), 1, Standing("")),
		Entry("fails one more of the same check", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Steps[1].Mismatches[0].Check = "owners" }), 1, Standing("")),
		Entry("fails it with no step to blame", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Steps = nil }), 1, Standing("")),
		Entry("fails it with another strategy", resultOf("b", Failed), resultOf("b", Failed, func(r *Result) { r.Strategy = "replace" }), 1, Standing("")),
		Entry("fails it in another subject", resultOf("b", Failed, by("other")), resultOf("b", Failed), 1, Standing("")),
		Entry("fails a failure that became unsupported", resultOf("b", Failed), resultOf("b", Unsupported), 1, Standing("")),
		Entry("fails a lack of support that became a failure", resultOf("b", Unsupported), resultOf("b", Failed), 1, Standing("")),
		Entry("never accepts a fault", resultOf("b", Errored), resultOf("b", Errored), 2, Standing("")),
	)

	It("does not pass on known failures alone", func() {
		run := runOf(resultOf("b", Failed))
		Expect(Judge(run, BaselineOf(run)).ExitStatus()).To(Equal(1))
	})

	It("writes the same baseline whatever the order of results", func() {
		one, other := fileWith(""), fileWith("")
		Expect(BaselineOf(runOf(resultOf("a", Failed), resultOf("b", Unsupported))).Write(one)).To(Succeed())
		Expect(BaselineOf(runOf(resultOf("b", Unsupported), resultOf("a", Failed), resultOf("a", Failed))).Write(other)).To(Succeed())
		Expect(contentOf(one)).To(Equal(contentOf(other)))
	})
})

func shardOf(index, count int, edits ...func(*Result)) Run {
	run := runOf(resultOf(fmt.Sprint("s", index), Passed, edits...))
	run.Shard, run.Kubernetes, run.WallSeconds = &Shard{Index: index, Count: count, Suite: "suite"}, "v1.37.2", 1
	return run
}

func changed(run Run, edit func(*Run)) Run {
	edit(&run)
	return run
}

func emptied(run *Run) { run.Results = nil }

var _ = Describe("merging", func() {
	It("joins shards in any order, empty ones included", func() {
		merged, err := Merge(changed(shardOf(3, 3), emptied), shardOf(2, 3), shardOf(1, 3))
		Expect(err).NotTo(HaveOccurred())
		Expect(merged).To(Equal(changed(runOf(resultOf("s1", Passed), resultOf("s2", Passed)), func(run *Run) { run.Kubernetes, run.WallSeconds = "v1.37.2", 3 })))
	})

	It("lays subjects side by side, sharded or not, in the order given", func() {
		merged, err := Merge(shardOf(1, 2, by("z")), shardOf(1, 2), runOf(resultOf("s1", Failed, by("m"))), shardOf(2, 2), shardOf(2, 2, by("z")))
		Expect(err).NotTo(HaveOccurred())
		Expect(merged.Summary).To(Equal(Summary{Passed: 4, Failed: 1}))
		Expect(layOut(merged.Results).Columns).To(HaveExactElements(HaveField("Subject", "z"), HaveField("Subject", "builtin"), HaveField("Subject", "m")))
	})

	DescribeTable("refuses", func(problem string, atFault []int, runs ...Run) {
		_, err := Merge(runs...)
		refusal, _ := errors.AsType[*MergeError](err)
		Expect(refusal).To(SatisfyAll(MatchError(ContainSubstring(problem)), HaveField("Runs", atFault)))
	},
		Entry("a missing shard", "missing: 2/4, 4/4", []int{0, 1}, shardOf(1, 4), shardOf(3, 4)),
		Entry("a great many missing shards", "11/2000000000, ...", []int{0}, shardOf(1, 2_000_000_000)),
		Entry("another subject's shard in its place", "builtin on memory missing: 2/2", []int{0}, shardOf(1, 2), shardOf(2, 2, by("other"))),
		Entry("another backend's", "missing: 2/2", []int{0}, shardOf(1, 2), shardOf(2, 2, func(r *Result) { r.Backend = "envtest" })),
		Entry("another version's", "builtin v1 and v2", []int{0, 1}, shardOf(1, 2), shardOf(2, 2, func(r *Result) { r.SubjectVersion = "v2" })),
		Entry("another suite's", "not parts of the same run", []int{0, 1}, shardOf(1, 2), changed(shardOf(2, 2), func(r *Run) { r.Shard.Suite = "other" })),
		Entry("another count's", "not parts of the same run", []int{0, 1}, shardOf(1, 2), shardOf(2, 3)),
		Entry("a repeated shard", "shard 1/2 is repeated", []int{0, 2}, shardOf(1, 2), shardOf(2, 2), shardOf(1, 2)),
		Entry("a repeated empty shard", "empty shard 2/2", []int{2}, shardOf(1, 2), shardOf(2, 2), changed(shardOf(2, 2), emptied)),
		Entry("an impossible shard", "no shard 3/2", []int{1}, shardOf(1, 2), shardOf(3, 2)),
		Entry("an interrupted run", "interrupted", []int{1}, shardOf(1, 2), changed(shardOf(2, 2), func(r *Run) { r.Interrupted = true })),
		Entry("an empty run", "no results", []int{1}, oneOfEach(), runOf()),
		Entry("another Kubernetes", "v1.37.2 and v1.38.0", []int{0, 1}, shardOf(1, 2), changed(shardOf(2, 2), func(r *Run) { r.Kubernetes = "v1.38.0" })),
		Entry("the same run twice", "a [server-side, builtin, memory] occurs twice", []int{0, 1}, oneOfEach(), oneOfEach()),
	)

	It("refuses nothing at all", func() {
		Expect(Merge()).Error().To(HaveOccurred())
	})
})
