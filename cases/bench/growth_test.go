//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const header = "version: 1\nname: generated\nstrategies: [server-side]\nsteps:\n"

// These take a number, which is part of each name.
const (
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: n%d}}"
	workload  = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: n%[1]d}, spec: {replicas: 1, selector: {matchLabels: {app: n%[1]d}}, " +
		"template: {metadata: {labels: {app: n%[1]d}}, spec: {containers: [{name: app, image: app}]}}}}"
	crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.n%[1]d.example.com}, spec: {group: n%[1]d.example.com, " +
		"scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {}}}}]}}"
	custom = "{apiVersion: n%d.example.com/v1, kind: Thing, metadata: {name: one}}"
)

// numbered fills in a format with each number below count.
func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// applying is a step that creates so many of each manifest, and a ConfigMap.
func applying(count int, manifests ...string) string {
	step := "  - expect: {outcomes: {ConfigMap/last: created}}\n    apply:\n      objects:\n"
	for _, manifest := range manifests {
		step += numbered(count, "        - "+manifest+"\n")
	}
	return step + "        - {apiVersion: v1, kind: ConfigMap, metadata: {name: last}}\n"
}

// runningSteps is a run of one scenario.
func runningSteps(b *testing.B, program string, size int, steps string) process {
	folder := b.TempDir()
	must(b, os.WriteFile(filepath.Join(folder, "generated.scenario.yaml"), []byte(header+steps), 0o600))
	return process{side: side{name: strconv.Itoa(size)}, program: program, folder: folder, args: []string{"run", ".", "--step-timeout", "20m"}}
}

func BenchmarkGrowth(b *testing.B) {
	program := buildProgram(b)
	for _, each := range []struct {
		measure string
		small   int
		steps   func(count int) string
	}{
		// Each step adds an object, so a step that cost what the cluster holds would show.
		{"steps in a scenario", 1_000, func(count int) string {
			return numbered(count, "  - apply: {objects: ["+configMap+"]}\n    expect: {outcomes: {ConfigMap/n%[1]d: created}}\n")
		}},
		{"objects in an apply", 500, func(count int) string { return applying(count, configMap) }},
		{"objects in a wait", 100, func(count int) string {
			return numbered(count, "  - pods: {of: Deployment/n%d, readyAfter: 30s}\n") + applying(count, workload) +
				"  - expect: {verdict: ready}\n    wait:\n      timeout: 1h\n      objects:\n" + numbered(count, "        - Deployment/n%d\n")
		}},
		{"CRDs, each with an object", 100, func(count int) string { return applying(count, crd, custom) }},
	} {
		b.Run(each.measure, func(b *testing.B) {
			small, large := each.small, 10*each.small
			compareGrowth(b, each.measure, runningSteps(b, program, small, each.steps(small)), runningSteps(b, program, large, each.steps(large)), 12, 12)
		})
	}
}

func BenchmarkReplicaGrowth(b *testing.B) {
	program := buildProgram(b)
	oneByOne := strings.NewReplacer("readyAfter: 1m", "readyAfter: 1s", "selector:", "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}\n            selector:").Replace(rollout)
	compareGrowth(b, "replicas in a rollout with maxSurge 1", running(b, program, oneByOne, 1, 100), running(b, program, oneByOne, 1, 1_000), 12, 12)
	compareGrowth(b, "replicas in a rollout", running(b, program, rollout, 1, 100), running(b, program, rollout, 1, 1_000), 12, 12)
	ordered := strings.NewReplacer("readyAfter: 1m", "readyAfter: 1s", "Deployment", "StatefulSet").Replace(rollout)
	compareGrowth(b, "replicas in a StatefulSet", running(b, program, ordered, 1, 30), running(b, program, ordered, 1, 300), 12, 12)
}

func BenchmarkScenarioGrowth(b *testing.B) {
	program := buildProgram(b)
	compareGrowth(b, "scenarios in one process", running(b, program, conflict, 100, 2), running(b, program, conflict, 1_000, 2), 12, 1.5)
}
