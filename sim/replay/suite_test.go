package replay_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func TestReplay(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "replay")
}

// caseOf makes a server-side scenario of the given steps, the first of which is on line 5.
func caseOf(steps ...string) replay.Case {
	GinkgoHelper()
	text := "version: 1\nname: story\nstrategies: [server-side]\nsteps:\n- " + strings.Join(steps, "\n- ") + "\n"
	parsed, err := scenario.Parse("testdata/story.scenario.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return replay.Cases(parsed)[0]
}

func optionsFor(who subject.Subject) replay.Options {
	server := memory.New()
	DeferCleanup(server.Close)
	return replay.Options{Subject: who, Backends: []backend.Backend{server}}
}

func play(ctx context.Context, who subject.Subject, steps ...string) reports.Result {
	GinkgoHelper()
	return replay.Run(ctx, caseOf(steps...), optionsFor(who))[0]
}

// complaints has a line for each mismatch: line, check, object and path, then expected and actual.
func complaints(result reports.Result) []string {
	GinkgoHelper()
	Expect(result.Reason).To(BeEmpty())
	lines := mismatchLines(result)
	if len(lines) > 0 {
		Expect(result.Status).To(Equal(reports.Failed))
	} else {
		Expect(result.Status).To(Equal(reports.Passed))
	}
	return lines
}

func mismatchLines(result reports.Result) (lines []string) {
	for _, step := range result.Steps {
		for _, m := range step.Mismatches {
			lines = append(lines, fmt.Sprintf("%d %s %s%s: %s | %s", m.Line, m.Check, m.Object, m.Path, m.Expected, m.Actual))
		}
	}
	return lines
}

func withApplier(apply subject.ApplierFunc) subject.Subject {
	who := subject.Builtin()
	who.Applier = apply
	return who
}

func withWaiter(wait subject.WaiterFunc) subject.Subject {
	who := subject.Builtin()
	who.Waiter = wait
	return who
}

const (
	applyShop  = "apply: {files: [shop.yaml]}"
	applyTheme = "apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: blue}}]}"
	created    = "\n  expect: {outcomes: {ConfigMap/theme: created}}"
)

func Example() {
	loaded, err := scenario.Load("../../scenarios/conflicts/autoscaler-holds-replicas.scenario.yaml")
	if err != nil {
		panic(err)
	}
	server := memory.New()
	defer server.Close()

	options := replay.Options{Subject: subject.Builtin(), Backends: []backend.Backend{server}}
	for _, result := range replay.RunAll(context.Background(), replay.Cases(loaded...), 1, options, replay.Progress{}) {
		fmt.Println(result.Scenario, result.Status, result.Steps[2].Errors[0].Conflicts)
	}
	// Output: autoscaler-holds-replicas passed [{.spec.replicas autoscaler}]
}
