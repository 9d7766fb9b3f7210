package scenario_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/scenario"
)

func TestScenario(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenario")
}

const (
	everyKey  = "testdata/version1/every-key.scenario.yaml"
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}"
	applyWeb  = "apply: {files: [testdata/version1/web.yaml]}"
	// sound is a step that makes any scenario prove something.
	sound = "{" + applyWeb + ", expect: {outcomes: {Deployment/web: created}}}"
)

// withStep has the given step on line 4, and a sound one after it.
func withStep(step string) string {
	return "version: 1\nname: a\nsteps:\n- " + step + "\n- " + sound + "\n"
}

func parse(text string) (*scenario.Scenario, error) { return scenario.Parse("s.yaml", []byte(text)) }

func refusal(text string) string {
	GinkgoHelper()
	_, err := parse(text)
	Expect(err).To(HaveOccurred())
	return err.Error()
}

// inFolder makes a new working folder with the given files in it.
func inFolder(files map[string]string) {
	GinkgoHelper()
	GinkgoTB().Chdir(GinkgoT().TempDir())
	for name, text := range files {
		Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		Expect(os.WriteFile(name, []byte(text), 0o644)).To(Succeed())
	}
}
