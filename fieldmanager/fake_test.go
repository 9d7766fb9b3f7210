package fieldmanager_test

import (
	"errors"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
)

func withContainer(name string) string {
	return fmt.Sprintf("spec: {template: {spec: {containers: [{name: %s, image: image}]}}}", name)
}

func managersOf(fake *fieldmanager.Fake) []string {
	var names []string
	for _, entry := range fake.ManagedFields() {
		names = append(names, entry.Manager)
	}
	return names
}

var _ = Describe("the fake", func() {
	var fake *fieldmanager.Fake
	owners := func() map[string][]string { return ownersByPath(fake.Live()) }
	at := func(path string) any { return valueAt(deployments, fake.Live(), path) }
	BeforeEach(func() { fake = fieldmanager.New(deployments) })

	It("starts, and starts again, with only a version and a kind", func() {
		empty := object("{apiVersion: apps/v1, kind: Deployment}")
		Expect(fake.Live()).To(Equal(empty))
		Expect(fake.Apply(deployment("spec: {replicas: 1}"), "a", false)).To(Succeed())
		fake.Reset()
		Expect(fake.Live()).To(Equal(empty))
		Expect(fake.ManagedFields()).To(BeEmpty())
		Expect(fake.Live().GetAPIVersion()).To(Equal("apps/v1"))
		Expect(func() { fieldmanager.New(nil) }).To(Panic())
	})

	Describe("on an apply", func() {
		BeforeEach(func() { Expect(fake.Apply(deployment("spec: {replicas: 1, paused: true}"), "a", false)).To(Succeed()) })

		It("shares equal values, and removes an omitted field only when nobody else holds it", func() {
			Expect(fake.Apply(deployment("spec: {replicas: 1}"), "b", false)).To(Succeed())
			Expect(owners()).To(Equal(map[string][]string{".spec.replicas": {"a", "b"}, ".spec.paused": {"a"}}))
			Expect(fake.Apply(deployment(""), "a", false)).To(Succeed())
			Expect(at(".spec.replicas")).To(BeEquivalentTo(1))
			Expect(at(".spec.paused")).To(BeNil())
			Expect(managersOf(fake)).To(Equal([]string{"b"}))
		})

		It("lists every conflict, changes nothing, and gives way to force", func() {
			Expect(fake.Apply(deployment("spec: {replicas: 1}"), `odd "name"`, false)).To(Succeed())
			before, rival := fake.Live(), deployment("spec: {replicas: 2, paused: false}")
			err := fake.Apply(rival, "c", false)
			conflict, isConflict := errors.AsType[*fieldmanager.ConflictError](err)
			Expect(isConflict).To(BeTrue())
			Expect(conflict.Conflicts).To(Equal([]fieldmanager.Conflict{
				{Field: ".spec.paused", Manager: "a"}, {Field: ".spec.replicas", Manager: "a"}, {Field: ".spec.replicas", Manager: `odd "name"`},
			}))
			Expect(err).To(MatchError(apierrors.IsConflict, "IsConflict"))
			Expect(err).To(MatchError(ContainSubstring(`.spec.paused is managed by "a"`)))
			Expect(fake.Live()).To(Equal(before))
			Expect(fake.Apply(rival, "c", true)).To(Succeed())
			Expect(managersOf(fake)).To(Equal([]string{"c"}))
		})

		DescribeTable("refuses, and stays as it was", func(body *unstructured.Unstructured, cause string) {
			before := fake.Live()
			Expect(fake.Apply(body, "a", true)).To(MatchError(ContainSubstring(cause)))
			Expect(fake.Live()).To(Equal(before))
		},
			Entry("no object", (*unstructured.Unstructured)(nil), "no object"),
			Entry("no kind", object("{spec: {}}"), `kind ""`),
			Entry("managed fields", deployment("metadata: {managedFields: [{manager: a}]}"), "managedFields must be nil"),
			Entry("an unknown field", deployment("spec: {replica: 1}"), ".spec.replica: field not declared"),
			Entry("a wrong type", deployment("spec: {replicas: many}"), "expected numeric"),
			Entry("a fraction for an integer", deployment("spec: {replicas: 1.5}"), "not a valid Deployment"),
			Entry("a repeated key", deployment("spec: {template: {spec: {containers: [{name: a}, {name: a}]}}}"), "duplicate entries"),
			Entry("another object", object("{apiVersion: apps/v1, kind: Deployment, metadata: {name: other}}"), "one fake for each object"),
		)

		It("advances a manager's time only when the object changes", func() {
			first := fake.ManagedFields()[0].Time
			Expect(fake.Apply(deployment("spec: {replicas: 1, paused: true}"), "a", false)).To(Succeed())
			Expect(fake.ManagedFields()[0].Time).To(Equal(first))
			Expect(fake.Apply(deployment("spec: {replicas: 2, paused: true}"), "a", false)).To(Succeed())
			Expect(fake.ManagedFields()[0].Time.Sub(first.Time)).To(Equal(time.Second))
		})
	})

	It("lets two managers hold different containers, which takes the real schema", func() {
		Expect(fake.Apply(deployment(withContainer("app")), "a", false)).To(Succeed())
		Expect(fake.Apply(deployment(withContainer("sidecar")), "b", false)).To(Succeed())
		Expect(at(".spec.template.spec.containers")).To(HaveLen(2))

		fake = fieldmanager.New(fieldmanager.Schemaless(deployments.GroupVersionKind()))
		Expect(fake.Apply(deployment(withContainer("app")), "a", false)).To(Succeed())
		Expect(fieldmanager.Conflicts(fake.Apply(deployment(withContainer("sidecar")), "b", false))).To(HaveLen(1))
	})

	Describe("on an update", func() {
		BeforeEach(func() { Expect(fake.Apply(deployment("spec: {replicas: 1, paused: true}"), "a", false)).To(Succeed()) })

		It("moves changed fields to the updater, and drops removed ones", func() {
			Expect(fake.Update(deployment("spec: {replicas: 2, minReadySeconds: 1}"), "")).To(Succeed())
			Expect(owners()).To(Equal(map[string][]string{".spec.replicas": {"unknown"}, ".spec.minReadySeconds": {"unknown"}}))
		})

		It("takes a Go object, and credits it with none of its empty structs", func() {
			Expect(fake.Update(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Paused: true}}, "b")).To(Succeed())
			Expect(owners()).To(Equal(map[string][]string{".spec.replicas": {"b"}, ".spec.paused": {"a"}}))
			Expect(fake.Live().GetName()).To(Equal("web"))
		})

		DescribeTable("treats supplied entries as the server does", func(entries string, managers ...string) {
			Expect(fake.Update(deployment("metadata: {managedFields: "+entries+"}, spec: {replicas: 1, paused: true}"), "b")).To(Succeed())
			Expect(managersOf(fake)).To(ConsistOf(managers))
		},
			Entry("null keeps them", "null", "a"),
			Entry("undecodable ones keep them", "[{manager: x, operation: Nonsense}]", "a"),
			Entry("malformed ones keep them", "7", "a"),
			Entry("an empty list resets them", "[]"),
			Entry("one empty entry resets them", "[{}]"),
			Entry("valid ones replace them", `[{manager: x, operation: Apply, apiVersion: apps/v1, time: "2099-01-01T00:00:00Z",
  fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:paused": {}}}}]`, "x"),
		)

		It("folds the oldest updaters into one beyond ten, whatever their names", func() {
			for i := 11; i > 0; i-- {
				live := fake.Live()
				Expect(unstructured.SetNestedField(live.Object, "x", "metadata", "labels", fmt.Sprint("l", i))).To(Succeed())
				Expect(fake.Update(live, fmt.Sprintf("m%02d", i))).To(Succeed())
			}
			Expect(managersOf(fake)).To(Equal([]string{"a", "ancient-changes", "m09", "m08", "m07", "m06", "m05", "m04", "m03", "m02", "m01"}))
		})
	})

	It("does not track updates to a loaded object that has no entries, until an apply", func() {
		Expect(fake.Load(deployment("metadata: {uid: one}, spec: {replicas: 1}"))).To(Succeed())
		Expect(fake.Update(deployment("spec: {replicas: 2}"), "a")).To(Succeed())
		Expect(fake.Update(deployment("spec: {replicas: 3}"), "a")).To(Succeed())
		Expect(fake.ManagedFields()).To(BeEmpty())
		Expect(fieldmanager.Conflicts(fake.Apply(deployment("spec: {replicas: 4}"), "b", false))).
			To(Equal([]fieldmanager.Conflict{{Field: ".spec.replicas", Manager: "before-first-apply"}}))
	})

	It("sees an edit that the caller makes to an object it has already sent", func() {
		fake = fieldmanager.New(widgets)
		widget := named("example.com/v1", "Widget", "spec: {size: 1}")
		Expect(fake.Update(widget, "a")).To(Succeed())
		widget.Object["spec"].(map[string]any)["size"] = 2
		fake.Live().Object["spec"].(map[string]any)["size"] = 2
		Expect(valueAt(widgets, fake.Live(), ".spec.size")).To(BeEquivalentTo(1))
		Expect(fake.Update(widget, "b")).To(Succeed())
		Expect(owners()).To(HaveKeyWithValue(".spec.size", []string{"b"}))
	})

	It("leaves its argument untouched, so that an updated object can then be applied", func() {
		body := deployment("spec: {replicas: 1}")
		Expect(fake.Update(body, "a")).To(Succeed())
		Expect(fake.Apply(body, "b", false)).To(Succeed())
		Expect(body).To(Equal(deployment("spec: {replicas: 1}")))
	})

	It("neither defaults nor validates, and assigns no identity", func() {
		Expect(fake.Apply(deployment("spec: {replicas: -1, selector: {matchLabels: {app: a}}}"), "a", false)).To(Succeed())
		Expect(fake.Apply(deployment("spec: {replicas: -1, selector: {matchLabels: {app: b}}}"), "a", false)).To(Succeed())
		Expect(at(".spec.strategy.type")).To(BeNil())
		Expect(at(".metadata")).To(SatisfyAll(HaveLen(2), HaveKey("name"), HaveKey("managedFields")))
	})

	Describe("with status", func() {
		It("neither stores nor owns it on the main resource", func() {
			Expect(fake.Apply(deployment("spec: {replicas: 1}, status: {replicas: 1}"), "a", false)).To(Succeed())
			Expect(fake.Update(deployment("spec: {replicas: 1}, status: {replicas: 2}"), "b")).To(Succeed())
			Expect(at(".status.replicas")).To(BeNil())
			Expect(owners()).To(Equal(map[string][]string{".spec.replicas": {"a"}}))
		})

		It("keeps main and status writes on one object", func() {
			Expect(fake.Apply(deployment("spec: {replicas: 1}"), "a", false)).To(Succeed())
			Expect(fake.ApplyStatus(deployment("spec: {replicas: 9}, status: {replicas: 1}"), "b", false)).To(Succeed())
			Expect(fake.UpdateStatus(deployment("metadata: {managedFields: []}, status: {replicas: 1, readyReplicas: 1}"), "c")).To(Succeed())
			Expect(fake.Apply(deployment("spec: {replicas: 1, paused: true}"), "a", false)).To(Succeed())
			Expect(at(".spec.replicas")).To(BeEquivalentTo(1))
			Expect(at(".status")).To(HaveLen(2))
			Expect(owners()).To(Equal(map[string][]string{".spec.replicas": {"a"}, ".spec.paused": {"a"}, ".status.replicas": {"b"}, ".status.readyReplicas": {"c"}}))
		})

		It("finds no subresource before the object exists, or on a kind without one", func() {
			Expect(fake.ApplyStatus(deployment(""), "a", false)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
			Expect(fieldmanager.New(secrets).UpdateStatus(&corev1.Secret{}, "a")).To(MatchError(ContainSubstring("Secret has no status subresource")))
		})

		It("treats it as any other field on an unknown kind, unless told otherwise", func() {
			body := named("example.com/v1", "Unknown", "status: {phase: Ready}")
			told, untold := fieldmanager.New(unknowns, fieldmanager.WithStatusSubresource(true)), fieldmanager.New(unknowns)
			Expect(errors.Join(told.Apply(body, "a", false), untold.Apply(body, "a", false))).To(Succeed())
			Expect(told.Live().Object).NotTo(HaveKey("status"))
			Expect(untold.Live().Object).To(HaveKey("status"))
		})
	})

	It("declares a second API version unsupported", func() {
		unsupported := BeAssignableToTypeOf(&fieldmanager.UnsupportedVersionError{})
		Expect(fake.Apply(named("apps/v1beta2", "Deployment", ""), "a", false)).To(unsupported)
		Expect(fake.Update(named("apps/v1beta2", "Deployment", ""), "a")).To(unsupported)
		Expect(fake.Load(deployment(`metadata: {managedFields: [{manager: x, operation: Apply, apiVersion: apps/v1beta2, fieldsType: FieldsV1}]}`))).To(unsupported)
	})

	It("gives equal entries for equal histories, whatever the wall clock says", func() {
		Expect(fake.Update(deployment("spec: {replicas: 1}"), "z")).To(Succeed())
		Expect(fake.Update(deployment("spec: {replicas: 1, paused: true}"), "y")).To(Succeed())
		Expect(fake.ManagedFields()).To(HaveExactElements(
			HaveField("Time.Time", BeTemporally("==", time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC))),
			HaveField("Time.Time", BeTemporally("==", time.Date(2000, 1, 1, 0, 0, 2, 0, time.UTC)))))

		elsewhere, entries := fake.Live(), fake.ManagedFields()
		entries[0].Time, entries[1].Time = new(metav1.Now()), new(metav1.NewTime(time.Now().Add(time.Hour)))
		elsewhere.SetManagedFields(entries)
		loaded := fieldmanager.New(deployments)
		Expect(loaded.Load(elsewhere)).To(Succeed())
		Expect(loaded.ManagedFields()).To(Equal(fake.ManagedFields()))
	})

	It("refuses another kind of the same group and version", func() {
		other := named("apps/v1", "StatefulSet", "")
		for _, err := range []error{fake.Apply(other, "a", false), fake.Update(other, "a"), fake.Load(other), fake.Update(&appsv1.StatefulSet{}, "a")} {
			Expect(err).To(MatchError(ContainSubstring(`kind "StatefulSet", but this fake holds apps/v1 Deployment`)))
		}
	})

	It("stores a Secret's stringData as data, so that even an equal value conflicts", func() {
		fake = fieldmanager.New(secrets)
		body := named("v1", "Secret", "stringData: {key: one}")
		Expect(fake.Apply(body, "a", false)).To(Succeed())
		Expect(valueAt(secrets, fake.Live(), ".data.key")).To(Equal("b25l"))
		Expect(fieldmanager.Conflicts(fake.Apply(body, "b", false))).To(Equal([]fieldmanager.Conflict{{Field: ".stringData.key", Manager: "a"}}))
	})

	It("keeps a Secret's values out of its errors", func() {
		for _, fields := range []string{"stringData: {pin: 987654}", "data: [987654]", "data: {pin: '987654!'}"} {
			err := fieldmanager.New(secrets).Apply(named("v1", "Secret", fields), "a", false)
			Expect(err).To(MatchError(Not(ContainSubstring("987654"))))
		}
	})

	It("takes writes from several goroutines", func() {
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				defer GinkgoRecover()
				Expect(fake.Apply(deployment(withContainer(fmt.Sprint("c", i))), fmt.Sprint("m", i), false)).To(Succeed())
			})
		}
		group.Wait()
		Expect(at(".spec.template.spec.containers")).To(HaveLen(8))
	})
})
