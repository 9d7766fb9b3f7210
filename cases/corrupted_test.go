package cases_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A fact is a place in testdata/corrupted/shop.yaml, which exists and is the subject's once that is applied.
// Its steps are fields, map keys, and items such as name=server or =member.
type fact struct {
	object string
	steps  []string
}

var facts = func() (all []fact) {
	const server = "spec template spec containers name=server "
	for _, line := range []string{
		"Deployment/shop metadata labels app.kubernetes.io/name",
		"Deployment/shop metadata annotations example.com/change-cause",
		"Deployment/shop metadata finalizers =example.com/hold",
		"Deployment/shop spec selector matchLabels component",
		"Deployment/shop " + server + "env name=CACHE_LEVEL value",
		"Deployment/shop " + server + "resources limits memory",
		"ConfigMap/settings data colour",
		"ConfigMap/settings data server.properties",
		"Route/front spec hosts store.example.internal weight",
		"Route/front spec backends name=primary timeout",
		"Route/front spec extras retries attempts",
		"Route/front spec extras headers field=trace",
	} {
		words := strings.Fields(line)
		for end := 3; end <= len(words); end++ {
			all = append(all, fact{words[0], words[1:end]})
		}
	}
	return all
}()

func (f fact) path() (text string) {
	for _, step := range f.steps {
		if key, value, isItem := strings.Cut(step, "="); isItem {
			text += fmt.Sprintf("[%s=%q]", key, value)
		} else {
			text += "." + step
		}
	}
	return text
}

// presence is CEL that holds if the place is there.
func (f fact) presence() string {
	text := "object"
	for _, step := range f.steps {
		if strings.Contains(step, "=") {
			text += "[?0]"
		} else {
			text += fmt.Sprintf("[?%q]", step)
		}
	}
	return text + ".hasValue()"
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var longWord = regexp.MustCompile(`[A-Za-z]{5,}`)

// misspelt is a name as a careless author might write it.
func misspelt(random *rand.Rand, name string) string {
	at := 1 + random.IntN(len(name)-1)
	spellings := []string{
		"*", name + "*", name[:at] + "*", "*" + name[at:], name + " ", " " + name, "'" + name + "'", name + ",", name + "?",
		strings.ToUpper(name), strings.ToLower(name), name + "|other",
		strings.ReplaceAll(name, ".", `\.`), strings.ReplaceAll(name, "/", "~1"), strings.ReplaceAll(name, "/", `\/`),
		strings.ReplaceAll(name, "/", "."), strings.NewReplacer(".", "_", "-", "_", "_", "-").Replace(name),
	}
	if word := longWord.FindStringIndex(name); word != nil {
		at = word[0] + 1 + random.IntN(word[1]-word[0]-2)
		spellings = append(spellings, name[:at]+name[at+1:], name[:at]+name[at:at+1]+name[at:], name[:at]+name[at+1:at+2]+name[at:at+1]+name[at+2:])
	}
	return pick(random, spellings...)
}

// slipped has one of its names misspelt.
func (f fact) slipped(random *rand.Rand) fact {
	f.steps = slices.Clone(f.steps)
	at := max(random.IntN(len(f.steps)), random.IntN(len(f.steps)))
	start := strings.Index(f.steps[at], "=") + 1
	f.steps[at] = f.steps[at][:start] + misspelt(random, f.steps[at][start:])
	return f
}

var itemByKey = regexp.MustCompile(`\[(\w*)=("[^"]*")\]`)

// foreignPath is the path in the syntax of another tool, or run together with a second.
func (f fact) foreignPath(random *rand.Rand) string {
	path, last := f.path(), f.steps[len(f.steps)-1]
	parent := fact{steps: f.steps[:len(f.steps)-1]}.path()
	return pick(random,
		"{"+path+"}", "$"+path, path[1:], "/"+strings.Join(f.steps, "/"), "."+strings.Join(f.steps, "/"), "object"+path,
		parent+"['"+last+"']", parent+"["+last+"]", parent+`."`+last+`"`, parent+".."+last, parent+`["*"]`, parent+".**", parent+"/"+last,
		path+" "+path, path+", "+path, path+"=x", path+" == x", path+".", "!"+path,
		itemByKey.ReplaceAllString(path, pick(random, `[?(@.$1==$2)]`, `[@.$1=$2]`, `[$1==$2]`, `[$1!=$2]`, `[*]`, `[]`, `.*`, `.0`, `[$2]`, `[$1:$2]`, ``)),
	)
}

// falsehood is an expectation that is false as its author means it.
func (f fact) falsehood(random *rand.Rand) (object, check string) {
	path := strconv.Quote(pick(random, f.path(), f.slipped(random).path(), f.slipped(random).path(), f.foreignPath(random), f.foreignPath(random)))
	kind, name, _ := strings.Cut(f.object, "/")
	switch random.IntN(10) {
	case 0:
		return pick(random, kind+"/"+misspelt(random, name), kind+"/*/"+name, kind+"/"+name+"/default"), "exists: false"
	case 1:
		return f.object, "cel: [" + strconv.Quote("!"+f.slipped(random).presence()) + "]"
	case 2:
		not := pick(random, "! ", "!", "&a ! ", "!not ")
		return f.object, pick(random, "cel:\n            - "+not+f.presence(), "exists: "+not+"true",
			"owners: {"+strconv.Quote(f.path())+": "+not+"[subject]}", "match: "+not+"{kind: "+kind+"}", "match: {kind: "+not+kind+"}")
	case 3, 4, 5:
		return f.object, "owners: {" + path + ": " + pick(random, "[]", "[]", `[""]`, "", "['*']") + "}"
	}
	return f.object, "absent: [" + path + "]"
}

var _ = Describe("an expectation", func() {
	var options replay.Options
	BeforeEach(func() {
		options = replay.Options{Subject: subject.Builtin(), Backends: []backend.Backend{memory.New()}}
		DeferCleanup(options.Backends[0].Close)
	})
	scenarioYAML := func(object string, checks ...string) string {
		return fmt.Sprintf("version: 1\nname: a\nstrategies: [server-side]\nsteps:\n  - apply: {files: [shop.yaml]}\n"+
			"    expect:\n      objects:\n        %q:\n          %s\n", object, strings.Join(checks, "\n          "))
	}
	ending := func(ctx context.Context, text string) string {
		loaded, err := scenario.Parse("testdata/corrupted/a.scenario.yaml", []byte(text))
		if err != nil {
			return "refused: " + err.Error()
		}
		return string(replay.Run(ctx, replay.Cases(loaded)[0], options)[0].Status)
	}

	It("passes while it is true", func(ctx SpecContext) {
		for _, f := range facts {
			owners := "[subject]"
			if f.path() == ".metadata.annotations" {
				owners = "[subject, kube-controller-manager]"
			}
			text := scenarioYAML(f.object, fmt.Sprintf("owners: {%q: %s}", f.path(), owners), fmt.Sprintf("cel: [%q]", f.presence()))
			Expect(ending(ctx, text)).To(BeEquivalentTo(reports.Passed), text)
		}
	})

	It("is refused, or fails, however it is corrupted", func(ctx SpecContext) {
		random, tried := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
		var passed []string
		for len(tried) < 1000 {
			object, check := pick(random, facts...).falsehood(random)
			if text := scenarioYAML(object, check); !tried[text] {
				if tried[text] = true; ending(ctx, text) == string(reports.Passed) {
					passed = append(passed, object+": "+check)
				}
			}
		}
		Expect(passed).To(BeEmpty())
	})
})
