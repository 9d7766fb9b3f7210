package upgrade_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "upgrade")
}

var bothStrategies = []scenario.Strategy{scenario.ClientSide, scenario.ServerSide}

func read(path string) []scenario.Manifest {
	GinkgoHelper()
	found, err := upgrade.Read(path, nil)
	Expect(err).NotTo(HaveOccurred())
	return found
}

// manifests takes one document each.
func manifests(documents ...string) []scenario.Manifest {
	GinkgoHelper()
	found, err := scenario.ParseManifests("test.yaml", []byte("---\n"+strings.Join(documents, "\n---\n")))
	Expect(err).NotTo(HaveOccurred())
	return found
}

func check(ctx context.Context, options upgrade.Options) reports.Upgrade {
	GinkgoHelper()
	result, err := upgrade.Check(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	return result.Report
}

// outcomes has the class and the fields of a failure after its outcome.
func outcomes(changes []reports.UpgradeChange) map[string]string {
	found := map[string]string{}
	for _, change := range changes {
		found[change.Object] = strings.TrimSpace(change.Outcome + " " + change.Class + " " + strings.Join(change.Fields, " "))
	}
	return found
}

func changeOf(report reports.Upgrade, object string) reports.UpgradeChange {
	GinkgoHelper()
	var found reports.UpgradeChange
	Expect(report.Changes).To(ContainElement(HaveField("Object", object), &found))
	return found
}

// notes has a line for each, with the paths that it shows.
func notes(all []reports.Note) []string {
	var lines []string
	for _, note := range all {
		words := []string{string(note.Kind), note.Object}
		for _, change := range note.Changed {
			words = append(words, change.Path)
		}
		lines = append(lines, strings.TrimSpace(strings.Join(words, " ")))
	}
	return lines
}

func configMap(metadata, rest string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, " + rest + "}"
}

func deployment(spec string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}, ` + spec + "}}"
}

func job(metadata, image string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {" + metadata + "}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: " + image + "}]}}}}"
}

func claim(metadata string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {" + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

func crdOf(group, versions string) string {
	return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets." + group + "}, spec: {group: " + group +
		", scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [" + versions + "]}}"
}

func version(name string) string {
	return "{name: " + name + ", served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}"
}

func widget(apiVersion, size string) string {
	return "{apiVersion: " + apiVersion + ", kind: Widget, metadata: {name: w}, size: " + size + "}"
}
