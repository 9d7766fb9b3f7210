package upgrade_test

import (
	"fmt"
	"maps"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

var _ = Describe("an upgrade with every common fault", func() {
	common := map[string]string{
		"Secret/shop/imm":                              "failed immutable .data",
		"Secret/shop/bad":                              "failed invalid",
		"Secret/shop/b64":                              "failed invalid",
		"Service/shop/dns":                             "configured",
		"Deployment/shop/web":                          "configured",
		"StatefulSet/shop/db":                          "failed immutable .spec.volumeClaimTemplates",
		"Job/shop/ttl":                                 "failed immutable .spec.template",
		"PersistentVolumeClaim/shop/grow":              "failed other",
		"PersistentVolumeClaim/shop/modes":             "failed immutable .spec",
		"PersistentVolumeClaim/shop/other":             "created",
		"PersistentVolumeClaim/shop/dropped":           "removed",
		"PodDisruptionBudget/shop/pdb":                 "created",
		"Widget/shop/w":                                "failed immutable .spec.size",
		"CustomResourceDefinition/widgets.example.com": "unchanged",
		"Namespace/kube-system":                        "unchanged",
		"ClusterRole/agg":                              "unchanged",
		"RoleBinding/kube-system/rb":                   "failed immutable .roleRef",
		"Pod/shop/p":                                   "failed immutable .spec",
		"Pod/shop/same":                                "unchanged",
		"ServiceMonitor/m":                             "failed other",
		"Endpoints/shop/e":                             "created",
		"ConfigMap/shop/typo":                          "failed invalid .dta",
		"Ingress/shop/i":                               "failed other",
	}
	DescribeTable("explains each object", func(ctx SpecContext, strategy scenario.Strategy, own map[string]string, ownWarnings ...string) {
		report := check(ctx, upgrade.Options{Old: read("testdata/old.yaml"), New: read("testdata/new.yaml"), Namespace: "shop", Strategy: strategy})
		maps.Copy(own, common)
		Expect(outcomes(report.Changes)).To(Equal(own))
		Expect(notes(report.Warnings)).To(ConsistOf(append(ownWarnings,
			"stuck Secret/shop/s .data.gone",
			`restart Deployment/shop/web .spec.template.spec.containers[name="c"].env[name="B"]`,
			"replicas Deployment/shop/web .spec.replicas",
			"deprecated Endpoints/shop/e",
			"data-loss PersistentVolumeClaim/shop/dropped",
		)))
		Expect(outcomes(report.NotInstalled)).To(Equal(map[string]string{"PodDisruptionBudget/shop/pdb": "failed other"}))
		Expect(notes(report.Unchecked)).To(ConsistOf("no-crd ServiceMonitor/m"))

		By("showing only the value that really changed")
		for object, changed := range map[string]reports.FieldChange{
			"StatefulSet/shop/db":              {Path: ".spec.volumeClaimTemplates[0].spec.resources.requests.storage", Before: `"1Gi"`, After: `"2Gi"`},
			"Job/shop/ttl":                     {Path: `.spec.template.spec.containers[name="c"].image`, Before: `"i"`, After: `"j"`},
			"PersistentVolumeClaim/shop/modes": {Path: ".spec.accessModes[0]", Before: `"ReadWriteOnce"`, After: `"ReadWriteMany"`},
			"Secret/shop/imm":                  {Path: ".data.a", Before: "(hidden)", After: "(hidden)"},
		} {
			Expect(changeOf(report, object).Changed).To(ConsistOf(changed))
		}
		Expect(changeOf(report, "Job/shop/ttl").Message).To(Equal("spec.template: field is immutable"))
		Expect(changeOf(report, "Ingress/shop/i").Remedy).To(Equal("move it to networking.k8s.io/v1"))
	},
		Entry("client-side", scenario.ClientSide,
			map[string]string{"Secret/shop/s": "configured", "Deployment/shop/recreate": "configured", "HorizontalPodAutoscaler/shop/h": "configured"},
			`not-stored Service/shop/dns .spec.ports[port=53,protocol="UDP"]`),
		Entry("server-side", scenario.ServerSide,
			map[string]string{"Secret/shop/s": "unchanged", "Deployment/shop/recreate": "failed invalid .spec.strategy.rollingUpdate", "HorizontalPodAutoscaler/shop/h": "unchanged"}),
	)
})

var _ = Describe("Check", func() {
	It("does not miss the zero values that a server leaves out", func(ctx SpecContext) {
		zeros := manifests(deployment("paused: false, minReadySeconds: 0"))
		Expect(notes(check(ctx, upgrade.Options{Old: zeros, New: zeros}).Warnings)).To(BeEmpty())
	})

	It("predicts that the last-applied annotation overflows, and only client-side", func(ctx SpecContext) {
		options := upgrade.Options{
			Old: manifests(configMap("name: big", "")), New: manifests(configMap("name: big", "data: {a: "+strings.Repeat("x", 300<<10)+"}")),
		}
		Expect(outcomes(check(ctx, options).Changes)).To(Equal(map[string]string{"ConfigMap/default/big": "configured"}))
		options.Strategy = scenario.ClientSide
		report := check(ctx, options)
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{"ConfigMap/default/big": "failed too-large .metadata.annotations"}))
		Expect(report.Changes[0].Remedy).To(ContainSubstring("server-side"))
	})

	It("migrates from client-side as kubectl does, and not under another manager's name", func(ctx SpecContext) {
		options := upgrade.Options{
			Old: manifests(configMap("name: a", "data: {kept: one, dropped: one}")), New: manifests(configMap("name: a", "data: {kept: two}")),
			FromStrategy: scenario.ClientSide,
		}
		report := check(ctx, options)
		Expect(outcomes(report.Changes)).To(HaveKeyWithValue("ConfigMap/default/a", "configured"))
		Expect(report.Warnings).To(BeEmpty())
		options.FieldManager = "tool"
		Expect(outcomes(check(ctx, options).Changes)).To(HaveKeyWithValue("ConfigMap/default/a", "failed conflict .data.kept"))
	})

	It("creates the namespaces that are assumed, and leaves to NEW the one that it declares", func(ctx SpecContext) {
		Expect(outcomes(check(ctx, upgrade.Options{
			Old: manifests(configMap("name: a, namespace: before", "")),
			New: manifests(configMap("name: a, namespace: after", ""), configMap("name: b, namespace: assumed", ""),
				"{apiVersion: v1, kind: Namespace, metadata: {name: after}}"),
		}).Changes)).To(Equal(map[string]string{
			"ConfigMap/before/a": "removed", "ConfigMap/after/a": "created", "ConfigMap/assumed/b": "created", "Namespace/after": "created",
		}))
	})

	It("checks a custom resource once it is given the CRD", func(ctx SpecContext) {
		options := upgrade.Options{Old: manifests(widget("a.example/v1", "1")), New: manifests(widget("a.example/v1", "large"))}
		report := check(ctx, options)
		Expect(report.Changes).To(ConsistOf(HaveField("Unchecked", true)))
		Expect(report.ExitStatus()).To(Equal(1))
		options.Definitions = manifests(crdOf("a.example", version("v1")), configMap("name: ignored", ""))
		Expect(outcomes(check(ctx, options).Changes)).To(Equal(map[string]string{"Widget/default/w": "failed invalid .size"}))
	})

	It("tells apart two kinds of one name", func(ctx SpecContext) {
		Expect(check(ctx, upgrade.Options{
			Definitions: manifests(crdOf("a.example", version("v1")), crdOf("b.example", version("v1"))),
			Old:         manifests(widget("a.example/v1", "1"), widget("b.example/v1", "1")),
			New:         manifests(widget("a.example/v1", "2"), widget("b.example/v1", "large")),
		}).Changes).To(HaveExactElements(HaveField("Outcome", "configured"), HaveField("Class", "invalid")))
	})

	It("follows a custom resource into a new version when the old one is no longer served", func(ctx SpecContext) {
		retired := strings.ReplaceAll(version("v1"), "true", "false")
		report := check(ctx, upgrade.Options{
			Old: manifests(widget("a.example/v1", "1"), crdOf("a.example", version("v1"))),
			New: manifests(widget("a.example/v2", "2"), crdOf("a.example", retired+", "+version("v2"))),
		})
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{"Widget/default/w": "configured", "CustomResourceDefinition/widgets.a.example": "configured"}))
		Expect(notes(report.Warnings)).To(ConsistOf("crd-version CustomResourceDefinition/widgets.a.example"))
	})

	It("does not call an object removed that moves out of the extensions group", func(ctx SpecContext) {
		report := check(ctx, upgrade.Options{Old: manifests(strings.Replace(deployment(""), "apps/v1", "extensions/v1beta1", 1)), New: manifests(deployment(""))})
		Expect(report.Changes).To(ConsistOf(HaveField("Outcome", "created")))
		Expect(outcomes(report.NotInstalled)).To(HaveKey("Deployment/default/web"))
	})

	It("lists the servers that it would need and does not call, and what they would see", func(ctx SpecContext) {
		bundle := manifests(
			configMap("name: seen", ""), deployment(""), widget("a.example/v1", "1"),
			strings.Replace(crdOf("a.example", version("v1")), "scope:",
				"conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {name: a, namespace: a}}}}, scope:", 1),
			`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.b.example},
  spec: {group: b.example, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: a, namespace: a}}}`,
			`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{name: a.b.example, sideEffects: None,
  admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a}}, rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}]}]}`)
		report := check(ctx, upgrade.Options{Old: bundle, New: bundle})
		Expect(report.Changes).To(HaveEach(HaveField("Outcome", "unchanged")))
		Expect(report.Warnings).To(BeEmpty())
		Expect(notes(report.Unchecked)).To(HaveExactElements("webhook CustomResourceDefinition/widgets.a.example", "webhook MutatingWebhookConfiguration/hook"))
		Expect(report.Unchecked[1].Message).To(HaveSuffix("may change or refuse ConfigMap/default/seen"))
	})

	It("treats Helm's hooks as kubectl does, or as Helm does", func(ctx SpecContext) {
		hooks := func(image string) []scenario.Manifest {
			return manifests(job("name: migrate, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}", image),
				job("generateName: seed-, annotations: {helm.sh/hook: post-upgrade}", image), job("name: smoke, annotations: {helm.sh/hook: test}", image))
		}
		options := upgrade.Options{Old: hooks("old"), New: hooks("new")}
		Expect(outcomes(check(ctx, options).Changes)).To(Equal(map[string]string{
			"Job/default/migrate": "failed immutable .spec.template", "Job/default/seed-": "failed other", "Job/default/smoke": "failed immutable .spec.template",
		}))
		options.HelmHooks = true
		Expect(outcomes(check(ctx, options).Changes)).To(Equal(map[string]string{"Job/default/migrate": "created", "Job/default/seed-00001": "created"}))
	})

	It("refuses an annotation that is not text, as kubectl does", func(ctx SpecContext) {
		for _, strategy := range bothStrategies {
			Expect(outcomes(check(ctx, upgrade.Options{Strategy: strategy, New: manifests(configMap("name: a, annotations: {scrape: true}", ""))}).Changes)).
				To(Equal(map[string]string{"ConfigMap/default/a": "failed invalid"}))
		}
	})

	It("warns of pinned replicas that are autoscaled, and not of a count that the manifests change", func(ctx SpecContext) {
		options := upgrade.Options{Old: manifests(deployment("replicas: 1")), New: manifests(deployment("replicas: 2"))}
		Expect(check(ctx, options).Warnings).To(BeEmpty())
		options.New = append(options.New, manifests(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)...)
		Expect(notes(check(ctx, options).Warnings)).To(ConsistOf("replicas Deployment/default/web"))
	})

	It("does not blame the manifests when the simulated cluster runs out of addresses", func(ctx SpecContext) {
		var services []string
		for i := range 260 {
			services = append(services, fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: s%d}, spec: {ports: [{port: 80}]}}", i))
		}
		Expect(check(ctx, upgrade.Options{New: manifests(services...)}).Changes).To(HaveEach(HaveField("Outcome", "created")))
	})

	DescribeTable("refuses bad input", func(ctx SpecContext, edit func(*upgrade.Options), message string) {
		options := upgrade.Options{New: manifests(configMap("name: a", "")), Namespace: "shop"}
		edit(&options)
		Expect(upgrade.Check(ctx, options)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("a strategy", func(o *upgrade.Options) { o.FromStrategy = scenario.Replace }, `"replace" is not client-side or server-side`),
		Entry("a namespace", func(o *upgrade.Options) { o.Namespace = "Shop" }, `"Shop" cannot name a namespace`),
		Entry("force without conflicts", func(o *upgrade.Options) { o.Strategy, o.ForceConflicts = scenario.ClientSide, true }, "only a server-side apply"),
		Entry("two sides that fit in memory only apart", func(o *upgrade.Options) {
			large := func(name string) string {
				return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {replicas: 10000, template: {}}}"
			}
			o.Old, o.New = manifests(large("a"), large("b"), large("c")), manifests(large("d"), large("e"), large("f"))
		}, "need more than the limit of 1024 MiB of memory"),
		Entry("CRDs that are none", func(o *upgrade.Options) { o.Definitions = o.New }, "no CustomResourceDefinition"),
		Entry("an invalid CRD", func(o *upgrade.Options) { o.Definitions = manifests(crdOf("a.example", "")) },
			"test.yaml:2: CustomResourceDefinition/widgets.a.example is refused: "),
	)
})
