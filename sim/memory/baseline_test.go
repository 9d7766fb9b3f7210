package memory_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

const baselineFolder = "internal/baseline/data"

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
			Expect(cmp.Diff(version.Resources, served.APIResources)).To(BeEmpty(), version.String())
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
	return files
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
