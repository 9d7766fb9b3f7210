package fieldmanager_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

type sample struct {
	Object, Change, Status map[string]any
}

func samples() []sample {
	var all []sample
	err := yaml.Unmarshal(must(os.ReadFile("testdata/kinds.yaml")), &all)
	return must(all, err)
}

func patched(base *unstructured.Unstructured, patch map[string]any) *unstructured.Unstructured {
	if patch == nil {
		return base.DeepCopy()
	}
	return object(string(must(jsonpatch.MergePatch(must(json.Marshal(base.Object)), must(json.Marshal(patch))))))
}

// marked gives an object metadata that another mark conflicts with.
func marked(base *unstructured.Unstructured, mark string) *unstructured.Unstructured {
	return patched(base, object(fmt.Sprintf(`metadata: {labels: {example.com/mark: %[1]s}, annotations: {mark: %[1]s}, finalizers: [example.com/%[1]s],
  ownerReferences: [{apiVersion: v1, kind: Node, name: %[1]s, uid: owner}]}`, mark)).Object)
}

func signingRequest() string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	request := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}))
}

// A shadow sends each write to a real server and to a fake, and compares them.
type shadow struct {
	resource dynamic.ResourceInterface
	kind     *fieldmanager.Schema
}

func (s shadow) get(ctx context.Context, name string) *unstructured.Unstructured {
	live, err := s.resource.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return must(live, err)
}

// apply returns the conflicts that both sides agreed on.
func (s shadow) apply(ctx context.Context, body *unstructured.Unstructured, manager string, force bool, subresource ...string) []fieldmanager.Conflict {
	GinkgoHelper()
	fake := fieldmanager.New(s.kind)
	Expect(fake.Load(s.get(ctx, body.GetName()))).To(Succeed())
	apply := fake.Apply
	if len(subresource) > 0 {
		apply = fake.ApplyStatus
	}
	predicted := apply(body, manager, force)
	stored, err := s.resource.Apply(ctx, body.GetName(), body, metav1.ApplyOptions{FieldManager: manager, Force: force}, subresource...)
	if conflicts := fieldmanager.Conflicts(err); conflicts != nil {
		Expect(fieldmanager.Conflicts(predicted)).To(Equal(conflicts))
		return conflicts
	}
	Expect(err).NotTo(HaveOccurred())
	Expect(predicted).NotTo(HaveOccurred())
	s.expectSame(fake.Live(), stored, manager)
	return nil
}

// expectSame leaves out the server's own controllers, which write to a few kinds at any moment.
func (s shadow) expectSame(predicted, stored *unstructured.Unstructured, manager string) {
	GinkgoHelper()
	for _, side := range []*unstructured.Unstructured{predicted, stored} {
		var kept []metav1.ManagedFieldsEntry
		for _, entry := range side.GetManagedFields() {
			if entry.Manager != "kube-apiserver" && !strings.HasPrefix(entry.Manager, "api-priority") {
				kept = append(kept, entry)
			}
		}
		side.SetManagedFields(kept)
	}
	Expect(ownersByPath(predicted)).To(BeComparableTo(ownersByPath(stored)), "owners after %s", manager)
	Expect(predicted.GetAnnotations()["mark"]).To(Equal(stored.GetAnnotations()["mark"]), "annotation after %s", manager)
	Expect(predicted.GetLabels()["example.com/mark"]).To(Equal(stored.GetLabels()["example.com/mark"]), "label after %s", manager)
	for _, field := range must(fieldmanager.Ownership(stored)) {
		path, err := s.kind.ParsePath(field.Path.String())
		Expect(err).NotTo(HaveOccurred())
		Expect(path.String()).To(Equal(field.Path.String()))
		if field.Leaf {
			Expect(fieldmanager.Owners(stored, path)).To(Equal(field.Managers), "owners of %s", path)
		} else {
			Expect(fieldmanager.Owners(stored, path)).To(ContainElements(field.Managers), "owners of %s", path)
		}
	}
}

