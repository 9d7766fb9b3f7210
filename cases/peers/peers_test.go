package peers_test

import (
	"os"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/applysim/applysim/cases/peers"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func TestPeers(t *testing.T) {
	log.SetLogger(GinkgoLogr)
	RegisterFailHandler(Fail)
	RunSpecs(t, "peers")
}

var _ = DescribeTable("a peer is judged",
	func(ctx SpecContext, peer func() subject.Subject, name string, status reports.Status, checks ...string) {
		catalogue, err := scenarios.Catalogue()
		Expect(err).NotTo(HaveOccurred())
		at := slices.IndexFunc(catalogue, func(each *scenario.Scenario) bool { return each.Name == name })
		Expect(at).NotTo(Equal(-1))
		server := memory.New()
		DeferCleanup(server.Close)

		result := replay.Run(ctx, replay.Case{Scenario: catalogue[at], Strategy: scenario.ServerSide},
			replay.Options{Subject: peer(), Backends: []backend.Backend{server}})[0]
		Expect(result.Status).To(Equal(status), reports.Explain(result))
		for _, check := range checks {
			Expect(result.Steps).To(ContainElement(HaveField("Mismatches", ContainElement(HaveField("Check", check)))))
		}
	},
	Entry("Flux, pruning", peers.Flux, "nothing-is-pruned-unasked", reports.Passed),
	Entry("Flux, with a new kind", peers.Flux, "definition-and-object-in-one-apply", reports.Passed),
	Entry("Flux, in a dry run", peers.Flux, "dry-run-meets-validation", reports.Passed),
	Entry("Flux, waiting", peers.Flux, "stale-status-is-not-trusted", reports.Passed),
	Entry("Flux, which always forces", peers.Flux, "autoscaler-holds-replicas", reports.Unsupported),
	Entry("Flux, recreating", peers.Flux, "invalid-selector-change-deletes-nothing", reports.Failed, "invalid-deletes-nothing"),
	Entry("Flux, which gets no pass for a deletion that it did not wait for", peers.Flux, "terminating-object-is-awaited", reports.Failed, "success-means-stored"),
	Entry("cli-utils, pruning", peers.CLIUtils, "nothing-is-pruned-unasked", reports.Passed),
	Entry("cli-utils, with a new kind", peers.CLIUtils, "definition-and-object-in-one-apply", reports.Passed),
	Entry("cli-utils, on a conflict", peers.CLIUtils, "autoscaler-holds-replicas", reports.Passed),
	Entry("cli-utils, which cannot recreate", peers.CLIUtils, "selector-change-is-recreated", reports.Unsupported),
	Entry("kstatus, on a failure", peers.Kstatus, "progress-deadline-ends-the-wait", reports.Passed),
	Entry("kstatus, on a deletion", peers.Kstatus, "deletion-is-awaited", reports.Passed),
	Entry("kstatus, on a running Job", peers.Kstatus, "running-job-is-not-done", reports.Failed, "no-early-ready"),
	Entry("kstatus, which cannot apply", peers.Kstatus, "create-change-repeat", reports.Unsupported),
)

func readModule(path string) *modfile.File {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	module, err := modfile.Parse(path, data, nil)
	Expect(err).NotTo(HaveOccurred())
	return module
}

var _ = It("builds with the main module's version of each dependency that both have", func() {
	own, versions := readModule("go.mod"), map[string]string{}
	for _, required := range own.Require {
		versions[required.Mod.Path] = required.Mod.Version
	}
	for _, replaced := range own.Replace {
		versions[replaced.Old.Path] = replaced.New.Version
	}
	for _, required := range readModule("../../go.mod").Require {
		if version, shared := versions[required.Mod.Path]; shared {
			Expect(version).To(Equal(required.Mod.Version), "hold %s to that version with a replace in cases/peers/go.mod", required.Mod.Path)
		}
	}
})
