package scenario

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

const (
	// These keep a typo from simulating a million pods.
	maxReplicas     = 10_000
	maxPodsPerApply = 50_000
)

// podCounts are the fields under spec that say how many pods a workload of each group makes.
var podCounts = map[string][]string{"apps": {"replicas"}, "batch": {"parallelism", "completions"}}

func podsAskedFor(ref Ref, object Content) (pods int64, err error) {
	for _, field := range podCounts[ref.Group] {
		count, _, _ := unstructured.NestedInt64(object, "spec", field)
		if count > maxReplicas {
			return 0, fmt.Errorf("%s asks for %d %s, over the limit of %d", ref, count, field, maxReplicas)
		}
		pods = max(pods, count)
	}
	return pods, nil
}

func (c *completion) checkReplicas(at yamlfile.Node, ref Ref, object Content) (pods int64) {
	pods, err := podsAskedFor(ref, object)
	if err != nil {
		c.refuse(at, "%v", err)
	}
	return pods
}
