package scenario

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/footprint"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// maxReplicas keeps a typo from simulating a million pods.
const maxReplicas = 10_000

// podCounts are the fields under spec that say how many pods a workload of each group makes.
var podCounts = map[string][]string{"apps": {"replicas"}, "batch": {"parallelism", "completions"}}

func checkReplicas(at yamlfile.Node, ref Ref, written Content) error {
	for _, field := range podCounts[ref.Group] {
		if count, _, _ := unstructured.NestedInt64(written, "spec", field); count > maxReplicas {
			return at.Errorf("%s asks for %d %s, over the limit of %d", ref, count, field, maxReplicas)
		}
	}
	return nil
}

// MemoryLimit is the most bytes that one scenario or upgrade may need.
func MemoryLimit() int64 { return footprint.Limit() }

// MemoryPercent is how much of that a run of the scenario is expected to need.
func (s *Scenario) MemoryPercent() int64 { return s.memoryPercent }

// Weigh adds manifests to an estimate. The error is at the one that goes over the limit.
func Weigh(estimate *footprint.Estimate, manifests []Manifest) error {
	for _, manifest := range manifests {
		if err := estimate.Add(manifest.Ref().id(), manifest.Object.Object); err != nil {
			return manifest.errorf("%v", err)
		}
	}
	return nil
}

func weigh(estimate *footprint.Estimate, at yamlfile.Node, ref Ref, written Content) error {
	if err := estimate.Add(ref.id(), written); err != nil {
		return at.Errorf("%v", err)
	}
	return nil
}

func (r Ref) id() object.ID {
	return object.ID{Group: r.Group, Kind: r.Kind, Namespace: r.identity().Namespace, Name: r.Name}
}
