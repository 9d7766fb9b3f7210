//go:build unix

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/applysim/applysim/sim/envtest"
)

// pairVariable names a folder whose old.yaml and new.yaml stand in for the generated pair.
const pairVariable = "APPLYSIM_BENCH_UPGRADE"

// upgradeApp is five objects. Its arguments are the app's number, its namespace's, and the release.
const upgradeApp = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app-%[1]d, namespace: team-%[2]d}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app-%[1]d, namespace: team-%[2]d}, data: {release: "%[3]d"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: app-%[1]d, namespace: team-%[2]d}, stringData: {token: token-%[1]d-%[3]d}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d, namespace: team-%[2]d}, spec: {ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%[1]d, namespace: team-%[2]d}
spec:
  selector: {matchLabels: {app: app-%[1]d}}
  template: {metadata: {labels: {app: app-%[1]d}}, spec: {containers: [{name: app, image: "app:%[3]d"}]}}
`

func generatedPair(b *testing.B, objects int) (folder string) {
	folder = b.TempDir()
	for release, name := range []string{"old.yaml", "new.yaml"} {
		var text strings.Builder
		for app := range objects / 5 {
			fmt.Fprintf(&text, upgradeApp, app, app/20, release)
		}
		must(b, os.WriteFile(filepath.Join(folder, name), []byte(text.String()), 0o600))
	}
	return folder
}

func buildForUpgrade(b *testing.B) (program string) {
	program = filepath.Join(b.TempDir(), "applysim")
	build := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "github.com/applysim/applysim/cmd/applysim")
	build.Stderr = os.Stderr
	must(b, build.Run())
	return program
}

// timeUpgrade runs a whole process, and returns its peak memory in the system's own unit.
func timeUpgrade(b *testing.B, s *side, program, pair, backend string, worstStatus int) (peak float64) {
	command := exec.CommandContext(b.Context(), program, "upgrade", "old.yaml", "new.yaml", "--backend", backend)
	command.Dir, command.Stderr = pair, os.Stderr
	s.time(b, func() error {
		if err := command.Run(); command.ProcessState == nil || !command.ProcessState.Exited() || command.ProcessState.ExitCode() > worstStatus {
			return err
		}
		return nil
	})
	return float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}

func BenchmarkUpgrade(b *testing.B) {
	envtest.Require(b)
	// A real pair may well be one whose upgrade fails.
	pair, worstStatus := os.Getenv(pairVariable), 1
	if pair == "" {
		pair, worstStatus = generatedPair(b, 20), 0
	}
	program, memory, oracle := buildForUpgrade(b), &side{name: "memory"}, &side{name: "envtest"}
	for range 3 {
		for _, s := range []*side{memory, memory, memory, oracle} {
			timeUpgrade(b, s, program, pair, s.name, worstStatus)
		}
	}
	compare(b, "an upgrade, whole process", memory, oracle, 8)
}

func BenchmarkUpgradeGrowth(b *testing.B) {
	const aim = 12
	program, small, large := buildForUpgrade(b), &side{name: "1,000"}, &side{name: "10,000"}
	smallPair := generatedPair(b, 1_000)
	smallPeak := timeUpgrade(b, small, program, smallPair, "memory", 0)
	largePeak := timeUpgrade(b, large, program, generatedPair(b, 10_000), "memory", 0)
	for range 2 {
		timeUpgrade(b, small, program, smallPair, "memory", 0)
	}
	slower, larger, verdict := float64(large.median())/float64(small.median()), largePeak/smallPeak, "met"
	if max(slower, larger) > aim {
		verdict = "MISSED"
	}
	b.ReportMetric(0, "ns/op")
	b.Logf("objects in an upgrade: %s, %s: %.1f times the time and %.1f times the memory (aim %d: %s)", small, large, slower, larger, aim, verdict)
}
