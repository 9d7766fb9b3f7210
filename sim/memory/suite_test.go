package memory_test

import (
	"context"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

func TestMemory(t *testing.T) {
	RegisterFailHandler(Fail)
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(logged))))
	RunSpecs(t, "memory")
}

var logged = gbytes.NewBuffer()

// unstoppable matches what upstream's filters and webhook plugins log with no hook to stop them.
var unstoppable = regexp.MustCompile(`.*(invalid timeout specified|Couldn't parse request|[fF]ailed calling webhook|rejected by webhook|match conditions|Unable to authenticate|is not an metav1.Status).*\n`)

// Otherwise, whatever a spec does, the server must keep off its user's stderr.
var _ = AfterEach(func() {
	defer func() { Expect(logged.Clear()).To(Succeed()) }()
	Expect(unstoppable.ReplaceAllString(string(logged.Contents()), "")).To(BeEmpty())
})

func start(clusters backend.Backend, options backend.Options) backend.Cluster {
	GinkgoHelper()
	DeferCleanup(clusters.Close)
	cluster, err := clusters.Start(context.Background(), options)
	Expect(err).NotTo(HaveOccurred())
	return cluster
}

func startMemory() backend.Cluster {
	GinkgoHelper()
	return start(memory.New(), backend.Options{})
}
