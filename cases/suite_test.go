package cases_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/applysim/applysim/cases"
)

func TestCases(t *testing.T) {
	log.SetLogger(GinkgoLogr)
	RegisterFailHandler(Fail)
	RunSpecs(t, "cases")
}

var _ = cases.Describe("the catalogue in memory", cases.Suite{})

func TestCatalogueOnBothBackends(t *testing.T) {
	cases.Run(t, cases.Suite{Backend: cases.Both})
}

var _ = cases.Describe("the Indexed Job example", cases.Suite{Paths: []string{"../docs/examples/indexed-job.scenario.yaml"}})
