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

	DescribeTable("answers bad input with status 2 and the cause", func(next, cause string, flags ...string) {
		ended := upgradeTo(next, flags...)
		Expect(ended).To(And(HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
	},
		Entry("an empty pipe", "", "standard input: there is no object in it"),
		Entry("a template", strings.Replace(release, "{name: web}", "\n  name: {{ .Name }}", 1), `standard input:4: "{{" starts a template`),
		Entry("standard input twice", release, "only one path can be -", "--crds", "-"),
		Entry("an unknown kind of note", release, `--allow "restarts" is not one of`, "--allow", "restarts"),
		Entry("a report that cannot be written", release, "its folder does not exist", "--report", "json=missing/report.json"),
		Entry("a folder that holds the input", release, "old.yaml: --save would write over the input", "--save", "."),
	)
})
