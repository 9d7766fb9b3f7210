package fieldmanager_test

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/applysim/applysim/fieldmanager"
)

func TestFieldManager(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fieldmanager")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func object(text string) *unstructured.Unstructured {
	parsed := &unstructured.Unstructured{}
	return must(parsed, yaml.Unmarshal([]byte(text), &parsed.Object))
}

// deployment returns a Deployment named web, with the given top-level fields.
func deployment(fields string) *unstructured.Unstructured {
	return named("apps/v1", "Deployment", fields)
}

func named(apiVersion, kind, fields string) *unstructured.Unstructured {
	result := object("{" + fields + "}")
	result.SetAPIVersion(apiVersion)
	result.SetKind(kind)
	result.SetName("web")
	return result
}

func builtIn(apiVersion, kind string) *fieldmanager.Schema {
	return must(fieldmanager.SchemaFor(schema.FromAPIVersionAndKind(apiVersion, kind)))
}

func widgetCRD() *unstructured.Unstructured {
	return object(string(must(os.ReadFile("testdata/widget.yaml"))))
}

var (
	deployments = builtIn("apps/v1", "Deployment")
	services    = builtIn("v1", "Service")
	secrets     = builtIn("v1", "Secret")
	widgets     = must(fieldmanager.SchemaFromCRD(widgetCRD(), "v1"))
	unknowns    = fieldmanager.Schemaless(schema.FromAPIVersionAndKind("example.com/v1", "Unknown"))
)

// ownersByPath is Ownership as a map, which Gomega compares and prints well.
func ownersByPath(object metav1.Object) map[string][]string {
	owners := map[string][]string{}
	for _, field := range must(fieldmanager.Ownership(object)) {
		owners[field.Path.String()] = field.Managers
	}
	return owners
}

func valueAt(kind *fieldmanager.Schema, object *unstructured.Unstructured, path string) any {
	value, _ := must(kind.ParsePath(path)).Lookup(object.Object)
	return value
}
