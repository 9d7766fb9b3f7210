package merge_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/applysim/applysim/deploy/merge"
)

func TestMerge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "merge")
}

type object = map[string]any

// A place puts a fragment of YAML where it belongs in an object.
type place func(fragment string) object

func parse(text string) object {
	GinkgoHelper()
	var parsed object
	Expect(yaml.Unmarshal([]byte(text), &parsed)).To(Succeed())
	return parsed
}

func in(apiVersion, kind, before, after string) place {
	return func(fragment string) object {
		GinkgoHelper()
		if fragment == none {
			return nil
		}
		return parse("{apiVersion: " + apiVersion + ", kind: " + kind + ", " + before + fragment + after + "}")
	}
}

// none stands for an input that is absent altogether.
const none = "none"

var (
	deployment  = in("apps/v1", "Deployment", "spec: {", "}")
	statefulSet = in("apps/v1", "StatefulSet", "spec: {", "}")
	service     = in("v1", "Service", "spec: {", "}")
	budget      = in("policy/v1", "PodDisruptionBudget", "spec: {", "}")
	metadata    = in("v1", "ConfigMap", "metadata: {", "}")
	secret      = in("v1", "Secret", "data: {", "}")
	pod         = in("v1", "Pod", "spec: {", "}")
	container   = in("v1", "Pod", "spec: {containers: [{name: app, ", "}]}")
	widget      = in("example.com/v1", "Widget", "", "")
)

// schemaOf is nil, and so schemaless, for a kind that is not built in.
func schemaOf(content object) *merge.Schema {
	schema, _ := merge.BuiltinSchema((&unstructured.Unstructured{Object: content}).GroupVersionKind())
	return schema
}

func (p place) merge(recorded, desired, live string, options merge.Options) (object, error) {
	GinkgoHelper()
	return merge.ThreeWay(schemaOf(p(desired)), p(recorded), p(desired), p(live), options)
}
