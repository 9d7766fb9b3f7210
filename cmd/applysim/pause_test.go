//go:build unix

package main

import (
	"io"
	"os"
	"regexp"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

var _ = Describe("run --pause-on-failure", func() {
	var (
		session  *gexec.Session
		keyboard io.WriteCloser
	)
	BeforeEach(func() {
		command := program("run", ".", "--pause-on-failure")
		command.Dir = scenarioFolder(map[string]string{"a": notesExpecting("unchanged"), "b": notesExpecting("created")})
		var err error
		keyboard, err = command.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		session, err = gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { session.Kill() })
	})
	nextPause := func(ctx SpecContext) (kubeconfig string) {
		GinkgoHelper()
		Eventually(ctx, session.Err).Should(gbytes.Say(`(?s)actual: +created.*Press Enter or Ctrl-C`))
		printed := regexp.MustCompile(`kubectl --kubeconfig (\S+) get`).FindAllSubmatch(session.Err.Contents(), -1)
		return string(printed[len(printed)-1][1])
	}
	patience := SpecTimeout(3 * time.Minute)

	It("serves the cluster as the step left it, and goes on at Ctrl-C and at Enter", patience, func(ctx SpecContext) {
		kubeconfig := nextPause(ctx)
		config, err := clientcmd.RESTConfigFromKubeConfig([]byte(readText(kubeconfig)))
		Expect(err).NotTo(HaveOccurred())
		Expect(kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default").Get(ctx, "notes", metav1.GetOptions{})).
			To(HaveField("Data", HaveKeyWithValue("a", "b")))
		session.Signal(os.Interrupt)

		nextPause(ctx)
		Expect(kubeconfig).NotTo(BeAnExistingFile())
		Expect(io.WriteString(keyboard, "\n")).To(Equal(1))
		Eventually(ctx, session).Should(gexec.Exit(1))
		Expect(session.Out).To(gbytes.Say("2 passed, 2 failed"))
	})

	It("does not wait for input that has ended", patience, func(ctx SpecContext) {
		Expect(keyboard.Close()).To(Succeed())
		Eventually(ctx, session).Should(gexec.Exit(1))
		Expect(session.Out).To(gbytes.Say("2 passed, 2 failed"))
	})

	It("ends the run at any other signal, and leaves nothing behind", patience, func(ctx SpecContext) {
		kubeconfig := nextPause(ctx)
		session.Signal(syscall.SIGTERM)
		Eventually(ctx, session).Should(gexec.Exit())
		Expect(session.ExitCode()).To(BeElementOf(1, 2))
		Expect(session.Out).To(gbytes.Say("(?i)interrupted"))
		Expect(kubeconfig).NotTo(BeAnExistingFile())
	})
})
