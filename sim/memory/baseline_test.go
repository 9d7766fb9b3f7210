package memory_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kube-openapi/pkg/validation/spec"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

var baselineFolder = "internal/baseline/data/" + backend.CurrentRelease().String()

var _ = Describe("the recorded baseline", func() {
	It("is what a new cluster serves and holds", func(ctx SpecContext) {
		Expect(cmp.Diff(recorded(), record(ctx, callerOf(startMemory())))).To(BeEmpty())
	})

	It("lists exactly what the handlers serve", func(ctx SpecContext) {
		for _, version := range baseline.Versions() {
			routes, err := registry.Routes(version.GroupVersion)
			Expect(err).NotTo(HaveOccurred())
			response := httptest.NewRecorder()
			routes.Dispatch(response, httptest.NewRequestWithContext(ctx, "GET", pathOf(version.GroupVersion), nil))
			served := decode[metav1.APIResourceList](reply{Body: response.Body.String()})
			var ignored cmp.Options
			if backend.CurrentRelease() != backend.Latest {
				// Objects are stored as the latest release does, and discovery is answered from the recording.
				ignored = append(ignored, cmpopts.IgnoreFields(metav1.APIResource{}, "StorageVersionHash"))
			}
			Expect(cmp.Diff(version.Resources, served.APIResources, ignored)).To(BeEmpty(), version.String())
		}
	})
})

func checkBaseline(ctx context.Context, theirs *caller) {
	GinkgoHelper()
	if os.Getenv("APPLYSIM_RECORD_BASELINE") == "1" {
		files := record(ctx, theirs)
		Expect(os.RemoveAll(baselineFolder)).To(Succeed())
		Expect(os.MkdirAll(filepath.Join(baselineFolder, "objects"), 0o755)).To(Succeed())
		for name, content := range files {
			Expect(os.WriteFile(filepath.Join(baselineFolder, name), []byte(content), 0o644)).To(Succeed())
		}
	}
	Eventually(ctx, func() string { return cmp.Diff(record(ctx, theirs), recorded()) }).Within(longestLag).Should(BeEmpty())
}

func recorded() map[string]string {
	GinkgoHelper()
	files, folder := map[string]string{}, os.DirFS(baselineFolder)
	Expect(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	})).To(Succeed())
	return files
}

// record reads a cluster's discovery and objects as the baseline's files.
func record(ctx context.Context, c *caller) map[string]string {
	GinkgoHelper()
	get := func(path string) reply { return c.expect(ctx, step{Send: "GET " + path, Status: 200}) }
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range decode[metav1.APIGroupList](get("/apis")).Groups {
		for _, version := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	files, count := map[string]string{}, 0
	for _, version := range versions {
		list := decode[metav1.APIResourceList](get(pathOf(version)))
		files["discovery.jsonl"] += asJSON(list) + "\n"
		for _, resource := range list.APIResources {
			if !slices.Contains(resource.Verbs, "watch") {
				continue
			}
			for _, item := range decode[struct{ Items []object }](get(pathOf(version) + "/" + resource.Name)).Items {
				stored := unstructured.Unstructured{Object: item}
				stored.SetGroupVersionKind(version.WithKind(resource.Kind))
				if describesTheProcess(stored) {
					continue
				}
				count++
				stored.SetResourceVersion(fmt.Sprint(count))
				stored.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-9000-%012d", count)))
				files["objects/"+version.WithResource(resource.Name).GroupResource().String()+".jsonl"] += portable(asJSON(item)) + "\n"
			}
		}
	}
	Expect(count).To(BeNumerically("<", baseline.Revision))
	if changes := schemaChanges(decode[struct{ Definitions map[string]spec.Schema }](get("/openapi/v2")).Definitions); changes != "" {
		files["schemas.jsonl"] = changes
	}
	return files
}

// schemaChanges has a line for each of a server's types that has other fields than the linked one.
func schemaChanges(served map[string]spec.Schema) (lines string) {
	only := func(in, notIn spec.Schema) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(in.Properties)), func(name string) bool {
			_, shared := notIn.Properties[name]
			return shared
		})
	}
	linked := generatedopenapi.GetOpenAPIDefinitions(func(string) spec.Ref { return spec.Ref{} })
	for _, name := range slices.Sorted(maps.Keys(served)) {
		then, now := served[name], linked[name].Schema
		change := baseline.SchemaChange{Name: name, Later: only(now, then), Withdrawn: only(then, now), Enums: map[string][]any{}}
		if !slices.Equal(then.Required, now.Required) {
			change.Required = new(append([]string{}, then.Required...))
		}
		for field, property := range then.Properties {
			if later, shared := now.Properties[field]; shared && asJSON(property.Enum) != asJSON(later.Enum) {
				change.Enums[field] = property.Enum
			}
		}
		if _, isLinked := linked[name]; isLinked && (len(change.Later)+len(change.Withdrawn)+len(change.Enums) > 0 || change.Required != nil) {
			lines += asJSON(change) + "\n"
		}
	}
	return lines
}

// describesTheProcess picks out the server's own lease, its certificate
// authority, and any events about how it started.
func describesTheProcess(stored unstructured.Unstructured) bool {
	return stored.GetKind() == "Event" || stored.GetKind() == "Lease" && strings.HasPrefix(stored.GetName(), "apiserver-") ||
		stored.GetKind() == "ConfigMap" && stored.GetName() == "extension-apiserver-authentication"
}

func portable(document string) string {
	document = regexp.MustCompile(`"\d{4}-\d\d-\d\dT[\d:]+Z"`).ReplaceAllString(document, `"`+baseline.Instant+`"`)
	document = regexp.MustCompile(`"\d{4}-\d\d-\d\d"`).ReplaceAllString(document, `"`+baseline.Day+`"`)
	return regexp.MustCompile(`"targetPort":\d+`).ReplaceAllString(document, `"targetPort":6443`)
}
