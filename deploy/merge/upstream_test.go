package merge_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/deploy/merge"
)

// strategicMerge does what kubectl and the server do between them.
func strategicMerge(recorded, desired, live object) (object, error) {
	typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: desired}).GroupVersionKind())
	if err != nil {
		return nil, err
	}
	hints, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(encode(recorded), encode(desired), encode(live), hints, true)
	if err != nil {
		return nil, err
	}
	patched, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(encode(live), patch, hints)
	if err != nil {
		return nil, err
	}
	var result object
	err = kubejson.Unmarshal(patched, &result)
	return result, err
}

func encode(content object) []byte {
	GinkgoHelper()
	text, err := json.Marshal(content)
	Expect(err).NotTo(HaveOccurred())
	return text
}

// Each entry gives recorded, desired, live and our result. docs/merge.md lists the same differences.
var _ = DescribeTable("deliberately unlike strategicpatch", func(at place, recorded, desired, live, result string) {
	expectMerge(at, recorded, desired, live, result)
	Expect(at.merge(recorded, desired, live, merge.Options{KeepLivePositions: true})).To(Equal(at(result)))
	theirs, _ := strategicMerge(at(recorded), at(desired), at(live))
	Expect(theirs).NotTo(Equal(at(result)), "upstream now agrees, so this is no longer a difference")
},
	Entry("adds UDP on an existing TCP port", service,
		"ports: [{name: t, port: 53}]", "ports: [{name: t, port: 53}, {name: u, port: 53, protocol: UDP}]",
		"ports: [{name: t, port: 53, protocol: TCP}]", "ports: [{name: t, port: 53, protocol: TCP}, {name: u, port: 53, protocol: UDP}]"),
	Entry("heals a port whose number was edited", service,
		"ports: [{name: web, port: 80}]", "ports: [{name: web, port: 80}]", "ports: [{name: web, port: 81}]", "ports: [{name: web, port: 80}]"),
	Entry("keeps one of two same-named env vars when the other is removed", container,
		"env: [{name: A, value: x}, {name: B}, {name: A, value: z}]", "env: [{name: A, value: x}, {name: B}]",
		"env: [{name: A, value: x}, {name: B}, {name: A, value: z}]", "env: [{name: A, value: x}, {name: B}]"),
	Entry("restores a removed container without the items withdrawn from it", pod,
		"containers: [{name: a, env: [{name: A}, {name: B}]}]", "containers: [{name: a, env: [{name: A}]}]", "containers: [{name: b}]", "containers: [{name: a, env: [{name: A}]}, {name: b}]"),
	Entry("follows a scalar list that was only reordered", metadata, "finalizers: [a, b]", "finalizers: [a, b]", "finalizers: [b, a]", "finalizers: [a, b]"),
	Entry("keeps other writers' labels when the manifest drops its map", metadata, "labels: {a: b}", "", "labels: {a: b, c: d}", "labels: {c: d}"),
	Entry("keeps other writers' annotations when the manifest drops the metadata around them", deployment,
		"template: {metadata: {annotations: {a: b}}}", "template: {}", "template: {metadata: {annotations: {a: b, c: d}}}", "template: {metadata: {annotations: {c: d}}}"),
	Entry("keeps other writers' items when the manifest drops its list", container, "env: [{name: A}]", "", "env: [{name: A}, {name: B}]", "env: [{name: B}]"),
	Entry("keeps a value set since the manifest said null", deployment, "replicas: null", "", "replicas: 5", "replicas: 5"),
	Entry("replaces a probe handler that someone else set", container,
		"livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {httpGet: {port: 80}}",
		"livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}", "livenessProbe: {httpGet: {port: 80}, periodSeconds: 5}"),
	Entry("replaces an env value that someone else set by a reference", container,
		"", "env: [{name: A, valueFrom: {secretKeyRef: {key: k}}}]", "env: [{name: A, value: x}]", "env: [{name: A, valueFrom: {secretKeyRef: {key: k}}}]"),
	Entry("drops a StatefulSet's rollingUpdate on a switch to OnDelete", statefulSet,
		"", "updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}", "updateStrategy: {type: OnDelete}"),
	Entry("keeps the server's spelling of an equal quantity", container,
		"", "resources: {limits: {cpu: 0.5, memory: 1024Mi}}", "resources: {limits: {cpu: 500m, memory: 1Gi}}", "resources: {limits: {cpu: 500m, memory: 1Gi}}"),
)
