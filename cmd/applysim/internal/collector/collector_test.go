package collector

import (
	"runtime/debug"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCollector(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "collector")
}

var _ = DescribeTable("Start", func(gogc string, before, after int) {
	GinkgoT().Setenv("GOGC", gogc)
	debug.SetGCPercent(before)
	Start()()
	Expect(debug.SetGCPercent(100)).To(Equal(after))
},
	Entry("turns collection on", "", -1, 200),
	Entry("leaves the user's setting alone", "50", 50, 50),
)
