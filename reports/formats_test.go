package reports

import (
	"encoding/xml"
	"fmt"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/russross/blackfriday/v2"
)

// awkward is text that means something in each format.
const awkward = "\"'></script><!--<img src=x>]]>&amp; | `a` ``` \\| [b](c) @d\n# e\r\x1b[2J\x00\u009b\u202e\uffff\xff"

// awkwardRun has that text in every string of the model but the statuses.
func awkwardRun() Run {
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[string]():
			v.SetString(awkward)
		case v.Kind() == reflect.Map:
			v.Set(reflect.ValueOf(map[string]string{awkward: awkward}))
		case v.Kind() == reflect.Pointer && !v.IsNil():
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				fill(v.Index(i))
			}
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		}
	}
	run := runOf(richResult(), resultOf("", Unsupported))
	fill(reflect.ValueOf(&run).Elem())
	run.Results[1].Strategy += "2"
	return run
}

// largeRun has five subjects' results for the given number of scenarios.
func largeRun(scenarios int) Run {
	var results []Result
	for i := range scenarios {
		for j, subject := range []string{"builtin", "kubectl", "helm", "flux", "kstatus"} {
			result := resultOf("", Passed)
			if (i+j)%4 == 0 && i%2 == 0 {
				result = richResult()
				result.Steps[0].Changes[0].Object += fmt.Sprint(i, j)
			}
			result.Scenario, result.Subject = fmt.Sprintf("a-scenario-with-a-name-of-usual-length-%03d", i), subject
			results = append(results, result)
		}
	}
	return NewRun(results)
}

func parsedJUnit(run Run) (report junitReport) {
	GinkgoHelper()
	Expect(xml.Unmarshal([]byte(written(JUnit, run)), &report)).To(Succeed())
	return report
}

var _ = Describe("JUnit", func() {
	It("has no attribute that Jenkins' xUnit schema lacks, and no name twice", func() {
		Expect(written(JUnit, oneOfEach())).NotTo(MatchRegexp(`<testsuites[^>]* skipped=|<testcase[^>]* (file|line)=`))
		var text strings.Builder
		twice := []Note{{Kind: NoteMissing, Object: "Pod/web"}, {Kind: NoteMissing, Object: "Pod/web"}}
		Expect(WriteUpgrade(&text, JUnit, Upgrade{Warnings: twice})).To(Succeed())
		Expect(text.String()).To(And(ContainSubstring(`"Pod/web missing"`), ContainSubstring(`"Pod/web missing (2)"`)))
	})

	It("marks unsupported as skipped, and tells failures from faults", func() {
		report := parsedJUnit(oneOfEach())
		Expect(report.junitTotals).To(Equal(junitTotals{Name: "applysim", Tests: 4, Failures: 1, Errors: 1, Time: "0.000"}))
		Expect(report.Suites[0].Skipped).To(Equal(1))
		cases := report.Suites[0].Cases
		Expect(cases[0]).To(Equal(junitCase{Name: "a", Class: "builtin.memory.server-side", Time: "0.012"}))
		Expect(cases[1].Failure.Text).To(ContainSubstring("b.scenario.yaml:12"))
		Expect(cases[1].Failure).To(Equal(&junitProblem{
			Message: "step 2 (apply): scale up: match: Deployment/web .spec.replicas: expected 5, got 2", Text: Explain(resultOf("b", Failed)),
		}))
		Expect(cases[2].Skipped.Message).To(Equal("unsupported: needs prune"))
		Expect(cases[3].Error.Message).To(Equal("etcd did not start"))
	})

	It("marks a known failure as skipped", func() {
		run := runOf(resultOf("a", Passed), resultOf("b", Failed))
		report := parsedJUnit(BaselineOf(run).MarkAll(run))
		Expect(report.Failures + report.Errors).To(BeZero())
		Expect(report.Suites[0].Cases[1].Skipped.Message).To(HavePrefix("known failure: step 2"))
	})

	DescribeTable("is not green when the gate is not", func(run Run, reason string) {
		report := parsedJUnit(run)
		Expect(report.Errors).To(Equal(1))
		Expect(report.Suites[len(report.Suites)-1].Cases[0].Error.Message).To(ContainSubstring(reason))
	},
		Entry("an interrupted run", changed(runOf(resultOf("a", Passed)), func(run *Run) { run.Interrupted = true }), "interrupted"),
		Entry("an empty run", runOf(), "nothing passed"),
	)
})

