package reports

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// htmlPage is what the template shows. The matrix is plain HTML, so that it can be
// read where scripts are blocked; a result's details are parsed only when opened.
type htmlPage struct {
	Run     Run
	Verdict string
	Reasons string
	Facts   []string
	Groups  []htmlGroup
	Columns []column
	Rows    []htmlRow
	Tags    []string
	Details []htmlDetail
	// Changes holds each distinct change once, since subjects and strategies mostly
	// do the same things. Steps refer to them by position.
	Changes []template.JS
	Policy  string
	Style   template.CSS
	Script  template.JS
}

// An htmlGroup heads the columns of one subject.
type htmlGroup struct {
	Subject, Version string
	Span             int
}

type htmlRow struct {
	Scenario, About, Level string
	Tags                   []string
	Cells                  []*htmlCell
}

type htmlCell struct {
	Position     int
	Status, Text string
	Standing     Standing
}

type htmlDetail struct {
	Result
	Command string     `json:"command,omitempty"`
	Steps   []htmlStep `json:"steps"`
}

type htmlStep struct {
	Step
	Changes []int `json:"changes,omitempty"`
}

func writeHTML(w io.Writer, run Run) error {
	l, verdict := layOut(run.Results), judgeAsMarked(run)
	p := htmlPage{Run: run, Verdict: verdict.label(), Reasons: strings.Join(verdict.reasons(), "; "), Facts: factsOf(run, l), Columns: l.Columns}
	p.addMatrix(l)
	if err := p.addDetails(); err != nil {
		return err
	}
	style, script := pageText("report.css"), pageText("dom.js")+pageText("chart.js")+pageText("detail.js")+pageText("matrix.js")
	p.Style, p.Script = template.CSS(style), template.JS(script)
	// Should escaping ever fail, the browser still runs and fetches nothing else.
	p.Policy = fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", sourceHash(style), sourceHash(script))
	total := func(s Summary) int { return s.Passed + s.Failed + s.Unsupported + s.Errored }
	page, err := template.New("report").Funcs(template.FuncMap{"visible": visible, "json": compactJSON, "total": total}).Parse(pageText("report.html"))
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// pageText has Unix line ends in any checkout, as a browser's hash of it will.
func pageText(name string) string {
	content, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		panic(err) // The names are constants.
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// compactJSON is safe inside a script element, since json.Marshal escapes "<", ">" and "&".
func compactJSON(value any) (string, error) {
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

func factsOf(run Run, l layout) []string {
	facts := []string{plural(len(l.Rows), "scenario"), plural(len(run.Results), "result")}
	if run.Kubernetes != "" {
		facts = append(facts, "Kubernetes "+run.Kubernetes)
	}
	if len(l.Columns) > 0 && !l.Columns[0].ShowBackend {
		facts = append(facts, "backend: "+l.Columns[0].Backend)
	}
	if run.Shard != nil {
		facts = append(facts, fmt.Sprintf("shard %d of %d", run.Shard.Index, run.Shard.Count))
	}
	return append(facts, formatSeconds(run.WallSeconds))
}

func (p *htmlPage) addMatrix(l layout) {
	for _, c := range l.Columns {
		if last := len(p.Groups) - 1; last >= 0 && p.Groups[last].Subject == c.Subject && p.Groups[last].Version == c.Version {
			p.Groups[last].Span++
		} else {
			p.Groups = append(p.Groups, htmlGroup{Subject: c.Subject, Version: c.Version, Span: 1})
		}
	}
	for _, row := range l.Rows {
		shown := htmlRow{Scenario: row.First.Scenario, About: strings.Join(strings.Fields(row.First.About), " "), Level: levelOf(row.First), Tags: row.First.Tags}
		for _, at := range row.Cells {
			shown.Cells = append(shown.Cells, cellOf(p.Run.Results, at))
		}
		p.Rows, p.Tags = append(p.Rows, shown), append(p.Tags, shown.Tags...)
	}
	slices.Sort(p.Tags)
	p.Tags = slices.Compact(p.Tags)
}

func cellOf(results []Result, at int) *htmlCell {
	if at == noResult {
		return nil
	}
	result := results[at]
	if !slices.Contains([]Status{Passed, Failed, Unsupported}, result.Status) {
		result.Status = Errored
	}
	cell := &htmlCell{Position: at, Status: string(result.Status), Text: string(result.Status), Standing: result.Standing}
	switch {
	case result.Standing == Known && result.Status == Failed:
		cell.Text = "known failure"
	case result.Standing == Fixed && result.Status == Passed:
		cell.Text = "fixed"
	}
	return cell
}

func (p *htmlPage) addDetails() error {
	positions := map[string]int{}
	for _, result := range p.Run.Results {
		detail := htmlDetail{Result: result, Command: shellCommand(result.Repeat), Steps: []htmlStep{}}
		for _, step := range result.Steps {
			shown := htmlStep{Step: step}
			for _, change := range step.Changes {
				encoded, err := compactJSON(change)
				if err != nil {
					return err
				}
				if _, seen := positions[encoded]; !seen {
					positions[encoded] = len(p.Changes)
					p.Changes = append(p.Changes, template.JS(encoded))
				}
				shown.Changes = append(shown.Changes, positions[encoded])
			}
			detail.Steps = append(detail.Steps, shown)
		}
		p.Details = append(p.Details, detail)
	}
	return nil
}
