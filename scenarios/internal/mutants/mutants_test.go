package main

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/memory"
)

func TestMutants(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "mutants")
}

var _ = It("catches a sample of mutants", func(ctx SpecContext) {
	var out strings.Builder
	Expect(settings{seed: 1, count: 16, ledger: "../../round-trip/coverage.tsv"}.run(ctx, &out)).To(Succeed())
	Expect(out.String()).To(ContainSubstring("total  16 of 16 caught"))
})

var _ = It("counts a mutant that does no harm as a survivor", func(ctx SpecContext) {
	catalogue, err := scenarios.Catalogue()
	Expect(err).NotTo(HaveOccurred())
	clusters := memory.New()
	DeferCleanup(clusters.Close)
	t := newTrial(clusters, catalogue)
	labelling := func(name string) mutant {
		return mutant{apply: func(objects []*unstructured.Unstructured) (labelled []*unstructured.Unstructured) {
			for _, object := range objects {
				if object = object.DeepCopy(); object.GetName() == name {
					Expect(unstructured.SetNestedField(object.Object, "yes", "metadata", "labels", "tracked")).To(Succeed())
				}
				labelled = append(labelled, object)
			}
			return labelled
		}}
	}
	Expect(t.fateOf(ctx, labelling("firmware"))).To(Equal(survived))
	Expect(t.fateOf(ctx, labelling("in no scenario"))).To(Equal(unreached))
})
