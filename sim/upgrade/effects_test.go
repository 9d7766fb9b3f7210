package upgrade_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/upgrade"
)

// withPod adds to the spec of a workload's pods.
func withPod(workload, spec string) string {
	return strings.Replace(workload, "containers:", spec+", containers:", 1)
}

func mounting(volume string) string {
	return strings.Replace(withPod(deployment(""), "volumes: [{name: data, "+volume+"}]"), "image: web", "image: web, volumeMounts: [{name: data, mountPath: /data}]", 1)
}

func statefulSet(name, spec string) string {
	return "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: " + name + `}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], ` + spec + "}}"
}

// findings has a line for each note but a restart.
func findings(report reports.Upgrade) (lines []string) {
	for _, line := range notes(append(append(report.Failures, report.Warnings...), report.Unchecked...)) {
		if !strings.HasPrefix(line, "restart ") {
			lines = append(lines, line)
		}
	}
	return lines
}

var _ = DescribeTable("an upgrade of which the server refuses no manifest", func(ctx SpecContext, old, next []string, status int, want ...string) {
	report := check(ctx, upgrade.Options{Old: manifests(old...), New: manifests(next...)})
	Expect(report.Changes).To(HaveEach(HaveField("Class", BeEmpty())))
	Expect(findings(report)).To(ConsistOf(want))
	Expect(report.ExitStatus()).To(Equal(status))
}, func() []TableEntry {
	const (
		deleting   = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}"
		account    = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}"
		quota      = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '1'}}}"
		limits     = "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}"
		restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: baseline}}}"
		webhook    = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{name: a.b.example, sideEffects: None,
  admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a}}, rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}]}`
	)
	of := func(documents ...string) []string { return documents }
	web, rolled := deployment(""), withPod(deployment(""), "hostname: new")
	runner, onClaim := withPod(web, "serviceAccountName: runner"), mounting("persistentVolumeClaim: {claimName: data}")
	greedy := strings.Replace(web, "image: web", "image: web, resources: {limits: {memory: 2Gi}}", 1)
	nightly := `{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: strict}, spec: {schedule: '@daily',
  jobTemplate: {spec: {template: {spec: {hostNetwork: true, restartPolicy: Never, containers: [{name: app, image: app}]}}}}}}`
	retired := strings.ReplaceAll(version("v1"), "true", "false")
	application := strings.NewReplacer("widgets", "applications", "Widget", "Application")
	return []TableEntry{
		Entry("scales down and deletes a claim", of(statefulSet("db", "replicas: 2, "+deleting)), of(statefulSet("db", "replicas: 1, "+deleting)),
			1, "data-loss PersistentVolumeClaim/default/data-db-1"),
		Entry("scales down and keeps its claims", of(statefulSet("db", "replicas: 2")), of(statefulSet("db", "replicas: 1")), 0),
		Entry("renames a StatefulSet", of(statefulSet("db", deleting)), of(statefulSet("store", deleting)),
			1, "data-loss StatefulSet/default/store", "data-loss PersistentVolumeClaim/default/data-db-0"),
		Entry("leaves a claim for an emptyDir", of(claim("name: data"), onClaim), of(claim("name: data"), mounting("emptyDir: {}")), 1, "data-loss Deployment/default/web"),
		Entry("has no room in its quota", of(quota, web), of(quota, rolled), 1, "pods-refused Deployment/default/web"),
		Entry("is over a limit range", of(limits, web), of(limits, greedy), 1, "pods-refused Deployment/default/web"),
		Entry("has a CronJob that Pod Security stops", of(restricted), of(restricted, nightly),
			1, "pods-refused CronJob/strict/nightly", "server-warning CronJob/strict/nightly"),
		Entry("has a name too long for its pods", of(web), of(web, statefulSet(strings.Repeat("a", 60), "")), 1, "pods-refused StatefulSet/default/"+strings.Repeat("a", 60)),
		Entry("drops an account that it names", of(account, runner), of(runner), 0, "still-named Deployment/default/web"),
		Entry("needs an account that only the cluster can have", of(runner), of(withPod(runner, "hostname: new")), 0, "missing Deployment/default/web"),
		Entry("stops serving a version", of(crd), of(crdOf("a.example", retired+", "+version("v2"))), 0, "crd-version CustomResourceDefinition/widgets.a.example"),
		Entry("drops a field of a CRD", of(crd), of(strings.Replace(crd, "size", "width", 1)), 0, "crd-field CustomResourceDefinition/widgets.a.example"),
		Entry("has a webhook that matches nothing", of(webhook, plainMap), of(webhook, configMap("name: a", "data: {a: b}")), 0),
		Entry("has a webhook that could refuse its pods", of(webhook, web), of(webhook, rolled), 1, "webhook ValidatingWebhookConfiguration/hook"),
		Entry("has an encrypted Secret", of(plainMap), of(plainMap, "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: 'ENC[x]'}, sops: {}}"), 1, "encrypted Secret/default/s"),
		Entry("has an Application", of(plainMap), of(plainMap, application.Replace(strings.Replace(crd, "a.example", "argoproj.io", 2)), application.Replace(widget("argoproj.io/v1", "1"))),
			1, "not-rendered Application/default/w"),
		Entry("gives a claim a class", of(claim("name: a")), of(strings.Replace(claim("name: a"), "accessModes", "storageClassName: fast, accessModes", 1)),
			1, "default-class PersistentVolumeClaim/default/a"),
		Entry("repeats an object", of(plainMap), of(plainMap, plainMap), 0, "repeated ConfigMap/default/a"),
	}
}())

var _ = Describe("what only the cluster can have", func() {
	It("is a failure once a cluster file lacks it", func(ctx SpecContext) {
		options := upgrade.Options{New: manifests(mounting("secret: {secretName: login}")), Cluster: clusterfile.Cluster{File: "production.yaml"}}
		Expect(findings(check(ctx, options))).To(ConsistOf("cannot-start Deployment/default/web"))
		options.Cluster.Objects = manifests("{apiVersion: v1, kind: Secret, metadata: {name: login}}")
		Expect(findings(check(ctx, options))).To(BeEmpty())
	})
})

var _ = Describe("the diff of an object", func() {
	diffOf := func(ctx SpecContext, old, next string) []reports.Hunk {
		GinkgoHelper()
		return check(ctx, upgrade.Options{Old: manifests(old), New: manifests(next)}).Changes[0].Diff
	}

	It("leaves out the server's defaults", func(ctx SpecContext) {
		Expect(diffOf(ctx, deployment(""), strings.Replace(deployment(""), "image: web}", "image: web}, {name: proxy, image: proxy}", 1))).To(ConsistOf(
			reports.Hunk{Path: ".spec.template.spec.containers", Lines: []string{"+ - image: proxy", "+   name: proxy"}}))
	})

	It("is cut round a change, however late that comes", func(ctx SpecContext) {
		long := func(end string) string { return configMap("name: a", "data: {a: "+strings.Repeat("x", 2000)+end+"}") }
		Expect(diffOf(ctx, long("auth=on"), long("auth=off"))).To(ConsistOf(HaveField("Lines", HaveExactElements(
			MatchRegexp(`^- a: x+\.\.\.x{1,50}auth=on$`), MatchRegexp(`^\+ a: x+\.\.\.x{1,50}auth=off$`)))))
	})

	It("says which values of a Secret change, and shows none", func(ctx SpecContext) {
		secret := func(value string) string {
			return "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {same: zq, other: " + value + "}}"
		}
		Expect(diffOf(ctx, secret("zq1"), secret("zq2"))).To(ConsistOf(reports.Hunk{Path: ".data", Lines: []string{"- other: (hidden)", "+ other: (hidden, changed)"}}))
	})

	It("marks a restart that comes only from a version label", func(ctx SpecContext) {
		labelled := func(labels string) string {
			return strings.Replace(deployment(""), "{labels: {app: web}}", "{labels: {app: web, "+labels+"}}", 1)
		}
		for labels, only := range map[string]bool{"helm.sh/chart: shop-2": true, "helm.sh/chart: shop-2, tier: front": false} {
			report := check(ctx, upgrade.Options{Old: manifests(labelled("helm.sh/chart: shop-1")), New: manifests(labelled(labels))})
			Expect(report.Warnings).To(ConsistOf(HaveField("VersionOnly", only)))
		}
	})
})
