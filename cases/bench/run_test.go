//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/applysim/applysim/sim/envtest"
)

// release is the start of a scenario. Its arguments are its number and its replicas.
const release = `version: 1
name: release-%d
strategies: [server-side]
steps:
  - apply:
      objects: &web
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            replicas: %d
            selector: {matchLabels: {app: web}}
            template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}
`

const conflict = release + `
  - edit: {object: Deployment/web, manager: autoscaler, subresource: scale, patch: {spec: {replicas: 3}}}
  - apply: {objects: *web}
    expect: {error: {class: conflict}}
`

const rollout = release + `
  - pods: {of: Deployment/web, readyAfter: 1m}
  - apply: {objects: *web, overlay: {Deployment/web: {spec: {template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [Deployment/web], timeout: 1h}
    expect: {verdict: ready}
`

// running is a run of so many copies of a scenario.
func running(b *testing.B, program, scenario string, copies, replicas int) process {
	folder := b.TempDir()
	for i := range copies {
		must(b, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%d.scenario.yaml", i)), fmt.Appendf(nil, scenario, i, replicas), 0o600))
	}
	return process{side: side{name: strconv.Itoa(max(copies, replicas))}, program: program, folder: folder, args: []string{"run", "."}}
}

func BenchmarkSmallScenario(b *testing.B) {
	envtest.Require(b)
	compareBackends(b, "a small scenario, whole process", running(b, buildProgram(b), conflict, 1, 2), 5, 40)
}

func BenchmarkCatalogue(b *testing.B) {
	envtest.Require(b)
	compareBackends(b, "the catalogue, whole process", process{program: buildProgram(b), folder: b.TempDir(), args: []string{"run"}}, 1, 12)
}

func BenchmarkReplicaGrowth(b *testing.B) {
	program := buildProgram(b)
	oneByOne := strings.NewReplacer("readyAfter: 1m", "readyAfter: 1s", "selector:", "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}\n            selector:").Replace(rollout)
	compareGrowth(b, "replicas in a rollout with maxSurge 1", running(b, program, oneByOne, 1, 100), running(b, program, oneByOne, 1, 1_000), 12, 12)
	compareGrowth(b, "replicas in a rollout", running(b, program, rollout, 1, 100), running(b, program, rollout, 1, 1_000), 12, 12)
}

// Each step adds an object, so a step that cost what the cluster holds would show.
func BenchmarkStepGrowth(b *testing.B) {
	program := buildProgram(b)
	stepping := func(steps int) process {
		text := "version: 1\nname: steps\nstrategies: [server-side]\nsteps:\n"
		for i := range steps {
			text += fmt.Sprintf("  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: n%d}}]}\n    expect: {outcomes: {ConfigMap/n%[1]d: created}}\n", i)
		}
		folder := b.TempDir()
		must(b, os.WriteFile(filepath.Join(folder, "steps.scenario.yaml"), []byte(text), 0o600))
		return process{side: side{name: strconv.Itoa(steps)}, program: program, folder: folder, args: []string{"run", "."}}
	}
	compareGrowth(b, "steps in a scenario", stepping(300), stepping(3_000), 12, 12)
}

func BenchmarkScenarioGrowth(b *testing.B) {
	program := buildProgram(b)
	compareGrowth(b, "scenarios in one process", running(b, program, conflict, 100, 2), running(b, program, conflict, 1_000, 2), 12, 1.5)
}
