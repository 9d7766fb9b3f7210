//go:build unix

package envtest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

func writeScript(path, body string) string {
	GinkgoHelper()
	Expect(os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700)).To(Succeed())
	return path
}

func readLines(path string) []string {
	content, _ := os.ReadFile(path) // a missing file has no lines yet
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

var _ = Describe("the backend leaves no process or folder behind", func() {
	var (
		options   envtest.Options
		pids, tmp string
	)
	BeforeEach(func() {
		envtest.Require(GinkgoT())
		scripts := GinkgoT().TempDir()
		tmp, pids = GinkgoT().TempDir(), filepath.Join(scripts, "pids")
		GinkgoT().Setenv("TMPDIR", tmp)
		recorded := func(name string) string {
			binary, err := envtest.Binary(name)
			Expect(err).NotTo(HaveOccurred())
			return writeScript(filepath.Join(scripts, name), fmt.Sprintf(`[ "$1" = --help ] || echo $$ >>%q; exec %q "$@"`, pids, binary))
		}
		options = envtest.Options{APIServer: recorded("kube-apiserver"), Etcd: recorded("etcd")}
	})
	newBackend := func() backend.Backend {
		servers, err := envtest.New(options)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(servers.Close)
		return servers
	}
	expectNothingLeft := func() {
		GinkgoHelper()
		Expect(os.ReadDir(tmp)).To(BeEmpty())
		Expect(readLines(pids)).NotTo(BeEmpty())
		for _, line := range readLines(pids) {
			pid, err := strconv.Atoi(line)
			Expect(err).NotTo(HaveOccurred())
			Expect(syscall.Kill(pid, 0)).To(MatchError(syscall.ESRCH))
		}
	}
	startAndCatchMidway := func(ctx context.Context, servers backend.Backend) <-chan error {
		failed := make(chan error, 1)
		go func() {
			_, err := servers.Start(ctx, backend.Options{})
			failed <- err
		}()
		Eventually(func() int { return len(readLines(pids)) }, "2m").Should(BeNumerically(">=", 2))
		return failed
	}

	It("when closed with a cluster still open", func(ctx SpecContext) {
		servers := newBackend()
		cluster, err := servers.Start(ctx, backend.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(servers.Close()).To(Succeed())
		expectNothingLeft()
		Expect(cluster.Close()).To(Succeed())
		Expect(servers.Start(ctx, backend.Options{})).Error().To(MatchError(ContainSubstring("closed")))
	})

	It("when cancelled in the middle of a start", func(spec SpecContext) {
		ctx, cancel := context.WithCancel(spec)
		failed := startAndCatchMidway(ctx, newBackend())
		cancel()
		Expect(<-failed).To(MatchError(context.Canceled))
		expectNothingLeft()
	})

	It("when closed in the middle of a start", func(ctx SpecContext) {
		servers := newBackend()
		failed := startAndCatchMidway(ctx, servers)
		Expect(servers.Close()).To(Succeed())
		expectNothingLeft()
		Expect(<-failed).To(MatchError(ContainSubstring("closed")))
	})

	It("when the server cannot start, and then shows its output", func(ctx SpecContext) {
		writeScript(options.APIServer, `[ "$1" = --help ] || { echo "unknown flag" >&2; exit 1; }`)
		Expect(newBackend().Start(ctx, backend.Options{})).Error().To(MatchError(ContainSubstring("unknown flag")))
		expectNothingLeft()
	})
})
