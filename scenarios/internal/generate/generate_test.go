package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"

	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
	"github.com/applysim/applysim/sim/scenario"
)

func TestGenerate(t *testing.T) {
	klog.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	RunSpecs(t, "generate")
}

const catalogue, advice = "../..", `run "go generate ./scenarios"`

// committedTrips reads the round trips back from the catalogue, since searching for them again takes minutes.
func committedTrips(kinds []apischema.Kind) (trips []trip) {
	all, err := scenarios.Catalogue()
	Expect(err).NotTo(HaveOccurred())
	for _, scn := range all {
		if !strings.HasPrefix(scn.Name, "fields-of-") {
			continue
		}
		places := map[scenario.Ref]int{}
		for _, step := range scn.Steps {
			stage := slices.IndexFunc(stages[:], func(each struct{ file, step string }) bool { return each.step == step.Name })
			if stage < 0 {
				continue
			}
			for _, manifest := range step.Apply.Manifests() {
				ref := manifest.Ref()
				if _, known := places[ref]; !known {
					kind := slices.IndexFunc(kinds, func(kind apischema.Kind) bool { return kind.GroupVersionKind == ref.GroupVersionKind })
					Expect(kind).NotTo(Equal(-1), "%s is no longer served: %s", ref, advice)
					places[ref], trips = len(trips), append(trips, trip{kind: kinds[kind]})
				}
				trips[places[ref]].manifests[stage] = manifest.Object.Object
			}
		}
	}
	return trips
}

var _ = It("covers or exempts every kind and field of this server, as coverage.tsv says", func(ctx SpecContext) {
	given, err := readHints("seeds.yaml")
	Expect(err).NotTo(HaveOccurred())
	committed, err := generatedIn(catalogue)
	Expect(err).NotTo(HaveOccurred())
	given.Topics = []topic{{CRD: "manifests/gadgets.yaml"}}
	d, err := deriveFields(ctx, catalogue, given)
	Expect(err).NotTo(HaveOccurred())
	d.trips["committed"] = committedTrips(d.kinds)
	// Which fields the server drops changes only with its release, which the file names.
	for line := range strings.Lines(string(committed[ledgerFile])) {
		if id, dropped := strings.CutSuffix(line, "\texempt\t"+droppedByServer+"\n"); dropped {
			d.refused[id] = answer{objections: []objection{{dropped: true}}}
		}
	}
	ledger, gaps := d.ledger(given.origin)
	Expect(gaps).NotTo(HaveOccurred(), advice)
	Expect(string(ledger)).To(Equal(string(committed[ledgerFile])), advice)
})

var _ = It("has the large sets as their templates give them", func() {
	made, err := largeSets(nil)
	Expect(err).NotTo(HaveOccurred())
	delete(made, "pruning/one-of-each-kind-is-pruned.scenario.yaml") // It comes from the search.
	committed, err := generatedIn(catalogue)
	Expect(err).NotTo(HaveOccurred())
	for name, content := range made {
		Expect(string(committed[name])).To(Equal(string(content)), "%s is stale: %s", name, advice)
	}
})

var _ = It("covers a kind that it has no seed for, and names each kind and field that it cannot cover", func(ctx SpecContext) {
	secret := seed{Manifest: tree.Object{"apiVersion": "v1", "kind": "Secret"}, Hold: []string{".type"}}
	given, err := readHints("seeds.yaml")
	Expect(err).NotTo(HaveOccurred())
	given.Topics = []topic{{Name: "few", Groups: []string{"policy"}, Seeds: []seed{secret}}}
	d, err := deriveFields(ctx, catalogue, given)
	Expect(err).NotTo(HaveOccurred())

	ledger, gaps := d.ledger(given.origin)
	Expect(string(ledger)).To(ContainSubstring("policy.v1.PodDisruptionBudgetSpec.minAvailable\tset,zeroed,changed,removed,omitted\n"))
	Expect(gaps).To(MatchError(And(ContainSubstring("core.v1.Secret.type needs"), ContainSubstring("Kind=Deployment is in no topic"))))
})
