//go:build unix

package subject_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/subject"
)

var _ = It("gives the Helm 3 in PATH its own flags, and no server-side apply", func(ctx SpecContext) {
	folder := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(folder, "helm"), []byte("#!/bin/sh\n[ $1 = version ] && echo v3.19.0 && exit\necho \"$@\"; exit 1\n"), 0o700)).To(Succeed())
	GinkgoT().Setenv("PATH", folder)
	helm, err := subject.Helm3(ctx)
	Expect(err).NotTo(HaveOccurred())
	Expect(playSteps(ctx, helm, "{apply: {files: [settings.yaml]}, expect: {error: {}}}").Status).To(Equal(reports.Unsupported))
	result := playSteps(ctx, helm, "{apply: {files: [settings.yaml], strategy: replace}, expect: {error: {}}}")
	Expect(result.Steps[0].Output).To(HavePrefix("upgrade --install --take-ownership --force --namespace"))
})

var _ = Describe("Helm", func() {
	var helm subject.Subject
	BeforeEach(func(ctx SpecContext) {
		envtest.Require(GinkgoT(), "helm")
		folder := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(folder, "helm"), []byte("#!/bin/sh\necho v3.19.0+g3d8990f\n"), 0o700)).To(Succeed())
		GinkgoT().Setenv("PATH", folder)
		var err error
		helm, err = subject.Helm(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(helm.Version).To(HavePrefix("v4."), "a Helm 3 in PATH is passed over")
	})

	It("gets manifests as text, keeps earlier ones until a step prunes, and has its records left out", func(ctx SpecContext) {
		const data = `{rule: "{{ .Values.x }} <no value>\n---\nmore"}`
		result := playSteps(ctx, helm,
			"apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: alerts}, data: "+data+"}]}",
			"{apply: {files: [settings.yaml]}, expect: {objects: {ConfigMap/alerts: {match: {data: "+data+"}}}}}",
			"{apply: {files: [settings.yaml], prune: true}, expect: {outcomes: {ConfigMap/alerts: removed}}}")
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
		Expect(result.Steps[0].Changes).To(ConsistOf(HaveField("Object", "ConfigMap/alerts")))
	})

	It("waits in an apply, and rolls back when its five minutes are up", func(ctx SpecContext) {
		result := playSteps(ctx, subject.HelmAtomic(helm), "pods: {of: Deployment/shop, readyAfter: 4m}", firstShop, stuckShop, failedShop)
		Expect(result).To(And(HaveField("Status", reports.Passed), HaveField("TimeoutUnchecked", false)), reports.Explain(result))
		Expect([]float64{result.Steps[1].Wait.Seconds, result.Steps[3].Wait.Seconds}).To(HaveExactElements(240.0, 300.0))
	})

	It("fails for a cause when it uninstalls a first release that is stuck", func(ctx SpecContext) {
		result := playSteps(ctx, subject.HelmAtomic(helm), stuckShop, "{apply: {files: [settings.yaml, shop.yaml]}, expect: {errors: {Deployment/shop: {}}}}")
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
	})

	It("waits without writing", func(ctx SpecContext) {
		result := playSteps(ctx, helm, "pods: {of: Deployment/shop, readyAfter: 4m}", "apply: {files: [shop.yaml]}",
			"edit: {object: Deployment/shop, subresource: scale, patch: {spec: {replicas: 3}}}",
			"{wait: {objects: [Deployment/shop]}, expect: {verdict: ready}}")
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
		Expect(result.Steps[3].Wait.Seconds).To(BeEquivalentTo(240))
		Expect(result.Steps[3].Requests).To(HaveEach(HaveField("Verb", BeElementOf("list", "watch"))))
	})
})
