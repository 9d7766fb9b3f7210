//go:build linux

package bench

import (
	"os/exec"
	"sort"
	"strings"
	"testing"
)

// BenchmarkMemoryLimit runs, of several shapes, the largest scenario that is not refused for its size.
func BenchmarkMemoryLimit(b *testing.B) {
	program := buildProgram(b)
	withData := func(data string) string { return strings.TrimSuffix(configMap, "}") + ", data: {" + data + "}}" }
	for _, each := range []struct {
		shape, manifest string
		// The search goes in hundredths of this.
		tooMany int
	}{
		{"empty ConfigMaps", configMap, 40_000},
		{"ConfigMaps of 5,000 keys", withData(numbered(5_000, "k%d: v, ")), 100},
		{"ConfigMaps of 1 MB", withData("text: " + strings.Repeat("x", 1_000_000)), 100},
		{"Deployments of 1,000 replicas", strings.Replace(workload, "replicas: 1", "replicas: 1000", 1), 100},
		{"CRDs of 2,000 fields", strings.Replace(crd, "properties: {", "properties: {"+numbered(2_000, "p%d: {type: string}, "), 1), 100},
	} {
		b.Run(each.shape, func(b *testing.B) {
			sized := func(hundredths int) process {
				count := each.tooMany * hundredths / 100
				return runningSteps(b, program, count, applying(count, each.manifest))
			}
			largest := sized(sort.Search(100, func(hundredths int) bool {
				return exec.CommandContext(b.Context(), program, "lint", sized(hundredths+1).folder).Run() != nil
			}))
			largest.run(b)
			share, verdict := largest.peak/(1<<20), "met" // Linux counts in KiB.
			if share > 1 {
				verdict = "MISSED"
			}
			b.ReportMetric(0, "ns/op")
			b.Logf("%s %s: %.2f of 1 GiB (%s)", largest.name, each.shape, share, verdict)
		})
	}
}
