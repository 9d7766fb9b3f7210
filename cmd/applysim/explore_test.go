package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
)

var _ = Describe("applysim explore", func() {
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: blue}}"

	It("explores manifests from standard input, counts the steps, writes each format and saves nothing", func() {
		command := program("explore", "-", "--count", "3", "--strategy", "server-side",
			"--report", "json=r.json", "--report", "junit=r.xml", "--report", "markdown=r.md", "--report", "html=r.html")
		command.Stdin = strings.NewReader(settings)
		Expect(finish(command)).To(And(
			HaveField("Status", 0), HaveField("Stdout", MatchRegexp(`\d+ steps: \d+ accepted, \d+ refused, \d+ conflicting`)),
		))
		Expect(reports.Read(filepath.Join(command.Dir, "r.json"))).To(HaveField("Summary", reports.Summary{Passed: 3}))
		Expect(os.ReadDir(command.Dir)).To(HaveLen(4))
	})

	It("saves a failure, and prints the command that fails in the same way", func() {
		// The plain applier cannot get past the default that RollingUpdate leaves behind.
		command := program("explore", "-", "--subject", "plain", "--strategy", "server-side", "--max-findings", "1", "--shrink", "10")
		command.Stdin = strings.NewReader(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {strategy: {type: RollingUpdate},
  selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: server, image: shop}]}}}}`)
		explored := finish(command)
		Expect(explored).To(And(HaveField("Status", 1), HaveField("Stdout", ContainSubstring("stopped at --max-findings 1"))))
		explanation := regexp.MustCompile(`(?s)\nseed-1-\d+ \[.*\n  repeat: applysim ([^\n]*)`).FindStringSubmatch(explored.Stdout)
		Expect(explanation).To(HaveLen(2), explored.Stdout)

		again := program(strings.Fields(explanation[1])...)
		again.Dir = command.Dir
		Expect(finish(again)).To(And(HaveField("Status", 1), HaveField("Stdout", ContainSubstring(explanation[0]))))
	})

	It("disturbs a scenario of the catalogue", func() {
		Expect(applysim("explore", "--systematic", "--name", "dropped-key-is-removed", "--strategy", "server-side")).To(And(
			HaveField("Status", 0), HaveField("Stdout", ContainSubstring("dropped-key-is-removed-server-side-step-2-request-2-killed")),
		))
	})

	DescribeTable("refuses bad input before it starts",
		func(arguments, cause string) {
			Expect(applysim(append([]string{"explore"}, strings.Fields(arguments)...)...)).To(And(
				HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause)),
			))
		},
		Entry(nil, "--count 0", "must be above 0"),
		Entry(nil, "--strategy sideways", `--strategy "sideways" is not one of`),
		Entry(nil, "--subject plain --strategy reconcile", `does not declare support for the strategy "reconcile"`),
		Entry(nil, "--systematic --seed 2", "takes no --seed or --count"),
		Entry(nil, "--tag faults", "need --systematic"),
		Entry(nil, "--profile round-trip", "need --systematic"),
		Entry(nil, "missing.yaml", "missing.yaml"),
		Entry(nil, "--save "+os.DevNull+"/findings", "cannot save findings in"),
	)
})
