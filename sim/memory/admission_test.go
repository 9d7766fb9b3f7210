package memory_test

import (
	"os/exec"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory/internal/admit"
)

var _ = It("runs each of kube-apiserver's default admission plugins, or says that it is not modelled", Label("envtest"), func() {
	envtest.Require(GinkgoT())
	binary, err := envtest.Binary("kube-apiserver")
	Expect(err).NotTo(HaveOccurred())
	help, err := exec.Command(binary, "--help").Output()
	Expect(err).NotTo(HaveOccurred())
	listed := regexp.MustCompile(`default enabled ones \(([^)]+)\)`).FindSubmatch(help)
	Expect(listed).NotTo(BeNil())
	// A write that one of these would act on draws a warning.
	notModelled := []string{"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"}
	Expect(append(admit.Plugins(), notModelled...)).To(ConsistOf(strings.Split(string(listed[1]), ", ")))
})