var _ = Describe("beside a real API server", Ordered, ContinueOnFailure, func() {
	var config *rest.Config
	var mapper meta.RESTMapper

	shadowOf := func(gvk schema.GroupVersionKind) shadow {
		mapping := must(mapper.RESTMapping(gvk.GroupKind(), gvk.Version))
		resources := must(dynamic.NewForConfig(config)).Resource(mapping.Resource)
		result := shadow{resource: resources}
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			result.resource = resources.Namespace("default")
		}
		if gvk.Kind == "Widget" {
			result.kind = must(fieldmanager.SchemaFromCRD(widgetCRD(), gvk.Version))
		} else {
			result.kind = must(fieldmanager.SchemaFor(gvk))
		}
		return result
	}

	BeforeAll(func(ctx SpecContext) {
		envtest.Require(GinkgoT())
		servers := must(envtest.New(envtest.Options{}))
		DeferCleanup(servers.Close)
		config = must(servers.Start(ctx, backend.Options{})).Config()
		config.WarningHandler = rest.NoWarnings{}
		crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
		must(must(dynamic.NewForConfig(config)).Resource(crds).Create(ctx, widgetCRD(), metav1.CreateOptions{}))
		Eventually(func() ([]*meta.RESTMapping, error) {
			mapper = restmapper.NewDiscoveryRESTMapper(must(restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(config))))
			return mapper.RESTMappings(schema.GroupKind{Group: "example.com", Kind: "Widget"})
		}, "1m", "50ms").Should(HaveLen(3))
	})

	It("knows every kind that the server lets a client apply, and which have a status", func() {
		_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerGroupsAndResources()
		Expect(err).NotTo(HaveOccurred())
		checked := 0
		for _, list := range lists {
			served := map[string]bool{}
			for _, resource := range list.APIResources {
				served[resource.Name] = true
			}
			for _, resource := range list.APIResources {
				if !strings.Contains(resource.Name, "/") && strings.Contains(resource.Verbs.String(), "patch") && resource.Kind != "Widget" {
					Expect(builtIn(list.GroupVersion, resource.Kind).HasStatusSubresource()).To(Equal(served[resource.Name+"/status"]), resource.Kind)
					checked++
				}
			}
		}
		Expect(checked).To(BeNumerically(">", 50))
	})

	for _, sample := range samples() {
		base := &unstructured.Unstructured{Object: sample.Object}
		It("predicts the conflicts and owners of a "+base.GetAPIVersion()+" "+base.GetKind(), func(ctx SpecContext) {
			both := shadowOf(base.GroupVersionKind())
			if base.GetName() == "" {
				base.SetName("sample-" + base.GroupVersionKind().Version)
			}
			if base.GetKind() == "CertificateSigningRequest" {
				Expect(unstructured.SetNestedField(base.Object, signingRequest(), "spec", "request")).To(Succeed())
			}
			if sample.Status != nil {
				base.Object["status"] = sample.Status
			}
			first, rival := marked(base, "first"), marked(patched(base, sample.Change), "rival")

			Expect(both.apply(ctx, first, "first", false)).To(BeEmpty())
			both.apply(ctx, first, "sharer", false)
			Expect(both.apply(ctx, rival, "rival", false)).NotTo(BeEmpty())
			Expect(both.apply(ctx, rival, "rival", true)).To(BeEmpty())
			both.apply(ctx, first, "first", false)
			if sample.Status != nil {
				both.apply(ctx, marked(base, "status"), "controller", false, "status")
				Expect(both.apply(ctx, marked(base, "status"), "controller", true, "status")).To(BeEmpty())
			}
			Expect(both.apply(ctx, patched(base, sample.Change), "rival", true)).To(BeEmpty())
		})
	}

	It("predicts an apply over managers of another version of a custom kind", func(ctx SpecContext) {
		v1, v2 := named("example.com/v1", "Widget", "spec: {size: 1, zones: [a]}"), named("example.com/v2", "Widget", "spec: {size: 2}, status: {phase: Old}")
		Expect(shadowOf(v1.GroupVersionKind()).apply(ctx, v1, "old", false)).To(BeEmpty())
		both := shadowOf(v2.GroupVersionKind())
		Expect(both.apply(ctx, v2, "new", false)).To(ConsistOf(fieldmanager.Conflict{Field: ".spec.size", Manager: "old"}))
		Expect(both.apply(ctx, v2, "new", true)).To(BeEmpty())
		Expect(both.apply(ctx, v2, "controller", true, "status")).To(BeEmpty())
	})

	It("predicts updates, untracked fields and kubectl's move from client-side apply", func(ctx SpecContext) {
		both := shadowOf(deployments.GroupVersionKind())
		manifest := func(replicas int) *unstructured.Unstructured {
			return deployment(fmt.Sprintf(`spec: {replicas: %d, selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}}`, replicas))
		}
		update := func(manager string, edit func(*unstructured.Unstructured)) {
			GinkgoHelper()
			fake, live := fieldmanager.New(deployments), both.get(ctx, "web")
			Expect(fake.Load(live)).To(Succeed())
			edit(live)
			Expect(fake.Update(live, manager)).To(Succeed())
			both.expectSame(fake.Live(), must(both.resource.Update(ctx, live, metav1.UpdateOptions{FieldManager: manager})), manager)
		}
		created := manifest(1)
		created.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": string(must(manifest(1).MarshalJSON()))})
		must(both.resource.Create(ctx, created, metav1.CreateOptions{FieldManager: "kubectl-client-side-apply"}))

		Expect(both.apply(ctx, manifest(2), "other", false)).To(HaveLen(1))
		Expect(both.apply(ctx, manifest(2), "kubectl", false)).To(BeEmpty())
		update("editor", func(live *unstructured.Unstructured) {
			live.Object = patched(live, object("{spec: {replicas: 3, paused: true}, status: {replicas: 9}}").Object).Object
		})
		update("eraser", func(live *unstructured.Unstructured) { live.SetManagedFields([]metav1.ManagedFieldsEntry{{}}) })
		Expect(both.apply(ctx, manifest(4), "other", false)).To(ConsistOf(fieldmanager.Conflict{Field: ".spec.replicas", Manager: "before-first-apply"}))
		Expect(both.apply(ctx, manifest(4), "other", true)).To(BeEmpty())
	})
})
