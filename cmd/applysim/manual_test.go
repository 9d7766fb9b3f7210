package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/scenario"
)

func manualPage(name string) string {
	GinkgoHelper()
	return strings.ReplaceAll(readText(filepath.Join("..", "..", "docs", name)), "\r\n", "\n")
}

var (
	fencedExample = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	exampleFile   = regexp.MustCompile(`^# (add to |now in )?(\S+\.(?:yaml|sh))\n`)
	wallTime      = regexp.MustCompile(` +[0-9.]+m?s\b`)
)

// followPage does in an empty folder what a page says, and returns how many commands that took.
func followPage(page string) (commands int) {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	var last finished
	for _, block := range fencedExample.FindAllStringSubmatch(page, -1) {
		if block[1] != "console" {
			followFile(folder, block[2])
			continue
		}
		for _, exchange := range strings.Split("\n"+block[2], "\n$ ")[1:] {
			line, shown, _ := strings.Cut(strings.TrimSuffix(exchange, "\n"), "\n")
			if line == "echo $?" {
				Expect(strconv.Itoa(last.Status)).To(Equal(shown))
				continue
			}
			Expect(line).To(HavePrefix("applysim "))
			last, commands = applysimIn(folder, strings.Fields(line)[1:]...), commands+1
			// A line of three dots stands for any lines.
			pattern := strings.ReplaceAll(regexp.QuoteMeta(wallTime.ReplaceAllString(shown, " 1s")+"\n"), `\.\.\.`+"\n", `(.*\n)*`)
			Expect(wallTime.ReplaceAllString(last.Stdout+last.Stderr, " 1s")).To(MatchRegexp("^"+pattern+"$"), line)
		}
	}
	return commands
}

func followFile(folder, example string) {
	GinkgoHelper()
	title := exampleFile.FindStringSubmatch(example)
	Expect(title).NotTo(BeNil(), "this example names no file, so nothing runs it:\n%s", example)
	path, body := filepath.Join(folder, title[2]), strings.TrimPrefix(example, title[0])
	switch title[1] {
	case "now in ":
		Expect(readText(path)).To(ContainSubstring(body))
	case "add to ":
		Expect(os.WriteFile(path, []byte(readText(path)+body), 0o644)).To(Succeed())
	default:
		Expect(os.WriteFile(path, []byte(example), 0o644)).To(Succeed())
	}
}

// vocabulary is a JSON Schema, as far as it has keys and enum values.
type vocabulary struct {
	Properties map[string]vocabulary
	Items      *vocabulary
	AnyOf      []vocabulary
	Enum       []any
	Others     json.RawMessage `json:"additionalProperties"`
}

// each visits every key and enum value, with the keys that lead to it.
func (v vocabulary) each(path []string, visit func(path []string, word string, isKey bool)) {
	for _, word := range v.Enum {
		if text, ok := word.(string); ok && text != "0" {
			visit(path, text, false)
		}
	}
	for key, property := range v.Properties {
		visit(path, key, true)
		property.each(append(path[:len(path):len(path)], key), visit)
	}
	var values vocabulary
	_ = json.Unmarshal(v.Others, &values) // It may be false, or missing.
	inner := append(v.AnyOf[:len(v.AnyOf):len(v.AnyOf)], values)
	if v.Items != nil {
		inner = append(inner, *v.Items)
	}
	for _, part := range inner {
		if len(part.Properties)+len(part.Enum)+len(part.AnyOf)+len(part.Others) > 0 || part.Items != nil {
			part.each(path, visit)
		}
	}
}

var _ = Describe("the pages for authors", func() {
	DescribeTable("do what they show",
		func(page string, commands int, programs ...string) {
			for _, program := range programs {
				envtest.Require(GinkgoT(), program)
			}
			Expect(followPage(manualPage(page))).To(Equal(commands))
		},
		Entry(nil, "tutorial.md", 10, "kubectl"),
		Entry(nil, "scenarios.md", 1),
	)

	It("have a table entry for every key, in the section of its verb, and for every enum value", func() {
		rows := map[string]string{}
		for _, section := range strings.Split(fencedExample.ReplaceAllString(manualPage("scenarios.md"), ""), "\n## ") {
			title, _, _ := strings.Cut(section, "\n")
			rows[title] = strings.Join(regexp.MustCompile(`(?m)^\|.*`).FindAllString(section, -1), "\n")
		}
		var root vocabulary
		Expect(json.Unmarshal(scenario.JSONSchema(), &root)).To(Succeed())
		var missing []string
		checked := 0
		root.each(nil, func(path []string, word string, isKey bool) {
			section := "The file"
			switch where := strings.Join(path, "."); {
			case !isKey && strings.Contains(rows[section], "`"+word+"`") && (where == "needs" || strings.HasSuffix(where, ".strategy")):
			case where == "needs":
				section = "Features"
			case where == "waive":
				section = "Invariants"
			case strings.HasSuffix(where, ".class"):
				section = "Error classes"
			case strings.HasPrefix(where, "steps.fault.before"):
				section = "edit"
			case len(path) > 1:
				section = path[1]
			}
			if checked++; !strings.Contains(rows[section], "`"+word+"`") {
				missing = append(missing, word+" under "+section)
			}
		})
		Expect(missing).To(BeEmpty())
		Expect(checked).To(BeNumerically(">", 150))
	})
})
