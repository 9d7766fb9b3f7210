package merge_test

import (
	"encoding/json"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/deploy/merge"
)

func expectMerge(at place, recorded, desired, live, result string) {
	GinkgoHelper()
	Expect(at.merge(recorded, desired, live, merge.Options{})).To(Equal(at(result)))
	Expect(at.merge(desired, desired, result, merge.Options{})).To(Equal(at(result)), "merging again")
}

// Each entry gives recorded, desired, live and the result.
var _ = Describe("ThreeWay", func() {
	DescribeTable("fields", expectMerge,
		Entry("sets what is desired, removes what was withdrawn and keeps the rest", deployment,
			"replicas: 1, paused: true", "replicas: 2", "replicas: 1, paused: true, minReadySeconds: 5", "replicas: 2, minReadySeconds: 5"),
		Entry("treats a missing baseline as empty", deployment, none, "replicas: 2", "replicas: 1, paused: true", "replicas: 2, paused: true"),
		Entry("yields the manifest when nothing is live", deployment, none, "replicas: 2", none, "replicas: 2"),
		Entry("deletes on null", deployment, "", "replicas: null", "replicas: 4", ""),
		Entry("emits no null for an absent field, even inside an added subtree", pod,
			"", "hostname: null, containers: [{name: a, image: null}], tolerations: [{key: k, value: null}]", "",
			"containers: [{name: a}], tolerations: [{key: k}]"),
		Entry("leaves a null that is live as it is", metadata, "", "creationTimestamp: null", "creationTimestamp: null", "creationTimestamp: null"),
		Entry("lets an integer become a percentage", deployment,
			"strategy: {rollingUpdate: {maxSurge: 1}}", "strategy: {rollingUpdate: {maxSurge: 25%}}",
			"strategy: {rollingUpdate: {maxSurge: 1}}", "strategy: {rollingUpdate: {maxSurge: 25%}}"),
		Entry("lets an integer meet a fraction", widget, "ratio: 1", "ratio: 1.5", "ratio: 1", "ratio: 1.5"),
		Entry("removes a withdrawn struct together with its defaults", container,
			"livenessProbe: {tcpSocket: {port: 80}}", "", "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 10}", ""),
		Entry("removes a withdrawn map that holds nothing else", metadata, "labels: {a: b}", "", "labels: {a: b}", ""),
		Entry("deletes other writers' labels when the map is null", metadata, "labels: {a: b}", "labels: null", "labels: {a: b, c: d}", ""),
		Entry("changes a quantity whose amount differs", container,
			"", "resources: {limits: {cpu: 1001m}}", `resources: {limits: {cpu: "1"}}`, "resources: {limits: {cpu: 1001m}}"),
		Entry("does not take other text for a quantity", metadata, "", "labels: {a: 1000m}", `labels: {a: "1"}`, "labels: {a: 1000m}"),
		Entry("replaces a budget's selector whole", budget,
			"", "selector: {matchLabels: {a: b}}", "selector: {matchLabels: {c: d}}", "selector: {matchLabels: {a: b}}"),
	)

	DescribeTable("retainKeys", expectMerge,
		Entry("drops the defaulted rollingUpdate on a switch to Recreate", deployment,
			"", "strategy: {type: Recreate}", "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}", "strategy: {type: Recreate}"),
		Entry("keeps live values nested under a named key", deployment,
			"", "strategy: {rollingUpdate: {maxUnavailable: 0}}", "strategy: {rollingUpdate: {maxSurge: 2}}", "strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}"),
		Entry("keeps a strategy that only the live object has", deployment, "", "", "strategy: {type: Recreate}", "strategy: {type: Recreate}"),
		Entry("keeps the live strategy under an empty one", deployment, "", "strategy: {}", "strategy: {type: Recreate}", "strategy: {type: Recreate}"),
		Entry("removes a volume's old source, with no baseline", pod,
			none, "volumes: [{name: a, emptyDir: {}}]", "volumes: [{name: a, hostPath: {path: /a}}]", "volumes: [{name: a, emptyDir: {}}]"),
		Entry("keeps an injected volume", pod,
			"volumes: [{name: a, emptyDir: {}}]", "volumes: [{name: a, emptyDir: {}}]",
			"volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: s}}]", "volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: s}}]"),
		Entry("keeps an empty emptyDir", pod,
			"volumes: [{name: a, emptyDir: {medium: Memory}}]", "volumes: [{name: a, emptyDir: {}}]", "volumes: [{name: a, emptyDir: {medium: Memory}}]", "volumes: [{name: a, emptyDir: {}}]"),
		Entry("switches a resource claim's source", pod,
			"", "resourceClaims: [{name: a, resourceClaimName: x}]", "resourceClaims: [{name: a, resourceClaimTemplateName: t}]", "resourceClaims: [{name: a, resourceClaimName: x}]"),
	)

	DescribeTable("lists", expectMerge,
		Entry("pairs items by key, desired order first", pod,
			"containers: [{name: a}, {name: old}]", "containers: [{name: b}, {name: a, image: v2}]",
			"containers: [{name: proxy}, {name: a, image: v1, tty: true}, {name: old}]", "containers: [{name: b}, {name: a, image: v2, tty: true}, {name: proxy}]"),
		Entry("merges scalars by value and collapses duplicates", metadata,
			"finalizers: [a, b, c]", "finalizers: [a, c, a]", "finalizers: [d, b, c, a, e, d]", "finalizers: [a, c, d, e]"),
		Entry("replaces a list that has no strategy", container, "args: [a]", "args: [c, a]", "args: [a, b]", "args: [c, a]"),
		Entry("removes a withdrawn replaced list", container, "args: [a]", "", "args: [a, b]", ""),
		Entry("keeps an emptied list empty", container, "env: [{name: A}]", "env: []", "env: [{name: A}]", "env: []"),
		Entry("pairs a port that omits its protocol with the TCP one", service,
			"", "ports: [{port: 53}]", "ports: [{port: 53, protocol: TCP, nodePort: 30053}]", "ports: [{port: 53, protocol: TCP, nodePort: 30053}]"),
		Entry("removes the UDP twin of a port", container,
			"ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]", "ports: [{containerPort: 53}]",
			"ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]", "ports: [{containerPort: 53, protocol: TCP}]"),
		Entry("keeps duplicate and keyless live items that the manifest does not name", pod,
			"", "imagePullSecrets: [{name: a}]", "imagePullSecrets: [{}, {name: b}, {}, {name: b}]", "imagePullSecrets: [{name: a}, {}, {name: b}, {}, {name: b}]"),
	)

	DescribeTable("without a schema", expectMerge,
		Entry("merges objects and replaces lists", widget,
			"spec: {a: 1}", "spec: {items: [{name: x}]}", "spec: {a: 1, b: 2, items: [{name: z}]}", "spec: {b: 2, items: [{name: x}]}"),
		Entry("lets a field change its shape", widget, "spec: {a: 1}", "spec: {a: {b: 1}}", "spec: {a: [1]}", "spec: {a: {b: 1}}"),
		Entry("still knows metadata", widget,
			"metadata: {finalizers: [a], labels: {a: b}}", "metadata: {finalizers: [b]}", "metadata: {finalizers: [a, c], labels: {a: b, c: d}}", "metadata: {finalizers: [b, c], labels: {c: d}}"),
	)

	It("leaves an injected init container in its place on request", func() {
		live := "initContainers: [{name: mesh}, {name: a}, {name: vault}, {name: b}, {name: last}]"
		Expect(pod.merge("", "initContainers: [{name: a}, {name: b}]", live, merge.Options{KeepLivePositions: true})).To(Equal(pod(live)))
	})

	DescribeTable("pairs keys whatever their Go type", func(port any) {
		desired := service("")
		desired["spec"] = object{"ports": []any{object{"port": port}}}
		result, err := merge.ThreeWay(schemaOf(desired), nil, desired, service("ports: [{port: 80, name: web}]"), merge.Options{DetectConflicts: true})
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Marshal(result["spec"])).To(MatchJSON(`{"ports": [{"port": 80, "name": "web"}]}`))
	}, Entry("int", 80), Entry("float64", 80.0), Entry("json.Number", json.Number("80.0")))
})

