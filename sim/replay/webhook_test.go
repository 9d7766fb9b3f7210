package replay_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/subject"
)

var _ = Describe("a stand-in webhook", func() {
	const (
		denied  = "\n  expect: {error: {class: other}, reason: no themes}"
		repaint = "webhook: {kinds: [ConfigMap], operations: [CREATE], patch: {data: {colour: red, shade: dark}}}"
	)
	// Each of these passes. They make one scenario, since a real server is slow to come by.
	passing := []string{
		"webhook: {kinds: [ConfigMap], when: request.name == 'theme', deny: no themes}", applyTheme + denied,
		"webhook: {kinds: [ConfigMap], when: request.name == 'theme', down: true}", applyTheme + "\n  expect: {error: {class: other}, reason: 'failed calling webhook \"webhook.example.com\"'}",
		"webhook: {kinds: [ConfigMap], down: true, failurePolicy: Ignore}", applyTheme + created,
		"webhook: {kinds: [ConfigMap], operations: [DELETE], deny: no themes, status: 409}", "edit: {delete: ConfigMap/theme}\n  expect: {error: {class: conflict}}",
		"webhook: {remove: true}", "edit: {delete: ConfigMap/theme}",
		"webhook: {kinds: [ConfigMap], when: request.name == 'theme', patch: {data: {colour: red}}}",
		applyTheme + "\n  expect: {objects: {ConfigMap/theme: {match: {data: {colour: red}}, owners: {.data.colour: [subject]}}}}",
		"webhook: {name: pods.example.com, kinds: [Pod], down: true, for: 1m}",
		applyShop, "wait: {objects: [Deployment/shop], timeout: 30s}\n  expect: {verdict: [timeout, failed]}",
		"advance: 10m", "wait: {objects: [Deployment/shop]}",
	}

	It("denies, patches, is down and goes, for the subject, editors and controllers", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), passing...))).To(BeEmpty())
	})

	It("does the same on the real server", Label("envtest"), func(ctx SpecContext) {
		envtest.Require(GinkgoT())
		server, err := envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
		options := optionsFor(subject.Builtin())
		options.Backends = append(options.Backends, server)
		results := replay.Run(ctx, caseOf(passing...), options)
		Expect(results).To(HaveLen(2))
		for _, result := range results {
			Expect(mismatchLines(result)).To(BeEmpty())
			Expect(result.Status).To(Equal(reports.Passed), result.Reason)
		}
	})

	It("is blamed for what it patches, though only a create shows it", func(ctx SpecContext) {
		result := play(ctx, subject.Builtin(), repaint, applyTheme+created)
		// The repeat is an update, which this webhook does not see.
		Expect(complaints(result)).To(ConsistOf(ContainSubstring("repeat-changes-nothing ConfigMap/theme.data.colour")))
	})

	It("is blamed for overwriting another manager's value", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), applyTheme,
			"edit: {object: ConfigMap/theme, patch: {data: {shade: light}}}",
			"webhook: {kinds: [ConfigMap], when: oldObject.data.colour == 'blue', operations: [UPDATE], patch: {data: {shade: dark}}}",
			"apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: green}}]}"+
				"\n  expect: {objects: {ConfigMap/theme: {match: {data: {shade: dark}}}}}"))).To(BeEmpty())
	})

	It("excuses nothing that the subject does itself", func(ctx SpecContext) {
		meddler := withApplier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			own := request.Objects[0].DeepCopy()
			own.Object["data"] = map[string]any{"extra": "mine"}
			request.Objects = []*unstructured.Unstructured{own}
			return subject.Builtin().Applier.Apply(ctx, request)
		})
		Expect(complaints(play(ctx, meddler, "webhook: {kinds: [ConfigMap], patch: {data: {shade: dark}}}", applyTheme+created))).To(ConsistOf(
			ContainSubstring("success-means-stored ConfigMap/theme.data.colour"), ContainSubstring("changes-have-a-cause ConfigMap/theme.data.extra")))
	})

	It("fails the scenario if it never sees a write, unless it is optional", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), "webhook: {kinds: [Secret], deny: never}", applyTheme+created))).
			To(ConsistOf("5 webhook : a write of Secret that webhook.example.com sees | none"))
		Expect(complaints(play(ctx, subject.Builtin(), "webhook: {kinds: [Secret], deny: never, optional: true}", applyTheme+created))).To(BeEmpty())
	})

	It("does not answer for a webhook among the manifests", func(ctx SpecContext) {
		result := play(ctx, subject.Builtin(), repaint, `edit: {create: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
    metadata: {name: own}, webhooks: [{name: own.example.com, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Ignore,
    clientConfig: {service: {namespace: default, name: none}}, rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}]}}`, applyTheme+created)
		Expect(result.Status).To(Equal(reports.Unsupported))
		Expect(result.Reason).To(ContainSubstring(`"own.example.com"`))
	})
})
