//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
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