var _ = Describe("Markdown", func() {
	twoSubjects := func() Run {
		return runOf(resultOf("b", Failed, optional), resultOf("a", Passed), resultOf("a", Unsupported, by("helm")))
	}

	It("has a matrix with versions", func() {
		Expect(written(Matrix, twoSubjects())).To(HavePrefix(strings.ReplaceAll(`1 passed, 1 failed, 1 unsupported.

| Subject | Version | Strategy | Passed | Failed | Unsupported | Errored |
|---|---|---|--:|--:|--:|--:|
| 'builtin' | 'v1' | 'server-side' | 1 | 1 | 0 | 0 |
| 'helm' | 'v1' | 'server-side' | 0 | 0 | 1 | 0 |

| Scenario | Level | 'builtin'<br>'v1'<br>'server-side' | 'helm'<br>'v1'<br>'server-side' |
|---|---|---|---|
| 'a' | required | ✅ passed | ➖ unsupported |
| 'b' | optional | ❌ **failed** |  |
`, "'", "`")))
	})

	It("has the same matrix on another backend, at another speed and with other details", func() {
		other := twoSubjects()
		other.WallSeconds = 9
		other.Results[0].Steps[1].Mismatches[0].Actual = "7"
		other.Results[0], other.Results[1] = other.Results[1], other.Results[0]
		for i := range other.Results {
			other.Results[i].Backend, other.Results[i].WallSeconds, other.Results[i].File = "envtest", 3, "elsewhere"
		}
		Expect(written(Matrix, other)).To(Equal(written(Matrix, twoSubjects())))
	})

	It("hides neither of two results that share a name", func() {
		Expect(written(Matrix, runOf(resultOf("a", Failed), resultOf("a", Passed)))).To(SatisfyAll(ContainSubstring("❌"), ContainSubstring("✅")))
	})

	It("leads with the verdict, explains failures, and has a matrix only to compare", func() {
		Expect(written(Markdown, twoSubjects())).To(SatisfyAll(
			HavePrefix("## applysim: FAIL: 1 failure;"), ContainSubstring(Explain(resultOf("b", Failed))), ContainSubstring("| Scenario |")))
		Expect(written(Markdown, oneOfEach())).NotTo(ContainSubstring("| Scenario |"))
	})

	It("names the known failures that it counts", func() {
		run := runOf(resultOf("tolerated", Failed))
		Expect(written(Markdown, BaselineOf(run).MarkAll(run))).To(MatchRegexp("(?s)Known, and tolerated by the baseline.*\n- `+ ?tolerated"))
	})

	It("says, as the other formats do, that a timeout was not checked", func() {
		run := runOf(resultOf("a", Passed, func(r *Result) { r.TimeoutUnchecked = true }))
		Expect([]string{printed(run, nil, TerminalOptions{}), written(JUnit, run), written(Markdown, run)}).To(HaveEach(MatchRegexp("timeout (was )?not checked")))
	})

	It("fits in a comment however much failed, and says what it left out", func() {
		comment := written(Markdown, largeRun(600))
		Expect(len(comment)).To(BeNumerically("<", 65_536))
		Expect(comment).To(SatisfyAll(ContainSubstring("more did not fit"), ContainSubstring("scenarios did not fit"), Not(ContainSubstring("length-001"))))
		Expect(strings.Count(written(Matrix, largeRun(600)), "usual-length")).To(Equal(600))
	})
})

var _ = Describe("users' text", func() {
	It("brings no control character into any text format", func() {
		run := awkwardRun()
		texts := []string{printed(run, nil, TerminalOptions{Verbose: true}), written(JUnit, run), written(Markdown, run), written(Matrix, run)}
		for _, text := range texts {
			Expect(slices.IndexFunc([]rune(text), func(r rune) bool { return r != '\n' && strings.ContainsRune("\r\x1b\x00\u009b\u202e\uffff\ufffd", r) })).To(Equal(-1))
			Expect(text).NotTo(ContainSubstring("\n# e"))
		}
	})

	It("stays text in XML", func() {
		Expect(parsedJUnit(awkwardRun()).Suites[0].Cases[0].Name).To(HavePrefix(`"'></script><!--<img src=x>]]>&amp;`))
	})

	It("stays text in Markdown", func() {
		rendered := string(blackfriday.Run([]byte(written(Matrix, awkwardRun()))))
		Expect(strings.Count(rendered, "<td")).To(Equal(2*7 + 4))
		rendered += string(blackfriday.Run([]byte(written(Markdown, changed(awkwardRun(), func(run *Run) { run.Results = run.Results[:1] })))))
		Expect(rendered).To(SatisfyAll(Not(ContainSubstring("<img")), Not(ContainSubstring("<a ")), Not(ContainSubstring("<h1"))))
	})
})
