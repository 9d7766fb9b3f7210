package merge

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func BenchmarkFirstBuiltinSchema(b *testing.B) {
	for b.Loop() {
		clear(described.nodes)
		BuiltinSchema(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	}
}
