package memory_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

func benchmarkCluster(b *testing.B, use func(backend.Cluster)) {
	b.ReportAllocs()
	clusters := memory.New()
	for b.Loop() {
		cluster, err := clusters.Start(b.Context(), backend.Options{})
		if err != nil {
			b.Fatal(err)
		}
		use(cluster)
		if err := cluster.Close(); err != nil {
			b.Fatal(err)
		}
	}
}

func apply(b *testing.B, client kubernetes.Interface, replicas int32) {
	deployment := web("v1")
	deployment.Spec.WithReplicas(replicas)
	if _, err := client.AppsV1().Deployments("default").Apply(b.Context(), deployment, metav1.ApplyOptions{FieldManager: "bench"}); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkFreshCluster(b *testing.B) { benchmarkCluster(b, func(backend.Cluster) {}) }

func BenchmarkFreshClusterAndFirstApply(b *testing.B) {
	benchmarkCluster(b, func(cluster backend.Cluster) { apply(b, kubernetes.NewForConfigOrDie(cluster.Config()), 1) })
}

func BenchmarkFurtherApply(b *testing.B) {
	b.ReportAllocs()
	clusters := memory.New()
	defer clusters.Close()
	cluster, err := clusters.Start(b.Context(), backend.Options{})
	if err != nil {
		b.Fatal(err)
	}
	client := kubernetes.NewForConfigOrDie(cluster.Config())
	for replicas := int32(0); b.Loop(); replicas++ {
		apply(b, client, replicas)
	}
}
