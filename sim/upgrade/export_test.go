package upgrade_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

func overExport() upgrade.Options {
	return upgrade.Options{Old: read("testdata/export.yaml"), New: manifests(
		deployment("replicas: 2"), job("name: migrate", "new"), crdOf("a.example", version("v2")),
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: 10.96.4.20, ports: [{port: 80}]}}",
	)}
}

var _ = Describe("an export as OLD", func() {
	It("keeps its owners and its stored versions, and leaves out what controllers made", func(ctx SpecContext) {
		report := check(ctx, overExport())
		Expect(report.NotInstalled).To(BeEmpty())
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{
			"Deployment/default/web":                     "failed conflict .spec.replicas",
			"Service/default/web":                        "unchanged",
			"Job/default/migrate":                        "failed immutable .spec.template",
			"CustomResourceDefinition/widgets.a.example": "failed immutable .status.storedVersions[0]",
		}))
		web := changeOf(report, "Deployment/default/web")
		Expect(web.Conflicts).To(ConsistOf(reports.Conflict{Field: ".spec.replicas", Manager: "kube-controller-manager"}))
		Expect(web.Changed).To(ConsistOf(reports.FieldChange{Path: ".spec.replicas", Before: "5", After: "2"}))
		Expect(changeOf(report, "Job/default/migrate").Changed).To(ConsistOf(
			reports.FieldChange{Path: `.spec.template.spec.containers[name="app"].image`, Before: `"old"`, After: `"new"`}))
		Expect(changeOf(report, "CustomResourceDefinition/widgets.a.example").Remedy).To(ContainSubstring("storedVersions"))
	})

	It("warns of what forcing resets, and of a dropped field that someone else also holds", func(ctx SpecContext) {
		options := overExport()
		options.ForceConflicts = true
		Expect(notes(check(ctx, options).Warnings)).To(ConsistOf(
			"replicas Deployment/default/web .spec.replicas", "stuck Deployment/default/web .metadata.labels.tier"))
	})

	It("warns that a client-side apply resets the replicas without a word", func(ctx SpecContext) {
		options := overExport()
		options.Strategy = scenario.ClientSide
		Expect(notes(check(ctx, options).Warnings)).To(ContainElement("replicas Deployment/default/web .spec.replicas"))
	})

	It("is refused as NEW, as a server-side apply would be", func(ctx SpecContext) {
		report := check(ctx, upgrade.Options{Old: read("testdata/export.yaml"), New: read("testdata/export.yaml")})
		Expect(changeOf(report, "Deployment/default/web")).To(And(
			HaveField("Outcome", "failed"), HaveField("Remedy", ContainSubstring("take metadata.managedFields out"))))
	})

	It("says so when it has no owners", func(ctx SpecContext) {
		report := check(ctx, upgrade.Options{
			Old: manifests(configMap("name: a, uid: abc, resourceVersion: '12'", "data: {a: one}")),
			New: manifests(configMap("name: a, uid: abc, resourceVersion: '12'", "data: {a: two}")),
		})
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{"ConfigMap/default/a": "configured"}))
		Expect(notes(report.Unchecked)).To(ConsistOf("no-owners"))
	})

	DescribeTable("with no owners does not take what the cluster added for something that NEW drops", func(ctx SpecContext, strategy scenario.Strategy) {
		const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data%s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}%s}}"
		report := check(ctx, upgrade.Options{
			Strategy: strategy,
			Old: manifests(fmt.Sprintf(claim, ", uid: a", ", storageClassName: standard"),
				`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, uid: b, labels: &labels {controller-uid: b, job-name: migrate, batch.kubernetes.io/job-name: migrate}},
  spec: {selector: {matchLabels: {controller-uid: b}}, template: {metadata: {labels: *labels}, spec: {restartPolicy: Never, containers: [{name: app, image: old}]}}}}`,
				strings.Replace(deployment(""), "name: web", "name: web, uid: c, annotations: {deployment.kubernetes.io/revision: '1'}", 1)),
			New: manifests(fmt.Sprintf(claim, "", ""), job("name: migrate", "old"), deployment("")),
		})
		Expect(report.Changes).To(And(HaveLen(3), HaveEach(HaveField("Class", BeEmpty()))))
		Expect(notes(report.Warnings)).To(BeEmpty())
		Expect(notes(report.Unchecked)).To(ConsistOf("no-owners", "no-owners PersistentVolumeClaim/default/data"))

		By("still refusing a class that NEW empties")
		report = check(ctx, upgrade.Options{
			Strategy: strategy,
			Old:      manifests(fmt.Sprintf(claim, ", uid: a", ", storageClassName: standard")), New: manifests(fmt.Sprintf(claim, "", ", storageClassName: ''")),
		})
		Expect(report.Changes).To(ConsistOf(HaveField("Class", "immutable")))
	}, Entry(nil, scenario.ServerSide), Entry(nil, scenario.ClientSide))

	It("is not passed when NEW lands in another namespace for want of one", func(ctx SpecContext) {
		options := upgrade.Options{Old: manifests(job("name: migrate, namespace: shop", "old")), New: manifests(job("name: migrate", "new"))}
		Expect(notes(check(ctx, options).Unchecked)).To(ConsistOf("other-namespace Job/default/migrate"))
		options.New = manifests(job("name: migrate, namespace: moved", "new"))
		Expect(check(ctx, options).Unchecked).To(BeEmpty())
	})
})
