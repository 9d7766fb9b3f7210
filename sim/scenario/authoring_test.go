package scenario_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/scenario"
)

func selecting(keys string) string { return "{advance: 1s, expect: {selected: [{" + keys + "}]}}" }

var _ = DescribeTable("a step that could pass for the wrong reason is refused", func(step, cause string) {
	Expect(refusal(withStep(step))).To(And(HavePrefix("s.yaml:4: "), ContainSubstring(cause)))
},
	Entry(nil, selecting("kind: Pods"), `did you mean "Pod"?`),
	Entry(nil, selecting("kind: Pod, selector: app=wbe, count: 0"), `no step writes the value "wbe"; did you mean "web"?`),
	Entry(nil, selecting("kind: Pod, selector: App=web, count: 0"), `no step writes the label "App"`),
	Entry(nil, selecting("kind: Pod, selector: 'app: web'"), "requirement"),
	Entry(nil, selecting("kind: Pod, namespace: shop, count: 0"), `no step writes to the namespace "shop"`),
	Entry(nil, selecting("kind: Namespace, namespace: shop"), "a Namespace has no namespace"),
	Entry(nil, selecting("kind: Pod, min: 0"), `a "min" of 0 with no "max" checks nothing`),
	Entry(nil, selecting("kind: Pod, max: 0"), `write "count: 0"`),
	Entry(nil, selecting("kind: Pod, count: 1, min: 1"), `"count" cannot go with`),
	Entry(nil, selecting("kind: Pod, count: 0, each: {absent: [.spec.hostname]}"), `"each" is about the content`),
	Entry(nil, selecting("kind: Pod, each: {absent: [.spec.hostnam]}"), "hostname"),
	Entry(nil, selecting("kind: Pod, where: has(object.spec.hostnam), count: 0"), "hostname"),
	Entry(nil, selecting("kind: Deployment, ready: true, count: 0"), "no condition Ready"),
	Entry(nil, "{advance: 1s, expect: {always: {}}}", `"always" needs`),
	Entry(nil, "{advance: 1s, expect: {always: {objects: {Deployment/wbe: {exists: false}}}}}", `did you mean "Deployment/web"?`),
	Entry(nil, "{advance: 1s, expect: {maxWrites: 0}}", `cannot be expected of "advance"`),
	Entry(nil, "{"+applyWeb+", expect: {error: {code: 200}}}", "200 is not an HTTP error"),
	Entry(nil, "{"+applyWeb+", expect: {error: {reason: forbidden}}}", `did you mean "Forbidden"?`),
	Entry(nil, "{"+applyWeb+", expect: {error: {message: ''}}}", "an empty string matches every message"),
	Entry(nil, "{"+applyWeb+", expect: {warnings: ['']}}", "an empty string matches every warning"),
	Entry(nil, "wait: {applied: true}", "there is nothing to wait for"),
	Entry(nil, "pods: {of: Deployment/web, image: unknown, stuck: Error}", `no step writes the image "unknown"`),
	Entry(nil, "edit: {delete: Deployment/web, as: serviceaccount/deployer}", "neither a user's plain name nor a ServiceAccount"),
	Entry(nil, "edit: {delete: Deployment/web, asGroups: [a]}", `"as" needs a user`),
	Entry(nil, "edit: {as: raeder, create: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, subjects: [{kind: User, name: reader}]}}", `did you mean "reader"?`),
	Entry(nil, "setup: {objects: ["+configMap+"], clientSide: true, force: true}", "no conflicts"),
	Entry(nil, "setup: {objects: ["+configMap+"], namespace: Shop}", "not the name of a namespace"),
	Entry(nil, "setup: {}", "there is nothing to apply"),
	Entry(nil, "apply: {kustomize: testdata/none}", "cannot read testdata/none"),
	Entry(nil, "apply: {objects: [{apiVersion: a.b/v1, kind: Cache, metadata: {name: a}}], strategicOverlay: {Cache/a: {spec: {}}}}", "a Cache has no strategic merge"),
)

var _ = Describe("the manifests of a step", func() {
	refs := func(step string) (names []string) {
		GinkgoHelper()
		parsed, err := parse(withStep(step))
		Expect(err).NotTo(HaveOccurred())
		for _, manifest := range parsed.Steps[0].Apply.Manifests() {
			names = append(names, manifest.Ref().String())
		}
		return names
	}

	It("are in its namespace, unless they name one or can have none", func() {
		Expect(refs("apply: {namespace: shop, objects: [" + configMap + ", {apiVersion: v1, kind: Namespace, metadata: {name: shop}}, " +
			"{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: other}}]}")).To(Equal([]string{"ConfigMap/shop/notes", "Namespace/shop", "Secret/other/a"}))
	})

	It("come from a kustomization, all of whose files count as input, and which fetches nothing", func() {
		inFolder(map[string]string{
			"base/kustomization.yaml": "resources: [notes.yaml]", "base/notes.yaml": configMap,
			"prod/kustomization.yaml": "{namePrefix: prod-, resources: [../base]}", "far/kustomization.yaml": "resources: [https://example.invalid/a.yaml]",
			"a.scenario.yaml": "{version: 1, name: a, steps: [{apply: {kustomize: prod}, expect: {outcomes: {ConfigMap/prod-notes: created}}}]}",
		})
		loaded, err := scenario.Load("a.scenario.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded[0].Steps[0].Apply.Manifests()[0].Ref().Name).To(Equal("prod-notes"))
		Expect(loaded[0].Files()).To(ContainElement(HaveSuffix(filepath.Join("base", "notes.yaml"))))
		Expect(refusal("{version: 1, name: a, steps: [{apply: {kustomize: far}}]}")).To(ContainSubstring("it fetches https://example.invalid/a.yaml"))
	})
})

var _ = It("reads a pods step on its own", func() {
	pods, of, err := scenario.ParsePods("--pods", "{of: Deployment/web, image: b, stuck: Error}")
	Expect(err).NotTo(HaveOccurred())
	Expect([]string{pods.Stuck, of.Group, of.Namespace}).To(Equal([]string{"Error", "apps", "default"}))
	_, _, err = scenario.ParsePods("--pods", "{of: Secret/web, stuck: Error}")
	Expect(err).To(MatchError(HavePrefix("--pods:1: a Secret has no pods")))
})
