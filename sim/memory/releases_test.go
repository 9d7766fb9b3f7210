package memory_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// knownDifferences are the replies in which memory answers as the latest release does, and an older server does not.
// docs/versions.md lists them. The parity specs fail if one is gone.
var knownDifferences = []struct {
	until   backend.Release
	request *regexp.Regexp
	what    string
}{
	{34, regexp.MustCompile(`/serviceaccounts/sample .*as=Table`), "the columns of a ServiceAccount"},
	{36, regexp.MustCompile(`/customresourcedefinitions/\S+ .*as=Table`), "the columns of a CRD"},
	{35, regexp.MustCompile(`^MERGE \S+/(servicecidrs|customresourcedefinitions)/[^/]+/status`), "who owns a label that is sent to a status"},
	{34, regexp.MustCompile(`^MERGE \S+/resourceclaims/[^/]+/status`), "who owns a label that is sent to a status"},
	{34, regexp.MustCompile(`/resourceclaims\?.*fieldManager=tolerant`), "the alpha fields of a ResourceClaim"},
	{35, regexp.MustCompile(`^GET /openapi/v3/apis/shop.example/`), "ListMeta in the OpenAPI document of a CRD"},
	{34, regexp.MustCompile(`^GET \$core/pods .*Impersonate-Group:staff\]`), "the status for impersonating a group and no user"},
}

func knownDifference(s step) string {
	for _, each := range knownDifferences {
		if backend.CurrentRelease() <= each.until && each.request.MatchString(fmt.Sprint(s.Send, " ", s.Headers)) {
			return each.what
		}
	}
	return ""
}

// comparable is what must be the same on both servers. For an older release, that leaves out its prose.
func (r reply) comparable() reply {
	if r = r.masked(); backend.CurrentRelease() == backend.Latest {
		return r
	}
	var status metav1.Status
	if json.Unmarshal([]byte(r.Body), &status) == nil && status.Reason == metav1.StatusReasonInvalid && status.Details != nil && len(status.Details.Causes) > 0 {
		var fields []string
		for _, cause := range status.Details.Causes {
			fields = append(fields, cause.Field)
		}
		slices.Sort(fields)
		r.Body = asJSON(object{"kind": status.Details.Kind, "name": status.Details.Name, "invalid": slices.Compact(fields)})
	}
	r.Body = strings.Replace(withoutProse(r.Body), "Precondition failed", "precondition failed", 1)
	return r.masked()
}

// withoutProse takes out, for an older release, the descriptions in a table or an OpenAPI document, and what only their generators spell differently.
func withoutProse(document string) string {
	var content any
	if backend.CurrentRelease() == backend.Latest || json.Unmarshal([]byte(document), &content) != nil {
		return document
	}
	dropProse(content)
	// The types of later fields are still there, with nothing that refers to them.
	whole, _ := content.(object)
	schemas, _ := whole["definitions"].(object)
	if components, isV3 := whole["components"].(object); isV3 {
		schemas, _ = components["schemas"].(object)
	}
	for name, change := range baseline.SchemaChanges() {
		for _, withdrawn := range change.Withdrawn {
			schema, _ := schemas[name].(object)
			unstructured.RemoveNestedField(schema, "properties", withdrawn)
		}
	}
	for before := 0; before != len(schemas); {
		text := asJSON(whole)
		before = len(schemas)
		maps.DeleteFunc(schemas, func(name string, _ any) bool { return !strings.Contains(text, "/"+name+`"`) })
	}
	return asJSON(content)
}

var inEveryVersion = regexp.MustCompile(`"kind":"(DeleteOptions|WatchEvent)"`)

func dropProse(content any) {
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			dropProse(item)
		}
	case object:
		if _, isText := content["description"].(string); isText && content["kind"] == nil {
			delete(content, "description")
		}
		if parameters, isList := content["parameters"].([]any); isList && backend.CurrentRelease() < 36 {
			content["parameters"] = slices.DeleteFunc(parameters, func(each any) bool {
				parameter, _ := each.(object)
				return parameter["name"] == "shardSelector" || strings.Contains(fmt.Sprint(parameter["$ref"]), "shardSelector")
			})
		}
		if only, _ := content["allOf"].([]any); len(only) == 1 {
			maps.Copy(content, only[0].(object))
			delete(content, "allOf")
		}
		maps.DeleteFunc(content, func(name string, value any) bool {
			return name == "default" && slices.Contains([]string{`""`, "{}", "0", "false"}, asJSON(value)) ||
				name == "x-kubernetes-list-type" && content["type"] != "array" ||
				name == "x-kubernetes-group-version-kind" && inEveryVersion.MatchString(asJSON(value)) ||
				name == "devices" && value == nil ||
				name == "nodeAllocatableResourceClaimStatuses" // It is alpha, and 1.37 made it a keyed list.
		})
		for _, value := range content {
			dropProse(value)
		}
	}
}

var _ = DescribeTable("a cluster of another release is refused", func(ctx SpecContext, release backend.Release, cause string) {
	startMemory()
	if release == backend.CurrentRelease() {
		release++
	}
	_, err := memory.New().Start(ctx, backend.Options{Server: backend.Server{Kubernetes: release}})
	Expect(err).To(MatchError(ContainSubstring(cause)))
},
	Entry("in a process that has one", backend.Release(35), "use a process for each version"),
	Entry("if it is out of range", backend.Release(33), `answers for Kubernetes 1.34 to 1.37, and not for "1.33"`),
)
