package main

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("applysim upgrade", func() {
	const release = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1"}]}}
`
	newSelector, newImage := strings.ReplaceAll(release, "app: web", "app: shop"), strings.ReplaceAll(release, "web:1", "web:2")
	// upgradeTo pipes NEW in.
	upgradeTo := func(next string, flags ...string) finished {
		GinkgoHelper()
		command := program(append([]string{"upgrade", "old.yaml", "-"}, flags...)...)
		Expect(os.WriteFile(filepath.Join(command.Dir, "old.yaml"), []byte(release), 0o600)).To(Succeed())
		command.Stdin = strings.NewReader(next)
		return finish(command)
	}

	It("exits with 1 and explains when the upgrade would fail, and saves a scenario that run replays", func() {
		folder := filepath.Join(GinkgoT().TempDir(), "saved")
		ended := upgradeTo(newSelector, "-n", "shop", "--field-manager", "tool", "--report", "json=-", "--save", folder)
		Expect(ended.Status).To(Equal(1), ended.Stderr)
		Expect(ended.Stderr).To(ContainSubstring(`Deployment/shop/web  immutable  standard input:1`))
		Expect(ended.Stderr).To(ContainSubstring(`.spec.selector.matchLabels.app: "web" -> "shop"`))
		Expect(ended.Stdout).To(And(HavePrefix("{\n  \"version\": 1,"), ContainSubstring(`"class": "immutable"`)))

		replayed := applysim("run", folder, "--report", "json=-")
		Expect(replayed.Status).To(BeZero(), replayed.Stderr)
		Expect(replayed.Stdout).To(And(ContainSubstring(`"subject": "plain"`), ContainSubstring(`"class": "immutable"`)))
	})

	It("fails on a warning only when strict, and not on one that is allowed", func() {
		Expect(upgradeTo(newImage).Status).To(BeZero())
		Expect(upgradeTo(newImage, "--strict").Status).To(Equal(1))
		Expect(upgradeTo(newImage, "--strict", "--allow", "restart").Status).To(BeZero())
	})

	It("tolerates what a baseline lists, and nothing else", func() {
		known := filepath.Join(GinkgoT().TempDir(), "known.json")
		Expect(upgradeTo(newSelector, "--save-baseline", known).Status).To(BeZero())
		Expect(upgradeTo(newSelector, "--baseline", known)).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("TOLERATED: "))))
		Expect(upgradeTo(release+"  replicas: -1\n", "--baseline", known, "--save-baseline", known+".new").Status).To(Equal(1))
	})

	It("takes an empty OLD for a first install only when told to", func() {
		folder := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(folder, "old.yaml"), nil, 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(folder, "new.yaml"), []byte(release), 0o600)).To(Succeed())
		Expect(applysimIn(folder, "upgrade", "old.yaml", "new.yaml")).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("--allow-empty"))))
		Expect(applysimIn(folder, "upgrade", "old.yaml", "new.yaml", "--allow-empty")).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("1 created"))))
		Expect(applysimIn(folder, "upgrade", "new.yaml", "old.yaml", "--allow-empty").Status).To(Equal(2))
	})

	DescribeTable("answers bad input with status 2 and the cause", func(next, cause string, flags ...string) {
		ended := upgradeTo(next, flags...)
		Expect(ended).To(And(HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
	},
		Entry("an empty pipe", "", "standard input: there is no object in it"),
		Entry("a template", strings.Replace(release, "{name: web}", "\n  name: {{ .Name }}", 1), `standard input:4: "{{" starts a template`),
		Entry("standard input twice", release, "only one path can be -", "--crds", "-"),
		Entry("an unknown kind of note", release, `--allow "restarts" is not one of`, "--allow", "restarts"),
		Entry("values without a chart", release, "--values is for a chart", "--values", "old.yaml"),
		Entry("a baseline that is none", release, "old.yaml:1: this is not a JSON baseline", "--baseline", "old.yaml"),
		Entry("a List with a misspelt key", "{apiVersion: v1, kind: List, item: []}", `a List has no key "item"`),
		Entry("a report that cannot be written", release, "its folder does not exist", "--report", "json=missing/report.json"),
		Entry("a folder that holds the input", release, "old.yaml: --save would write over the input", "--save", "."),
	)
})
