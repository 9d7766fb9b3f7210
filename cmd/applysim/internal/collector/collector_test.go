package collector

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCollector(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "collector")
}

func percent() int64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// Once started, the pacing goes on for good.
var _ = Describe("Start", Ordered, func() {
	It("leaves the user's setting alone", func() {
		GinkgoT().Setenv("GOGC", "50")
		debug.SetGCPercent(50)
		Start(1 << 30)
		Expect(percent()).To(BeEquivalentTo(50))
	})

	It("turns collection on, and follows the heap as it grows", func() {
		GinkgoT().Setenv("GOGC", "")
		debug.SetGCPercent(-1)
		Start(1 << 30)
		Expect(percent()).To(BeNumerically(">", 200))
		held := make([]byte, 640<<20)
		Eventually(func() int64 { runtime.GC(); return percent() }, "30s").Should(BeEquivalentTo(25))
		runtime.KeepAlive(held)
	})
})

var _ = DescribeTable("The heap at which collection starts", func(liveMiB, limitMiB, goalMiB int) {
	Expect(liveMiB + liveMiB*percentFor(int64(liveMiB)<<20, int64(limitMiB)<<20)/100).To(Equal(goalMiB))
}, Entry(nil, 32, 1024, 160), Entry(nil, 200, 1024, 400), Entry(nil, 400, 1024, 716), Entry(nil, 600, 1024, 750), Entry(nil, 600, 4096, 1200))
