package reports

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("an upgrade's report", func() {
	clean := func() Upgrade {
		return Upgrade{
			Kubernetes: "v1.37.2", Backend: "memory", Strategy: "server-side", FromStrategy: "server-side",
			Changes: []UpgradeChange{{Object: "ConfigMap/shop/a", Outcome: "configured"}, {Object: "Namespace/shop", Outcome: "unchanged"}},
		}
	}
	fail := func(u *Upgrade) {
		u.Changes = append(u.Changes, UpgradeChange{
			Object: "Deployment/shop/web", Outcome: "failed", Class: "conflict", Fields: []string{".spec.replicas"}, File: "new.yaml", Line: 7,
			Changed: []FieldChange{{".spec.replicas", "5", "2"}}, Conflicts: []Conflict{{".spec.replicas", "hpa"}}, Message: "it is held", Remedy: "leave it out",
		})
	}
	warn := func(u *Upgrade) {
		u.Warnings = []Note{{Kind: NoteRestart, Object: "Deployment/shop/db", Message: "its pods will restart"}}
	}
	webhook := func(u *Upgrade) { u.Unchecked = []Note{{Kind: NoteWebhook, Message: "not called"}} }
	notInstalled := func(u *Upgrade) { u.NotInstalled = []UpgradeChange{{Object: "Widget/w", Outcome: "failed"}} }
	noCRD := func(u *Upgrade) {
		u.Changes[0].Outcome, u.Changes[0].Unchecked, u.Unchecked = "failed", true, []Note{{Kind: NoteNoCRD, Object: u.Changes[0].Object}}
	}
	dataLoss := func(u *Upgrade) { u.Warnings = []Note{{Kind: NoteDataLoss, Object: "PersistentVolumeClaim/shop/data"}} }
	notStored := func(u *Upgrade) { u.Warnings = []Note{{Kind: NoteNotStored, Object: "Service/shop/dns"}} }
	podsRefused := func(u *Upgrade) {
		u.Failures = []Note{{Kind: NotePodsRefused, Object: "Deployment/shop/db", Message: "exceeded quota"}}
	}
	allowAll := func(u *Upgrade) { u.Allow = append(NoteKinds(), NotePodsRefused, "conflict") }
	tolerate := func(u *Upgrade) { *u = UpgradeBaselineOf(*u).Mark(*u) }
	strict := func(u *Upgrade) { u.Strict = true }
	allowRestart := func(u *Upgrade) { u.Allow = []NoteKind{NoteRestart} }
	written := func(format Format, u Upgrade) string {
		var out strings.Builder
		if format == "" {
			NewTerminal(&out, TerminalOptions{}).Upgrade(u)
		} else {
			Expect(WriteUpgrade(&out, format, u)).To(Succeed())
		}
		return out.String()
	}

	It("explains a failure briefly on a terminal", func() {
		u := clean()
		fail(&u)
		warn(&u)
		Expect(written("", u)).To(Equal(`configured ConfigMap/shop/a
failed     Deployment/shop/web

Warnings:
Deployment/shop/db  restart
  its pods will restart

Failures:
Deployment/shop/web  conflict  new.yaml:7
  it is held
  .spec.replicas, held by hpa: 5 -> 2
  Remedy: leave it out

0 created, 1 configured, 1 unchanged, 0 removed, 1 failed; server-side apply on Kubernetes v1.37.2 (memory)
FAIL: 1 object would be refused; 1 warning
`))
	})

	It("has the four fixed keys for every change in JSON", func() {
		var report struct {
			Version int
			Changes []map[string]any
		}
		Expect(json.Unmarshal([]byte(written(JSON, clean())), &report)).To(Succeed())
		Expect(report.Version).To(Equal(1))
		Expect(report.Changes[0]).To(And(HaveKeyWithValue("object", "ConfigMap/shop/a"), HaveKeyWithValue("outcome", "configured"),
			HaveKeyWithValue("class", ""), HaveKeyWithValue("fields", []any{})))
	})

	DescribeTable("gives one verdict in every format", func(label string, status int, edits ...func(*Upgrade)) {
		u := clean()
		for _, edit := range edits {
			edit(&u)
		}
		Expect(u.ExitStatus()).To(Equal(status))
		for _, format := range []Format{"", Matrix} {
			Expect(written(format, u)).To(ContainSubstring(label + ": "))
		}
		Expect(written(Markdown, u)).To(HavePrefix("## applysim upgrade: " + label + "\n"))
		Expect(written(JSON, u)).To(ContainSubstring(`"verdict": "` + label))
		Expect(written(HTML, u)).To(ContainSubstring("<title>applysim upgrade: " + label))
		var junit junitReport
		Expect(xml.Unmarshal([]byte(written(JUnit, u)), &junit)).To(Succeed())
		Expect(junit.Failures).To(Equal(status))
	},
		Entry("clean", "PASS", 0, strict),
		Entry("a warning", "PASS", 0, warn),
		Entry("a warning, strictly", "FAIL", 1, warn, strict),
		Entry("a warning that is allowed", "PASS", 0, warn, strict, allowRestart),
		Entry("a webhook", "INCOMPLETE", 1, webhook),
		Entry("a webhook that is allowed", "INCOMPLETE", 0, webhook, allowAll),
		Entry("a webhook, strictly", "FAIL", 1, webhook, strict, allowRestart),
		Entry("OLD not installed", "INCOMPLETE", 1, notInstalled),
		Entry("OLD not installed, strictly", "FAIL", 1, notInstalled, strict),
		Entry("a kind with no CRD", "INCOMPLETE", 1, noCRD),
		Entry("data loss", "FAIL", 1, dataLoss),
		Entry("data loss that is allowed", "PASS", 0, dataLoss, allowAll),
		Entry("something not stored", "FAIL", 1, notStored),
		Entry("refused pods, which no kind allows", "FAIL", 1, podsRefused, allowAll),
		Entry("a failure, which no kind allows", "FAIL", 1, fail, allowAll),
		Entry("a failure in the baseline", "TOLERATED", 0, fail, webhook, tolerate),
	)

	It("gives the flag that would accept it, where one would", func() {
		u := clean()
		webhook(&u)
		dataLoss(&u)
		for _, format := range []Format{"", Markdown, HTML} {
			Expect(written(format, u)).To(ContainSubstring("--allow data-loss,webhook"))
		}
		fail(&u)
		Expect(written("", u)).NotTo(ContainSubstring("--allow"))
	})

	DescribeTable("does not tolerate another finding than the baseline's", func(listed, change func(*Upgrade)) {
		u := clean()
		listed(&u)
		path := filepath.Join(GinkgoT().TempDir(), "known.json")
		Expect(UpgradeBaselineOf(u).Write(path)).To(Succeed())
		baseline, err := ReadUpgradeBaseline(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(baseline.Mark(u).ExitStatus()).To(BeZero())
		change(&u)
		Expect(baseline.Mark(u).ExitStatus()).To(Equal(1))
	},
		Entry("a further field", fail, func(u *Upgrade) { u.Changes[2].Fields = []string{".spec.replicas", ".spec.paused"} }),
		Entry("another class", fail, func(u *Upgrade) { u.Changes[2].Class = "invalid" }),
		Entry("another object", dataLoss, func(u *Upgrade) { u.Warnings[0].Object += "-1" }),
		Entry("another cause of refused pods", podsRefused, func(u *Upgrade) { u.Failures[0].Message = "violates PodSecurity" }),
		Entry("another cause that names no field", func(u *Upgrade) { fail(u); u.Changes[2].Fields = nil }, func(u *Upgrade) { u.Changes[2].Message = "denied" }),
	)

	It("names what was compared, and says once what is the same for many objects", func() {
		u := clean()
		u.OldChart, u.NewChart, u.Changes = "shop 1.0.0", "shop 2.0.0", nil
		for _, name := range []string{"Deployment/shop/a", "Deployment/shop/b", "Deployment/shop/c"} {
			u.Changes = append(u.Changes, UpgradeChange{Object: name, Outcome: "configured", Diff: []Hunk{{".metadata.labels", []string{"+ chart: shop-2"}}}})
			u.Warnings = append(u.Warnings, Note{Kind: NoteRestart, Object: name, VersionOnly: true})
		}
		for _, format := range []Format{"", Markdown, HTML} {
			page := written(format, u)
			Expect(page).To(ContainSubstring("shop 1.0.0 to 2.0.0"))
			Expect([]int{strings.Count(page, "chart: shop-2"), strings.Count(page, "only a version label")}).To(HaveEach(1))
		}
	})

	It("keeps users' text as text", func() {
		const hostile = "<script>\x1b[2J\n```\n# x"
		u := clean()
		u.Old = hostile
		u.Changes = []UpgradeChange{{
			Object: hostile, Outcome: "failed", File: hostile, Message: hostile, Changed: []FieldChange{{hostile, hostile, hostile}}, Conflicts: []Conflict{{hostile, hostile}},
			Template: hostile, Diff: []Hunk{{hostile, []string{hostile}}},
		}}
		for _, format := range []Format{"", Markdown, JUnit, HTML} {
			Expect(written(format, u)).NotTo(Or(ContainSubstring("\x1b"), ContainSubstring("\n# x")))
		}
		Expect(written(HTML, u)).NotTo(ContainSubstring("<script"))
		Expect(written(Markdown, u)).To(ContainSubstring("````text\n"))
	})

	It("fits a large one in a comment, and says what it left out", func() {
		u := clean()
		for i := range 5000 {
			fail(&u)
			u.Warnings = append(u.Warnings, Note{Kind: NoteRestart, Object: fmt.Sprint("Deployment/shop/", i)})
		}
		for i := range u.Changes {
			u.Changes[i].Diff = []Hunk{{".data", []string{fmt.Sprint("+ a: ", i)}}}
		}
		u.Unchecked, u.NotInstalled = u.Warnings, u.Changes
		Expect(len(written(Markdown, u))).To(BeNumerically("<", 65_536))
		Expect(written(Markdown, u)).To(ContainSubstring("more did not fit here"))
	})
})
