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

var _ = It("knows each of kube-apiserver's admission plugins, and which are on by default", Label("envtest"), func() {
	envtest.Require(GinkgoT())
	binary, err := envtest.Binary("kube-apiserver")
	Expect(err).NotTo(HaveOccurred())
	help, err := exec.Command(binary, "--help").Output()
	Expect(err).NotTo(HaveOccurred())
	listed := regexp.MustCompile(`default enabled ones \(([^)]+)\)`).FindSubmatch(help)
	Expect(listed).NotTo(BeNil())
	byDefault, others := admit.Plugins()
	Expect(byDefault).To(ConsistOf(strings.Split(string(listed[1]), ", ")))
	all := regexp.MustCompile(`Comma-delimited list of admission plugins: ([^.]+)\.`).FindSubmatch(help)
	Expect(all).NotTo(BeNil())
	Expect(append(byDefault, others...)).To(ConsistOf(strings.Split(string(all[1]), ", ")))
})