func expectInputError(err error, input merge.Input, path, reason string) {
	GinkgoHelper()
	var bad *merge.InputError
	Expect(errors.As(err, &bad)).To(BeTrue(), "got %v", err)
	Expect(bad.Input).To(Equal(input))
	Expect(bad.Path).To(Equal(path))
	Expect(bad).To(MatchError(And(ContainSubstring(path), ContainSubstring(reason))))
}

var _ = Describe("bad input", func() {
	DescribeTable("in the manifest", func(at place, desired, path, reason string) {
		_, err := at.merge(none, desired, none, merge.Options{})
		expectInputError(err, merge.Desired, path, reason)
	},
		Entry("refuses a repeated env name up front", container,
			"env: [{name: MODE, value: a}, {name: B}, {name: MODE, value: b}]", `.spec.containers[name="app"].env[name="MODE"]`, "more than once"),
		Entry("refuses a port that repeats once defaulted", service,
			"ports: [{port: 53}, {port: 53, protocol: TCP}]", `.spec.ports[port=53,protocol="TCP"]`, "more than once"),
		Entry("refuses an item that lacks its key", pod, "containers: [{name: a}, {image: b}]", ".spec.containers[1]", `lacks its key "name"`),
		Entry("refuses a key that is no scalar", pod, "containers: [{name: [a]}]", ".spec.containers[0].name", "must be a scalar"),
		Entry("refuses a null item", pod, "containers: [null]", ".spec.containers[0]", "cannot hold null"),
		Entry("refuses a scalar item in a keyed list", pod, "containers: [a]", ".spec.containers[0]", "must be an object"),
		Entry("refuses an object for a list", pod, "containers: {name: a}", ".spec.containers", "must be a list, not an object"),
		Entry("refuses a list for a scalar", deployment, "replicas: [1]", ".spec.replicas", "must be a scalar"),
		Entry("refuses a patch directive", container, "$patch: delete", `.spec.containers[name="app"].$patch`, "patch directive"),
		Entry("refuses an empty manifest", pod, none, "", "empty"),
	)

	It("names the input whose kind, version or shape is at odds", func() {
		_, err := merge.ThreeWay(nil, nil, pod(""), service(""), merge.Options{})
		expectInputError(err, merge.Live, ".kind", `"Service"`)
		_, err = merge.ThreeWay(nil, in("apps/v1beta2", "Deployment", "", "")(""), deployment(""), nil, merge.Options{})
		expectInputError(err, merge.Recorded, ".apiVersion", `"apps/v1beta2"`)
		_, err = merge.ThreeWay(schemaOf(service("")), nil, pod(""), nil, merge.Options{})
		expectInputError(err, merge.Desired, ".kind", `"Service"`)
		_, err = pod.merge(none, "containers: []", "containers: a", merge.Options{})
		expectInputError(err, merge.Live, ".spec.containers", "must be a list")
	})

	It("refuses Go values that are not unstructured content", func() {
		_, err := merge.ThreeWay(nil, nil, object{"args": []string{"a"}}, nil, merge.Options{})
		expectInputError(err, merge.Desired, ".args", "[]string")
	})
})
