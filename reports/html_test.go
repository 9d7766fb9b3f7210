package reports

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the HTML file", func() {
	It("holds a change once, however many results made it", func() {
		other := richResult()
		other.Subject = "other"
		Expect(strings.Count(written(HTML, runOf(richResult(), other)), ".metadata.labels.tier")).To(Equal(1))
	})
})

var _ = Describe("the HTML file in a browser", Ordered, ContinueOnFailure, func() {
	const shownScenarios = `[...document.querySelectorAll("#matrix tbody tr")].filter((r) => r.checkVisibility()).map((r) => r.querySelector(".name").textContent).join()`
	var page *browser
	BeforeAll(func() { page = startBrowser() })
	AfterEach(func() {
		if page != nil {
			complaints := page.complaints
			page.complaints = nil
			Expect(complaints).To(BeEmpty())
		}
	})

	show := func(run Run, fragment string) {
		target := Target{HTML, filepath.Join(GinkgoT().TempDir(), "report.html")}
		Expect(target.Write(run)).To(Succeed())
		page.open(target.Path, fragment)
	}
	click := func(selector string) { page.evaluate(fmt.Sprintf(`document.querySelector(%q).click()`, selector)) }
	enter := func(id, value string) {
		page.evaluate(fmt.Sprintf(`{ const input = document.getElementById(%q); input.value = %q; input.dispatchEvent(new Event("input", {bubbles: true})); }`, id, value))
	}
	// unfold opens every part of the open result, and returns its text.
	unfold := func() any {
		page.eventually(`[...document.querySelectorAll("details")].filter((d) => { d.open = true; return d.children.length < 2; }).length`).Should(BeZero())
		return page.evaluate(`document.getElementById("detail").textContent`)
	}

	It("filters the matrix by status, subject, text, level, tag and difference", func() {
		show(runOf(richResult(), resultOf("slow-rollout", Passed, by("helm")), resultOf("a", Passed), resultOf("a", Passed, by("helm")), resultOf("b", Unsupported, optional)), "")
		Expect(page.evaluate(`document.querySelector("h1").textContent`)).To(Equal("FAIL 1 failure"))
		Expect(page.evaluate(shownScenarios)).To(Equal("a,b,slow-rollout"))
		for control, shown := range map[string]string{".totals .unsupported": "b", "#differing": "slow-rollout"} {
			click(control)
			Expect(page.evaluate(shownScenarios)).To(Equal(shown))
			click(control)
		}
		for _, filter := range [][3]string{{"search", "PODS waiter", "slow-rollout"}, {"search", "nothing", ""}, {"level", "optional", "b"}, {"tag", "rollout", "slow-rollout"}, {"subject", "1", "a,slow-rollout"}} {
			enter(filter[0], filter[1])
			Expect(page.evaluate(shownScenarios)).To(Equal(filter[2]))
			enter(filter[0], "")
		}
		enter("subject", "1")
		click(".totals .failed")
		Expect(page.evaluate(shownScenarios)).To(BeEmpty(), "only the other subject failed")
	})

	It("opens a result, with its mismatches, diff, owners and requests, and closes it", func() {
		show(runOf(resultOf("a", Passed), richResult()), "")
		click("a.failed")
		page.eventually(`document.querySelector(".mismatch dl")?.textContent`).Should(Equal("expected5actual2"))
		Expect(unfold()).To(SatisfyAll(ContainSubstring("applysim run 'my scenarios/"), ContainSubstring(".spec.replicas23"),
			ContainSubstring(".spec.replicashpasubject"), ContainSubstring("deployments/webdry runfault: drop×2no reply")))
		page.call("Input.dispatchKeyEvent", map[string]any{"type": "keyDown", "key": "Escape"})
		page.eventually(`document.getElementById("detail").checkVisibility()`).Should(BeFalse())
	})

	It("lays long values out, and marks where they differ", func() {
		result, filler := richResult(), strings.Repeat("x", 60)
		result.Steps[0].Changes[0].Fields = []FieldChange{
			{Path: ".a", After: `{"big":9007199254740993,"empty":{},"list":["a,\":[b"]}`},
			{Path: ".b", Before: filler + "old" + filler, After: filler + "fresh" + filler},
		}
		show(runOf(result), "result-0")
		Expect(unfold()).To(ContainSubstring("{\n    \"big\": 9007199254740993,\n    \"empty\": {},\n    \"list\": [\n      \"a,\\\":[b\"\n    ]\n  }"))
		Expect(page.evaluate(`[...document.querySelectorAll("mark")].map((m) => m.textContent).join()`)).To(Equal("old,fresh"))
	})

	It("charts a rollout, with the actual state and the waiter's verdict where they happened", func() {
		show(runOf(richResult()), "result-0")
		Expect(page.evaluate(`[...document.querySelectorAll(".marker text")].map((t) => t.textContent).join()`)).To(Equal("actually settled at 1m30s,waiter reported ready at 30s"))
		Expect(page.evaluate(`{ const x = (s) => document.querySelector(s).x1.baseVal.value - document.querySelector(".grid").x1.baseVal.value; x(".truth line") / x(".said line") }`)).
			To(BeNumerically("~", 3, 0.01))
		Expect(page.evaluate(`document.querySelector(".series.updated").getBBox().height / document.querySelector(".series.total").getBBox().height`)).To(BeNumerically("~", 2, 0.01))
	})

	It("follows the system's light or dark, and can be switched", func() {
		show(oneOfEach(), "")
		for scheme, colour := range map[string]string{"light": "rgb(246, 247, 249)", "dark": "rgb(15, 18, 24)"} {
			page.call("Emulation.setEmulatedMedia", map[string]any{"features": []any{map[string]string{"name": "prefers-color-scheme", "value": scheme}}})
			page.evaluate(`delete document.documentElement.dataset.theme`)
			Expect(page.evaluate(`getComputedStyle(document.body).backgroundColor`)).To(Equal(colour))
			click("#theme")
			Expect(page.evaluate(`getComputedStyle(document.body).backgroundColor`)).NotTo(Equal(colour))
		}
	})

	It("shows users' text as text, and loads nothing else", func() {
		show(awkwardRun(), "result-0")
		Expect(unfold()).To(SatisfyAll(ContainSubstring(`"'></script><!--<img src=x>`), Not(ContainSubstring("\u202e"))))
		Expect(page.evaluate(`document.querySelector("#matrix .name").textContent`)).To(Equal(visible(awkward)))
		Expect(page.evaluate(`document.querySelectorAll("img, #detail a").length + performance.getEntriesByType("resource").length`)).To(BeZero())
	})

	It("builds only a few elements for each of 1,500 results", func() {
		show(largeRun(300), "result-1499")
		Expect(page.evaluate(`document.querySelectorAll("#matrix a").length`)).To(BeEquivalentTo(1500))
		Expect(page.evaluate(`document.querySelectorAll("*").length`)).To(BeNumerically("<", 1500*5))
		Expect(page.evaluate(`document.querySelector("h2").textContent`)).To(ContainSubstring("length-299"))
	})

	It("says that nothing passed in an empty run", func() {
		show(runOf(), "result-0")
		Expect(page.evaluate(`document.querySelector("h1").textContent`)).To(Equal("FAIL nothing passed"))
	})
})
