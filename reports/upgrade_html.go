package reports

import (
	"html/template"
	"io"
)

type upgradePage struct {
	Upgrade
	Verdict, Reason, Setting, Policy string
	Totals                           []upgradeTotal
	Sections                         []upgradeSection
	Style                            template.CSS
}

type upgradeTotal struct {
	Outcome string
	Count   int
}

func writeUpgradeHTML(w io.Writer, u Upgrade) error {
	style := pageText("report.css") + pageText("upgrade.css")
	p := upgradePage{
		Upgrade: u, Setting: u.setting(), Sections: failuresFirst(u.sections()), Style: template.CSS(style),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + sourceHash(style),
	}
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
