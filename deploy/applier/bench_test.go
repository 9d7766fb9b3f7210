package applier_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
)

// BenchmarkRelease creates objects, applies them again, and prunes them. Its
// time per object should not grow with their number.
func BenchmarkRelease(b *testing.B) {
	for _, count := range []int{100, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			cluster, stop := startCluster()
			defer func() { _ = stop() }()
			deployer := must(applier.NewForConfig(cluster, applier.Config{FieldManager: manager}))
			objects := make([]client.Object, count)
			for i := range objects {
				objects[i] = settings(fmt.Sprint("c", i), "fast")
			}
			must(deployer.Apply(b.Context(), objects[:1], pruning(options{DryRun: true})))
			for b.Loop() {
				for _, release := range [][]client.Object{objects, objects, nil} {
					must(deployer.Apply(b.Context(), release, pruning(serverSide)))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/object")
		})
	}
}
