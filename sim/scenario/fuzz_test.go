package scenario_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/applysim/applysim/sim/scenario"
)

// FuzzLoad reads from a file system of its own, so that no input can name a real file.
func FuzzLoad(f *testing.F) {
	scenarioYAML, err := os.ReadFile(everyKey)
	manifests, manifestsErr := os.ReadFile("testdata/version1/web.yaml")
	if err := errors.Join(err, manifestsErr); err != nil {
		f.Fatal(err)
	}
	f.Add(scenarioYAML, manifests)
	for _, seed := range []string{
		"", "\xff\xfe{\x00}\x00", "a: &a [*a]", "a: {{ b }}", "\ta", "? !!binary x", "<<: [{a: 1}, {a: .5}]", `{"a": "\ud83d"} [1]`,
		"kind: List\nitems: [" + configMap + "]", applying("a", "web.yaml"),
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {versions: [1]}}",
	} {
		f.Add([]byte(seed), manifests)
		f.Add([]byte(applying("a", "web.yaml")), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, scenarioYAML, manifests []byte) {
		loaded, err := scenario.LoadFS(fstest.MapFS{"a.scenario.yaml": {Data: scenarioYAML}, "web.yaml": {Data: manifests}}, "in")
		if err != nil {
			if refusal, ok := errors.AsType[*scenario.Error](err); !ok || refusal.File == "" || refusal.Cause == "" || strings.ContainsRune(err.Error(), '\x1b') {
				t.Fatalf("a refusal must be a file and a cause, in plain text: %q", err)
			}
			return
		}
		for _, step := range loaded[0].Steps {
			if step.Verb() == "" || step.Line() < 1 {
				t.Fatalf("a step has verb %q and line %d", step.Verb(), step.Line())
			}
		}
		for _, object := range loaded[0].Written() {
			object.DeepCopy() // It panics on what is not JSON.
		}
	})
}
