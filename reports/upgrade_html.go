package reports

import (
	"html/template"
	"io"
	"math"
	"slices"
)

type upgradePage struct {
	Upgrade
	Verdict, Reason, Compared, Setting, AllowFlag, Policy string
	Totals                                                []upgradeTotal
	Sections                                              []upgradeSection
	Diffs                                                 []shownDiff
	SideBySide                                            [][]string
	Style                                                 template.CSS
}

type upgradeTotal struct {
	Outcome string
	Count   int
}

func writeUpgradeHTML(w io.Writer, u Upgrade) error {
	style := pageText("report.css") + pageText("upgrade.css")
	p := upgradePage{
		Upgrade: u, Setting: u.setting(), Compared: visible(u.compared()), AllowFlag: u.allowFlag(),
		SideBySide: u.sideBySide(), Sections: u.sections(), Diffs: u.shownDiffs(math.MaxInt), Style: template.CSS(style),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + sourceHash(style),
	}
	slices.Reverse(p.Sections)
	p.Verdict, p.Reason = u.verdict()
	for _, outcome := range upgradeOutcomes {
		p.Totals = append(p.Totals, upgradeTotal{outcome, u.count(outcome)})
	}
	page, err := template.New("upgrade").Funcs(template.FuncMap{"visible": visible}).Parse(pageText("upgrade.html"))
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}
