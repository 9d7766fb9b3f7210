//go:build unix

package subject_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// subjectFile writes a file whose first given line is line 3.
func subjectFile(lines ...string) string {
	GinkgoHelper()
	name := filepath.Join(GinkgoT().TempDir(), "tool.yaml")
	Expect(os.WriteFile(name, []byte("version: 1\nname: tool\n"+strings.Join(lines, "\n")), 0o600)).To(Succeed())
	return name
}

func loadTool(ctx context.Context, lines ...string) subject.Subject {
	GinkgoHelper()
	tool, err := subject.Load(ctx, subjectFile(lines...))
	Expect(err).NotTo(HaveOccurred())
	return tool
}

var _ = Describe("a subject file", func() {
	It("claims what it lists and what its commands imply", func(ctx SpecContext) {
		tool := loadTool(ctx, "fieldManager: deployer", "features: [server-side, force]", "apply: ['true']", "options: {dry-run: [-n], allow-data-loss: [-y]}",
			"strategies: {replace: {apply: ['true']}}", "waitDeleted: ['true']", "versionCommand: [echo, 'tool 2.10.1-rc.1+abc (go1.26)']", "bookkeeping: ['Secret/state-*']")
		Expect(tool.Features).To(HaveExactElements(scenario.FeatureDryRun, scenario.FeatureForce,
			scenario.Feature(scenario.Replace), scenario.Feature(scenario.ServerSide), scenario.FeatureWaitDeleted))
		Expect(tool.Manager()).To(Equal("deployer"))
		Expect(tool.Version).To(Equal("2.10.1-rc.1"))
		state := scenario.Ref{Name: "state-1"}
		state.Kind = "Secret"
		Expect(tool.Bookkeeping(state)).To(BeTrue())
		state.Kind = "ConfigMap"
		Expect(tool.Bookkeeping(state)).To(BeFalse())
	})

	It("finds a relative program beside itself", func(ctx SpecContext) {
		name := subjectFile("wait: [./deploy]", "versionCommand: ['{folder}/deploy']")
		Expect(os.WriteFile(filepath.Join(filepath.Dir(name), "deploy"), []byte("#!/bin/sh\necho v3.1\n"), 0o700)).To(Succeed())
		Expect(subject.Load(ctx, name)).To(HaveField("Version", "v3.1"))
	})

	It("of a later version is refused for that, and not for its keys", func(ctx SpecContext) {
		name := subjectFile()
		Expect(os.WriteFile(name, []byte("version: 2\nnovelty: true\n"), 0o600)).To(Succeed())
		Expect(subject.Load(ctx, name)).Error().To(MatchError(name + `:1: this applysim reads version 1 of the subject file, not "2"`))
	})

	DescribeTable("is refused with the line and the cause",
		func(ctx SpecContext, text, cause string) {
			Expect(subject.Load(ctx, subjectFile(text))).Error().To(MatchError(MatchRegexp(`^\S+/tool\.yaml` + regexp.QuoteMeta(cause) + `[^\n]*$`)))
		},
		Entry("no command", "features: [adopt]", `:1: the file needs a command`),
		Entry("a misspelt key", "wiat: ['true']", `:3: unknown key "wiat"`),
		Entry("a line for a shell", "wait: tool wait", `:3: "wait" must be a list`),
		Entry("no program", "wait: []", `:3: a command begins with its program`),
		Entry("a missing program", "wait: [applysim-has-no-such-tool]", `:3: cannot run "applysim-has-no-such-tool": executable file not found`),
		Entry("a missing program of a strategy", "strategies:\n  replace:\n    apply: ['true']\n    create: [./gone]", `:6: cannot run "./gone"`),
		Entry("a misspelt placeholder", "wait:\n- 'true'\n- '{manifets}'", `:5: unknown placeholder {manifets}`),
		Entry("a waiter's placeholder in an apply", "features: [replace]\napply: ['true', '{objects}']", `:4: unknown placeholder {objects}`),
		Entry("several values in one word", "wait: ['true', '-o={objects}']", `:3: {objects} becomes several arguments`),
		Entry("an apply with no strategy", "apply: ['true']", `:3: say under "features" how this command applies`),
		Entry("a strategy with no apply", "wait: ['true']\nfeatures: [client-side]", `:4: the strategy "client-side" needs "apply"`),
		Entry("options with no apply", "wait: ['true']\noptions: {force: []}", `:4: these options are for "apply"`),
		Entry("a wait with no command", "wait: ['true']\nfeatures: [wait-deleted]", `:4: the feature "wait-deleted" needs "waitDeleted"`),
		Entry("a manager", "wait: ['true']\nfeatures: [manager]", `:4: only a subject written in Go can have the feature "manager"`),
		Entry("a virtual clock", "wait: ['true']\nfeatures: [elapsed]", `:4: only a subject written in Go can have the feature "elapsed"`),
		Entry("another kubeconfig", "wait: ['true']\nenv: {KUBECONFIG: x}", `:4: KUBECONFIG is set by applysim`),
		Entry("bookkeeping with no kind", "wait: ['true']\nbookkeeping: [state]", `:4: "state" is not Kind/name`),
		Entry("no version in the output", "wait: ['true']\nversionCommand: ['true']", `:4: asking tool for its version: it printed no version number`),
		Entry("a promise with no apply", "wait: ['true']\nfeatures: [rolls-back]", `:4: the feature "rolls-back" needs "apply"`),
		Entry("a bad label", "wait: ['true']\nlabels: {app: a b}", `:4: app=a b is not a valid label`),
		Entry("a manifest outside the working folder", "wait: ['true']\nmanifest: ../app.yaml", `:4: "../app.yaml" is not an unused path`),
		Entry("a split by name alone", "wait: ['true']\nsplit: {job.yaml: [migrate]}", `:4: "migrate" is not Kind/name`),
		Entry("a missing file", "wait: ['true']\nfiles: [lib]", `:4: cannot copy "lib": no such file`),
		Entry("two documents", "wait: ['true']\n---\nname: other", `: a subject file holds one document, not 2`),
	)
})
