package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
)

// leaves lists each value of a JSON document with its place, so that a document which has only grown holds all of the earlier list.
func leaves(text string) (found []string) {
	GinkgoHelper()
	var document any
	Expect(json.Unmarshal([]byte(text), &document)).To(Succeed())
	var walk func(place string, value any)
	walk = func(place string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				walk(place+"."+key, field)
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", place, i), item)
			}
		default:
			found = append(found, fmt.Sprintf("%s=%#v", place, value))
		}
	}
	walk("", document)
	return found
}

var _ = Describe("what worked with the last release", func() {
	var folder string
	BeforeEach(func() {
		folder = GinkgoT().TempDir()
		Expect(os.CopyFS(folder, os.DirFS(filepath.Join("testdata", "released")))).To(Succeed())
	})
	text := func(name string) string { return readText(filepath.Join(folder, name)) }
	run := func(line string) finished { return applysimIn(folder, strings.Fields(line)...) }

	It("has every command and flag", func() {
		for line := range strings.Lines(text("flags.txt")) {
			words := strings.Fields(line)
			command, _, err := rootCommand().Find(words[:1])
			Expect(err).NotTo(HaveOccurred())
			for _, word := range words[1:] {
				name, short, _ := strings.Cut(strings.TrimPrefix(word, "--"), ",-")
				Expect(command.Flag(name)).To(And(Not(BeNil()), HaveField("Shorthand", HavePrefix(short))), "%s %s", words[0], word)
			}
		}
	})

	DescribeTable("ends with the same status",
		func(status int, line string) {
			ended := run(line)
			Expect(ended.Status).To(Equal(status), ended.Stdout+ended.Stderr)
		},
		Entry(nil, 0, "run suite --name roll* --tag format --tag required --strategy server-side --backend memory --subject builtin --parallel 2 --step-timeout 2m -v"),
		Entry(nil, 0, "run suite/rollout.scenario.yaml --shard 1/1 --pause-on-failure --report junit=a --report markdown=b --report matrix=c --report html=d"),
		Entry(nil, 1, "run suite"),
		Entry(nil, 0, "run suite --save-baseline new.json"),
		Entry(nil, 1, "run suite --tag optional --baseline baseline.json"),
		Entry(nil, 0, "run suite --update --name wrong-error"),
		Entry(nil, 1, "run suite --update --name wrong-content"),
		Entry(nil, 2, "run suite --name nothing"),
		Entry(nil, 1, "report run.json -v"),
		Entry(nil, 0, "report run.json --save-baseline new.json"),
		Entry(nil, 2, "report upgrade.json"),
		Entry(nil, 0, "lint suite saved"),
		Entry(nil, 2, "lint suite/web.yaml"),
		Entry(nil, 0, "list suite --json --name rollout --tag format --strategy server-side"),
		Entry(nil, 0, "init web.scenario.yaml"),
		Entry(nil, 2, "init suite/wrong.scenario.yaml"),
		Entry(nil, 0, "completion bash"),
		Entry(nil, 0, "explore suite/web.yaml --seed 7 --count 2 --strategy server-side --save found --max-findings 1 --shrink 5"),
		Entry(nil, 1, "explore --systematic suite --name wrong-error"),
		Entry(nil, 0, "upgrade suite/web.yaml suite/web.yaml --strategy server-side --from-strategy client-side --field-manager tool --force-conflicts --helm-hooks -v"),
		Entry(nil, 1, "upgrade upgrade/old.yaml upgrade/new.yaml"),
		Entry(nil, 2, "upgrade upgrade/old.yaml missing.yaml"),
		Entry(nil, 2, "serve --backend both"),
	)

	It("reads every key and enum value of a scenario", func() {
		words := func(schema string) (found []string) {
			var root vocabulary
			Expect(json.Unmarshal([]byte(schema), &root)).To(Succeed())
			root.each(nil, func(path []string, word string, _ bool) { found = append(found, fmt.Sprint(path, word)) })
			return found
		}
		released := words(text("scenario.schema.json"))
		Expect(len(released)).To(BeNumerically(">", 150))
		Expect(words(string(scenario.JSONSchema()))).To(ContainElements(released))
	})

	It("reads a subject file", func() {
		if runtime.GOOS == "windows" {
			Skip("the subject is a shell script")
		}
		ended := run("run suite --subject ./tool.yaml --name wrong-* --baseline tool-baseline.json --report json=-")
		Expect(ended.Stderr).To(ContainSubstring("2 known shortcomings tolerated"))
		Expect(ended.Stdout).To(And(
			ContainSubstring(`"subjectVersion": "v1.2.3"`),
			MatchRegexp(`hello apply \S+ default \S+ tool-manager server-side \{end} \$\{HOME} \{\.spec\.replicas}`)))
	})

	It("tolerates what a baseline lists, and writes the baseline back whole", func() {
		Expect(run("run suite --baseline baseline.json")).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("2 known shortcomings tolerated"))))
		for _, name := range []string{"baseline.json", "tool-baseline.json"} {
			baseline, err := reports.ReadBaseline(filepath.Join(folder, name))
			Expect(err).NotTo(HaveOccurred())
			Expect(baseline.Write(filepath.Join(folder, "again.json"))).To(Succeed())
			Expect(leaves(text("again.json"))).To(ContainElements(leaves(text(name))))
		}
	})

	It("reads a run's report whole", func() {
		ended := run("report run.json --baseline baseline.json --report json=-")
		Expect(ended.Status).To(BeZero(), ended.Stderr)
		original, err := reports.Read(filepath.Join(folder, "run.json"))
		Expect(err).NotTo(HaveOccurred())
		var again strings.Builder
		Expect(reports.Write(&again, reports.JSON, original)).To(Succeed())
		Expect(leaves(again.String())).To(ContainElements(leaves(text("run.json"))))
	})

	It("reads an upgrade's report whole, and reports the same upgrade alike", func() {
		var original reports.Upgrade
		Expect(json.Unmarshal([]byte(text("upgrade.json")), &original)).To(Succeed())
		Expect(reports.Target{Format: reports.JSON, Path: filepath.Join(folder, "again.json")}.WriteUpgrade(original)).To(Succeed())
		Expect(leaves(text("again.json"))).To(ContainElements(leaves(text("upgrade.json"))))

		type documented struct {
			Version int
			Verdict string
			Changes []struct {
				Object, Outcome, Class string
				Fields                 []string
			}
		}
		var then, now documented
		Expect(json.Unmarshal([]byte(text("upgrade.json")), &then)).To(Succeed())
		ended := run("upgrade upgrade/old.yaml upgrade/new.yaml -n shop --strict --allow restart --report json=-")
		Expect(json.Unmarshal([]byte(ended.Stdout), &now)).To(Succeed())
		Expect(now).To(BeComparableTo(then))
	})

	It("replays a saved upgrade with its subject", func() {
		Expect(run("run saved --report json=-")).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring(`"subject": "plain"`))))
	})
})
