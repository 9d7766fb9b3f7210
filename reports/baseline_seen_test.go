package reports

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a required scenario that is unsupported", func() {
	pass := resultOf("a", Passed)
	inCatalogue := func(r *Result) { r.File = "scenarios/applies/" + r.Scenario + ".scenario.yaml" }
	statusBy := func(path string, now Result) int {
		GinkgoHelper()
		baseline, err := ReadBaseline(path)
		Expect(err).NotTo(HaveOccurred())
		return Judge(runOf(pass, now), baseline).ExitStatus()
	}

	DescribeTable("against a baseline that lists its passes", func(before, now Result, status int) {
		path := fileWith("")
		Expect(BaselineOf(runOf(before)).Write(path)).To(Succeed())
		Expect(statusBy(path, now)).To(Equal(status))
	},
		Entry("is tolerated if it is new", pass, resultOf("b", Unsupported), 0),
		Entry("is tolerated if it was optional", resultOf("b", Unsupported, optional), resultOf("b", Unsupported), 0),
		Entry("fails if it passed", resultOf("b", Passed), resultOf("b", Unsupported), 1),
		Entry("fails if the baseline is another subject's", resultOf("a", Passed, by("other")), resultOf("b", Unsupported), 1),
		Entry("is unlike a new one that fails", pass, resultOf("b", Failed), 1),
	)

	DescribeTable("against a baseline of the first release", func(now Result, status int) {
		Expect(statusBy(fileWith(`{"version": 1, "known": []}`), now)).To(Equal(status))
	},
		Entry("is tolerated if the catalogue gained it since", resultOf("hundreds-of-objects", Unsupported, inCatalogue), 0),
		Entry("fails if that release had it", resultOf("create-change-repeat", Unsupported, inCatalogue), 1),
		Entry("fails if it is the user's own, of unknown age", resultOf("b", Unsupported), 1),
	)

	It("fails if it passed in a run that a later save left out", func() {
		path := fileWith("")
		var none *Baseline
		Expect(none.Save(path, runOf(resultOf("b", Passed)))).To(Succeed())
		Expect(none.Save(path, runOf(pass))).To(Succeed())
		Expect(statusBy(path, resultOf("b", Unsupported))).To(Equal(1))
	})
})
