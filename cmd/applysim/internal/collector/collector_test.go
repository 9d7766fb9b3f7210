package collector

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCollector(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "collector")
}

func percentAfterCollecting() uint64 {
	runtime.GC()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(percent)
	return percent[0].Value.Uint64()
}

var _ = It("leaves much room for garbage only while the heap is small", func() {
	if os.Getenv("GOGC") != "" {
		Skip("GOGC is set")
	}
	large := make([]byte, 2*spare)
	Eventually(percentAfterCollecting, "1m").Should(BeNumerically("~", 225, 25))
	runtime.KeepAlive(large)
	Eventually(percentAfterCollecting, "1m").Should(BeNumerically(">", 1000))
})
