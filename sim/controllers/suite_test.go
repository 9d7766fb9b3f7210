package controllers_test

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/memory"
)

func TestControllers(t *testing.T) {
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	format.MaxLength = 0 // A difference is no use cut short.
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "controllers")
}

// epoch is far from the wall clock, so that mixing the two shows.
var epoch = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

type behaviour = controllers.PodBehaviour

// A user writes to one namespace of a cluster, and names objects as Kind/name.
type user struct {
	client.Client
	ctx       context.Context
	namespace string
}

func newUser(config *rest.Config, namespace string) user {
	GinkgoHelper()
	c, err := client.New(config, client.Options{FieldOwner: "user"})
	Expect(err).NotTo(HaveOccurred())
	return user{Client: c, ctx: context.Background(), namespace: namespace}
}

func (u user) ref(name string) controllers.Ref {
	kind, name, _ := strings.Cut(name, "/")
	ref := controllers.Ref{Group: groups[kind], Kind: kind, Namespace: u.namespace, Name: name}
	if clusterScoped[kind] {
		ref.Namespace = ""
	}
	return ref
}

func (u user) blank(name string) *unstructured.Unstructured {
	ref, obj := u.ref(name), &unstructured.Unstructured{}
	obj.SetGroupVersionKind(schema.GroupVersionKind{Group: ref.Group, Version: cmp.Or(versions[ref.Kind], "v1"), Kind: ref.Kind})
	obj.SetNamespace(ref.Namespace)
	obj.SetName(ref.Name)
	return obj
}

// manifest is the kind's fixture with merge patches laid over it.
func (u user) manifest(name string, overlays ...string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := u.blank(name)
	text, err := json.Marshal(obj.Object)
	Expect(err).NotTo(HaveOccurred())
	for _, overlay := range append([]string{strings.ReplaceAll(fixtures[obj.GetKind()], "NAME", obj.GetName())}, overlays...) {
		if overlay != "" {
			text, err = jsonpatch.MergePatch(text, toJSON(overlay))
			Expect(err).NotTo(HaveOccurred())
		}
	}
	Expect(obj.UnmarshalJSON(text)).To(Succeed())
	return obj
}

func (u user) create(name string, overlays ...string) {
	GinkgoHelper()
	Expect(u.Create(u.ctx, u.manifest(name, overlays...))).To(Succeed())
}

func (u user) patch(name, patch string) {
	GinkgoHelper()
	Expect(u.Patch(u.ctx, u.blank(name), client.RawPatch(types.MergePatchType, toJSON(patch)))).To(Succeed())
}

func (u user) remove(name string, policy metav1.DeletionPropagation) {
	GinkgoHelper()
	Expect(u.Delete(u.ctx, u.blank(name), client.PropagationPolicy(policy))).To(Succeed())
}

// get is nil for an absent object.
func (u user) get(name string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := u.blank(name)
	err := u.Get(u.ctx, client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	Expect(err).NotTo(HaveOccurred())
	return obj
}

func (u user) field(name, path string) any {
	GinkgoHelper()
	obj := u.get(name)
	Expect(obj).NotTo(BeNil(), name)
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	return value
}

func (u user) list(kind string) []unstructured.Unstructured {
	GinkgoHelper()
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: groups[kind], Version: cmp.Or(versions[kind], "v1"), Kind: kind + "List"})
	Expect(u.List(u.ctx, &list, client.InNamespace(u.namespace))).To(Succeed())
	return list.Items
}

func (u user) evict(pod string) error {
	named := metav1.ObjectMeta{Namespace: u.namespace, Name: pod}
	return u.SubResource("eviction").Create(u.ctx, &corev1.Pod{ObjectMeta: named}, &policyv1.Eviction{ObjectMeta: named})
}

func (u user) pods() []corev1.Pod {
	GinkgoHelper()
	var list corev1.PodList
	Expect(u.List(u.ctx, &list, client.InNamespace(u.namespace))).To(Succeed())
	return list.Items
}

// ownedBy is an overlay that makes an object the dependent of others.
func (u user) ownedBy(owners ...string) string {
	GinkgoHelper()
	var refs []metav1.OwnerReference
	for _, name := range owners {
		owner := u.get(name)
		ref := metav1.NewControllerRef(owner, owner.GroupVersionKind())
		ref.Controller = nil
		refs = append(refs, *ref)
	}
	text, err := json.Marshal(refs)
	Expect(err).NotTo(HaveOccurred())
	return "metadata: {ownerReferences: " + string(text) + "}"
}

func toJSON(text string) []byte {
	GinkgoHelper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	return converted
}

// A world is a cluster with controllers on a virtual clock.
type world struct {
	user
	set   *controllers.Set
	clock *testingclock.FakeClock
	// direct reaches the cluster unobserved.
	direct *rest.Config
	// requests counts the controllers' own requests, and interfere may stand in their way.
	requests  atomic.Int64
	interfere func(*http.Request, http.RoundTripper) (*http.Response, error)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func inMemory() *world {
	GinkgoHelper()
	b := memory.New()
	DeferCleanup(b.Close)
	return newWorld(b)
}

// withAccounts is inMemory with ServiceAccount admission on.
func withAccounts() *world {
	GinkgoHelper()
	b := memory.New()
	DeferCleanup(b.Close)
	return newWorldOn(b, admitting)
}

var admitting = backend.Server{ServiceAccountAdmission: true}

func newWorld(b backend.Backend) *world { return newWorldOn(b, backend.Server{}) }

func newWorldOn(b backend.Backend, server backend.Server) *world {
	GinkgoHelper()
	w := &world{clock: testingclock.NewFakeClock(epoch)}
	cluster, err := b.Start(context.Background(), backend.Options{Clock: w.clock, Server: server})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Close)
	w.direct = cluster.Config()
	config := cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if w.requests.Add(1); w.interfere != nil {
				return w.interfere(r, next)
			}
			return next.RoundTrip(r)
		})
	})
	w.set, err = controllers.New(config, w.clock, controllers.ForServer(server))
	Expect(err).NotTo(HaveOccurred())
	w.user = newUser(w.set.Observe(w.direct), metav1.NamespaceDefault)
	return w
}

func (w *world) behave(name string, b behaviour) {
	GinkgoHelper()
	w.settle()
	w.set.SetPods(w.ref(name), b)
}

func (w *world) settle() {
	GinkgoHelper()
	Expect(w.set.Settle(w.ctx)).To(Succeed())
}

func (w *world) advance(by time.Duration) {
	GinkgoHelper()
	w.clock.Step(by)
	w.settle()
}

// tick moves to the next event, and reports whether there was one.
func (w *world) tick() bool {
	GinkgoHelper()
	w.settle()
	next, ok := w.set.Next()
	if ok {
		w.clock.SetTime(next)
		w.settle()
	}
	return ok
}

func (w *world) truth(name string) controllers.Truth {
	GinkgoHelper()
	truth, err := w.set.Truth(w.ctx, w.ref(name))
	Expect(err).NotTo(HaveOccurred())
	return truth
}

func (w *world) state(name string) controllers.State {
	GinkgoHelper()
	return w.truth(name).State
}

// until gives the virtual time that the object takes to reach a state.
func (w *world) until(name string, state controllers.State) time.Duration {
	GinkgoHelper()
	start := w.clock.Now()
	for w.state(name) != state {
		Expect(w.tick()).To(BeTrue(), "%s came to rest as %+v", name, w.truth(name))
		Expect(w.clock.Since(start)).To(BeNumerically("<", 24*time.Hour))
	}
	return w.clock.Since(start)
}
