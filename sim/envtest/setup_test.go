//go:build unix

package envtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	. "github.com/onsi/gomega/gstruct"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

type verdict struct{ text string }

func (*verdict) Helper()                            {}
func (v *verdict) Skipf(format string, args ...any) { v.text = "skip: " + fmt.Sprintf(format, args...) }
func (v *verdict) Fatalf(format string, args ...any) {
	v.text = "fail: " + fmt.Sprintf(format, args...)
}

var _ = Describe("on a machine with no binaries", func() {
	var home, bin, calls, cache string
	BeforeEach(func() {
		home, bin = GinkgoT().TempDir(), GinkgoT().TempDir()
		calls = filepath.Join(bin, "calls")
		GinkgoT().Setenv("HOME", home)
		GinkgoT().Setenv("XDG_CACHE_HOME", home)
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", "")
		GinkgoT().Setenv("PATH", bin+":"+os.Getenv("PATH"))
		_, err := envtest.New(envtest.Options{})
		missing, ok := errors.AsType[*envtest.MissingError](err)
		Expect(ok).To(BeTrue(), "New returned %v", err)
		cache = missing.Directory
	})
	// fakeGo stands in for "go build": it writes the output file, then runs last.
	fakeGo := func(last string) {
		writeScript(filepath.Join(bin, "go"), fmt.Sprintf(`test -s go.mod && test -s go.sum || exit 9
			all="$*"; while [ "$1" != -o ]; do shift; done; echo built >"$2"; chmod +x "$2"; echo "$all" >>%q; %s`, calls, last))
	}

	It("Require skips with the remedy, or fails if envtest is required", func() {
		for required, want := range map[string]string{"": "skip: ", "1": "fail: "} {
			GinkgoT().Setenv("APPLYSIM_REQUIRE_ENVTEST", required)
			var t verdict
			envtest.Require(&t)
			Expect(t.text).To(And(HavePrefix(want), ContainSubstring(`run "applysim setup"`)))
		}
	})

	It("Setup builds each binary once, stamped with its version", func(ctx SpecContext) {
		fakeGo("")
		var progress strings.Builder
		Expect(envtest.Setup(ctx, envtest.SetupOptions{Progress: &progress})).To(HaveLen(4))
		Expect(progress.String()).To(ContainSubstring("15 minutes"))
		Expect(readLines(calls)).To(ContainElement(And(HaveSuffix("cmd/kube-apiserver"), ContainSubstring("gitVersion="+backend.KubernetesVersion))))
		Expect(envtest.Setup(ctx, envtest.SetupOptions{Helm: true})).To(ContainElement(filepath.Join(cache, "helm")))
		Expect(readLines(calls)).To(HaveLen(5))
		Expect(os.ReadDir(cache)).To(HaveLen(5))

		GinkgoT().Setenv("PATH", home)
		Expect(envtest.Setup(ctx, envtest.SetupOptions{Helm: true})).To(HaveLen(5))
	})

	It("Setup says what to do about a missing Go", func(ctx SpecContext) {
		GinkgoT().Setenv("PATH", bin)
		Expect(envtest.Setup(ctx, envtest.SetupOptions{})).Error().To(MatchError(ContainSubstring("needs Go: install it")))
	})

	It("Setup keeps nothing of a build that failed", func(ctx SpecContext) {
		fakeGo("exit 1")
		Expect(envtest.Setup(ctx, envtest.SetupOptions{})).Error().To(MatchError(ContainSubstring("build etcd")))
		Expect(os.ReadDir(cache)).To(BeEmpty())
	})

	It("Setup keeps nothing of a build that was interrupted, nor its children", func(spec SpecContext) {
		fakeGo("sleep 600 & wait") // a surviving child would hold the output pipe, and Setup with it
		ctx, cancel := context.WithCancel(spec)
		failed := make(chan error, 1)
		go func() {
			_, err := envtest.Setup(ctx, envtest.SetupOptions{})
			failed <- err
		}()
		Eventually(readLines, "1m").WithArguments(calls).Should(HaveLen(1))
		cancel()
		Eventually(failed, "1m").Should(Receive(MatchError(context.Canceled)))
		Expect(os.ReadDir(cache)).To(BeEmpty())
	})

	It("KUBEBUILDER_ASSETS wins, and only tools fall back to the cache", func(ctx SpecContext) {
		fakeGo("")
		Expect(envtest.Setup(ctx, envtest.SetupOptions{Helm: true})).Error().NotTo(HaveOccurred())
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", bin)
		own := writeScript(filepath.Join(bin, "kubectl"), "")
		Expect(envtest.Binary("kubectl")).To(Equal(own))
		Expect(envtest.Binary("helm")).To(Equal(filepath.Join(cache, "helm")))
		Expect(envtest.Binary("etcd")).Error().To(PointTo(Equal(envtest.MissingError{Name: "etcd", Directory: bin, FromAssets: true})))
	})
})

var _ = It("pins the control plane to the release that the memory backend links", func() {
	pin := "k8s.io/kubernetes " + backend.KubernetesVersion
	Expect(os.ReadFile("modules/controlplane.mod")).To(ContainSubstring(pin))
	Expect(os.ReadFile("../../go.mod")).To(ContainSubstring(pin))
	for release := backend.Oldest; release < backend.Latest; release++ {
		Expect(os.ReadFile("modules/kube-apiserver-" + release.String() + ".mod")).To(ContainSubstring("k8s.io/kubernetes " + release.GitVersion()))
	}
})
