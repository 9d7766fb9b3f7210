package cases_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/replay"
)

func TestReportsAndBaseline(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	baseline, report, junit := filepath.Join(folder, "known.json"), filepath.Join(folder, "run.json"), filepath.Join(folder, "run.xml")
	suite := cases.Suite{
		Subject:  flaw{applier: tampering(func(object *unstructured.Unstructured) { delete(object.Object, "binaryData") })}.subject(),
		Profiles: []scenarios.Profile{scenarios.RoundTrip},
		Select: func(c replay.Case) bool {
			return c.Strategy == "server-side" && (c.Scenario.Name == "secrets-and-binary-data" || c.Scenario.Name == "small-changes-are-applied" || c.Scenario.Tags[0] == "pruning")
		},
	}
	saving, gated := suite, suite
	saving.SaveBaseline = baseline
	gated.Baseline, gated.Reports = baseline, []string{"json=" + report, "junit=" + junit}
	t.Run("saving", func(t *testing.T) { cases.Run(t, saving) })
	t.Run("gated", func(t *testing.T) { cases.Run(t, gated) })

	run, err := reports.Read(report)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run.Results).To(HaveExactElements(HaveField("Standing", reports.Known), HaveField("Status", reports.Passed)))
	g.Expect(os.ReadFile(junit)).To(ContainSubstring("known failure"))
}
