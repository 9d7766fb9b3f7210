package replay_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/subject"
)

const (
	podTemplate = "{metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}"
	jobSpec     = "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"
	ready       = "\n  expect: {verdict: ready}"
	applyCron   = "apply: {objects: [{apiVersion: batch/v1, kind: CronJob, metadata: {name: tidy}, spec: {schedule: '* * * * *', jobTemplate: {spec: {" + jobSpec + "}}}}]}"
	applyFront  = "apply: {objects: [{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {selector: {app: a}, ports: [{port: 80}]}}]}"
	applyLegacy = "apply: {objects: [{apiVersion: v1, kind: ReplicationController, metadata: {name: legacy}, spec: {template: " + podTemplate + "}}]}"
)

func webhookOn(resource string) string {
	return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [{name: guard.example.com,
    admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: guard, namespace: default}},
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [` + resource + `]}]}]}`
}

func addWebhook(resource string) string { return "edit: {create: " + webhookOn(resource) + "}" }

func expectOf(name, check string) string {
	return "\n  expect: {objects: {" + name + ": {" + check + "}}}"
}

var _ = Describe("what is not modelled", func() {
	DescribeTable("makes a step that rests on it unsupported", func(ctx SpecContext, reason string, steps ...string) {
		result := play(ctx, subject.Builtin(), steps...)
		Expect(result.Status).To(Equal(reports.Unsupported))
		Expect(result.Reason).To(And(HavePrefix("not modelled: "), ContainSubstring(reason)))
		Expect(mismatchLines(result)).To(BeEmpty())
	},
		Entry("the subject's write meets a webhook", `"guard.example.com" of "guard" matches a write of configmaps`, addWebhook("configmaps"), applyTheme+created),
		Entry("its refusal is expected", "guard.example.com", addWebhook("configmaps"), applyTheme+"\n  expect: {error: {class: other}}"),
		Entry("an edit meets one", "configmaps", addWebhook("configmaps"), "edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}", applyFront+expectOf("Service/front", "exists: true")),
		Entry("a controller's write meets one", "pods", addWebhook("pods"), applyShop+expectOf("Deployment/shop", "exists: true")),
		Entry("an object that a controller would make", "endpoints-controller", applyFront+expectOf("Endpoints/front", "exists: false")),
		Entry("an object that a controller would rewrite", "endpoints-controller", applyFront+expectOf("Service/front", "exists: true"),
			"apply: {objects: [{apiVersion: v1, kind: Endpoints, metadata: {name: front}}]}"),
		Entry("a field under match", "cronjob-controller", applyCron+expectOf("CronJob/tidy", "match: {status: {active: [{name: a}]}}")),
		Entry("a field under absent", "cronjob-controller", applyCron+expectOf("CronJob/tidy", "absent: [.status.lastScheduleTime]")),
		Entry("a field in CEL", "cronjob-controller", applyCron+expectOf("CronJob/tidy", "cel: ['!has(object.status.active)']")),
		Entry("a wait", "replicationcontroller-controller", applyLegacy, "wait: {objects: [ReplicationController/legacy]}"+ready),
	)

	DescribeTable("leaves alone a step that does not", func(ctx SpecContext, steps ...string) {
		Expect(complaints(play(ctx, subject.Builtin(), steps...))).To(BeEmpty())
	},
		Entry("a webhook for another kind", addWebhook("secrets"), applyTheme+created),
		Entry("other fields", applyCron+expectOf("CronJob/tidy", "match: {spec: {suspend: false}}, absent: [.spec.timeZone], cel: ['!object.spec.suspend']")),
		Entry("a wait for deletion", applyLegacy, "edit: {delete: ReplicationController/legacy, after: 1m}", "wait: {objects: [ReplicationController/legacy], deleted: true}"+ready),
	)
})

var _ = It("grades a wait by how a Job ended, though it was then collected", func(ctx SpecContext) {
	patient := withWaiter(func(_ context.Context, request subject.WaitRequest) error {
		request.Clock.Sleep(request.Timeout / 2)
		return nil
	})
	const applyJob = "apply: {objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: seed}, spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0, " + jobSpec + "}}]}"
	const wait = "wait: {objects: [Job/seed], timeout: 1m}" + ready
	Expect(complaints(play(ctx, patient, "pods: {of: Job/seed, runFor: 20s}", applyJob, wait))).To(BeEmpty())
	Expect(complaints(play(ctx, patient, "pods: {of: Job/seed, runFor: 20s, exitCode: 1}", applyJob, wait))).To(ConsistOf(ContainSubstring("Job/seed is failed")))
})

var _ = It("runs a scenario on the user's own cluster", func(ctx SpecContext) {
	folder := GinkgoT().TempDir()
	for name, text := range map[string]string{
		"cluster.yaml": "{version: 1, serviceRanges: [10.96.0.0/12], objects: [quota.yaml]}",
		"quota.yaml":   "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {configmaps: '1'}}}",
	} {
		Expect(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)).To(Succeed())
	}
	options := optionsFor(subject.Builtin())
	var err error
	options.Cluster, err = clusterfile.Read(filepath.Join(folder, "cluster.yaml"))
	Expect(err).NotTo(HaveOccurred())
	// The namespace's root certificate has used up the quota.
	Expect(complaints(replay.Run(ctx, caseOf(
		applyFront+expectOf("Service/front", `cel: ["object.spec.clusterIP.startsWith('10.111.')"]`),
		applyTheme+"\n  expect: {error: {class: other}, reason: exceeded quota}",
	), options)[0])).To(BeEmpty())
})
