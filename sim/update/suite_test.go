package update_test

import (
	"context"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/update"
)

func TestUpdate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "update")
}

const (
	file = "a.scenario.yaml"
	// header puts the first step on line 5.
	header = "version: 1\nname: a # é\nstrategies: [server-side]\nsteps:\n"
	web    = "- apply: {files: [web.yaml]}\n"
	login  = "- apply: {files: [login.yaml]}\n"
	hpa    = "- edit: {object: Deployment/web, manager: hpa, patch: {spec: {replicas: 5}}}\n"
)

var manifests = map[string]string{
	"web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1", args: [a, b]}, {name: side, image: "side:1"}]}
`,
	"login.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2, pin: "7"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {url: "db://hunter2@host"}}
`,
}

var options replay.Options

var _ = BeforeEach(func() {
	GinkgoTB().Chdir(GinkgoT().TempDir())
	for name, text := range manifests {
		write(name, text)
	}
	options = replay.Options{Subject: subject.Builtin(), Backends: []backend.Backend{memory.New()}}
	DeferCleanup(options.Backends[0].Close)
})

func write(name, text string) {
	GinkgoHelper()
	Expect(os.WriteFile(name, []byte(text), 0o644)).To(Succeed())
}

func saved() string {
	GinkgoHelper()
	data, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func updating(ctx context.Context, text string) update.Report {
	GinkgoHelper()
	write(file, text)
	report, err := update.File(ctx, file, options)
	Expect(err).NotTo(HaveOccurred())
	return report
}

// becomes also wants a second update to find nothing to do.
func becomes(ctx context.Context, before, after string) {
	GinkgoHelper()
	report := updating(ctx, before)
	Expect(report.Refusal).NotTo(HaveOccurred())
	Expect(report.Results).To(HaveEach(HaveField("Status", reports.Passed)))
	Expect(saved()).To(BeComparableTo(after))
	Expect(updating(ctx, after)).To(And(HaveField("Changes", BeEmpty()), HaveField("Refusal", BeNil())))
	Expect(saved()).To(Equal(after))
}

func refusal(ctx context.Context, text string) string {
	GinkgoHelper()
	report := updating(ctx, text)
	Expect(saved()).To(Equal(text))
	Expect(report.Changes).To(BeEmpty())
	Expect(report.Results).To(ContainElement(HaveField("Status", Not(Equal(reports.Passed)))))
	Expect(report.Refusal).To(HaveOccurred())
	return report.Refusal.Error()
}
