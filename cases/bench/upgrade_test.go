//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/applysim/applysim/sim/envtest"
)

// pairVariable names a folder whose old.yaml and new.yaml stand in for the generated pair.
const pairVariable = "APPLYSIM_BENCH_UPGRADE"

// chartsVariable names a folder whose old/ and new/ stand in for the generated charts.
const chartsVariable = "APPLYSIM_BENCH_CHARTS"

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

func upgrading(program, pair, name string) process {
	return process{side: side{name: name}, program: program, folder: pair, args: []string{"upgrade", "old.yaml", "new.yaml"}}
}

func BenchmarkUpgrade(b *testing.B) {
	envtest.Require(b)
	command := upgrading(buildProgram(b), generatedPair(b, 20), "")
	if pair := os.Getenv(pairVariable); pair != "" {
		// A real pair may well be one whose upgrade fails.
		command.folder, command.worstStatus = pair, 1
	}
	compareBackends(b, "an upgrade, whole process", command, 3, 8)
}

// generatedCharts wraps each file of the generated pair in a chart.
func generatedCharts(b *testing.B) (folder string) {
	folder = generatedPair(b, 20)
	for _, name := range []string{"old", "new"} {
		must(b, os.MkdirAll(filepath.Join(folder, name, "templates"), 0o700))
		must(b, os.Rename(filepath.Join(folder, name+".yaml"), filepath.Join(folder, name, "templates", "all.yaml")))
		must(b, os.WriteFile(filepath.Join(folder, name, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	}
	return folder
}

// BenchmarkUpgradeChart compares the check with what it saves: starting a real server, and having Helm install and upgrade there.
func BenchmarkUpgradeChart(b *testing.B) {
	envtest.Require(b, "kube-apiserver", "etcd", "helm")
	helm, err := envtest.Binary("helm")
	must(b, err)
	ours := process{side: side{name: "memory"}, program: buildProgram(b), folder: generatedCharts(b)}
	if charts := os.Getenv(chartsVariable); charts != "" {
		ours.folder, ours.worstStatus = charts, 1
	}
	theirs := ours
	ours.args = []string{"upgrade", "old", "new", "--release", "app", "-n", "team-0", "--helm", helm}
	theirs.name, theirs.args = "envtest", []string{"serve", "--backend", "envtest", "--", "sh", "-c",
		`"$0" install app ./old -n team-0 --create-namespace || exit 2; "$0" upgrade app ./new -n team-0`, helm}
	for range 3 {
		for _, each := range []*process{&ours, &ours, &ours, &theirs} {
			each.run(b)
		}
	}
	compare(b, "a chart's upgrade, whole process", &ours.side, &theirs.side, 5)
}

func BenchmarkUpgradeGrowth(b *testing.B) {
	program := buildProgram(b)
	compareGrowth(b, "objects in an upgrade",
		upgrading(program, generatedPair(b, 1_000), "1000"), upgrading(program, generatedPair(b, 10_000), "10000"), 12, 12)
}
