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

func BenchmarkUpgradeGrowth(b *testing.B) {
	program := buildProgram(b)
	compareGrowth(b, "objects in an upgrade",
		upgrading(program, generatedPair(b, 1_000), "1000"), upgrading(program, generatedPair(b, 10_000), "10000"), 12, 12)
}
