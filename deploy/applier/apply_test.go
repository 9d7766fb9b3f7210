package applier_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
)

func annotated(annotations string) string { return `{metadata: {annotations: {` + annotations + `}}}` }

var _ = Describe("applying", func() {
	under(strategies, func(with options) {
		changed := applier.Configured
		if with.Strategy == applier.ForceReplace {
			changed = applier.Recreated
		}

		It("creates, changes and removes fields", func() {
			Expect(outcome(with, configMap("a", `{keep: "1", old: "1"}`))).To(Equal(applier.Created))
			Expect(outcome(with, configMap("a", `{keep: "2"}`))).To(Equal(changed))
			Expect(stored(configMap("a", "{}"), ".data")).To(MatchJSON(`{"keep":"2"}`))
			Expect(managers(configMap("a", "{}"))).To(ConsistOf(HavePrefix(manager + "/")))
		})

		It("changes nothing when an apply is repeated", func() {
			objects := []object{
				statefulSet(), job(), claim("1024Mi"), roleBinding("reader"), configMap("empty", "{}"), configMap("null", "{key: null}"),
				deployment(container(`resources: {limits: {cpu: 2000m}}, ports: [{containerPort: 80}]`)),
				secret(`{stringData: {first: one}}`), service(`{spec: {type: NodePort}}`),
				parse(`{apiVersion: v1, kind: Pod, metadata: {name: one}, spec: {containers: [{name: app, image: "web:1"}]}}`),
			}
			createAs("controller", parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`))
			first := apply(with, objects...)
			for i, result := range apply(with, objects...) {
				Expect(result.Outcome).To(Equal(applier.Unchanged), result.String())
				now := live(objects[i])
				Expect(now.GetUID()).To(Equal(first[i].Live.GetUID()))
				Expect(now.GetGeneration()).To(Equal(first[i].Live.GetGeneration()))
			}
		})

		It("plans in a dry run, and stores nothing", func() {
			apply(with, configMap("same", `{a: "1"}`), configMap("changed", `{a: "1", b: "1"}`))
			wire.take()
			Expect(summary(apply(dry(with), configMap("same", `{a: "1"}`), configMap("changed", `{a: "1"}`), deployment()))).To(Equal([]string{
				"ConfigMap/same unchanged", "ConfigMap/changed " + string(changed), "Deployment/web created",
			}))
			Expect(wire.writes()).To(BeEmpty())
			Expect(refusal(dry(with), deployment(`{spec: {replicas: -1}}`))).To(beClassed(applier.ClassInvalid, ".spec.replicas"))
		})

		It("refuses a misspelt field at once, as invalid", func() {
			Expect(refusal(with, deployment(`{spec: {replica: 2}}`))).To(And(beClassed(applier.ClassInvalid), MatchError(ContainSubstring("spec.replica"))))
			apply(with, deployment())
			Expect(refusal(with, deployment(`{spec: {replica: 2}}`))).To(beClassed(applier.ClassInvalid))
			Expect(clock.elapsed()).To(BeZero())
		})

		It("rejects a repeated env name before writing", func() {
			failure := refusal(with, deployment(container(`env: [{name: MODE, value: fast}, {name: MODE, value: slow}]`)))
			Expect(failure).To(beClassed(applier.ClassInvalid, `.spec.template.spec.containers[name="app"].env[name="MODE"]`))
			Expect(wire.writes()).To(BeEmpty())
		})

		It("leaves it to the server to name a missing list key", func() {
			Expect(refusal(with, deployment(podSpec(`containers: [{image: "web:1"}]`)))).To(beClassed(applier.ClassInvalid, ".spec.template.spec.containers[0].name"))
		})

		It("reports an object that is too large", func() {
			Expect(refusal(with, configMap("huge", `{a: `+strings.Repeat("x", 1<<20+1)+`}`))).To(HaveField("Class", applier.ClassTooLarge))
		})

		It("tells a missing namespace from a missing object", func() {
			with := with
			with.Namespace = "nowhere"
			Expect(refusal(with, configMap("a", "{}"))).To(And(beClassed(applier.ClassNotFound), MatchError(applier.ErrNoNamespace)))
			Expect(wire.writes()).To(HaveLen(1))
		})
	})

	It("succeeds on nothing, without a request", func() {
		Expect(apply(options{})).To(BeEmpty())
		Expect(wire.take()).To(BeEmpty())
	})

	It("sends two requests for each object, and one for each API group", func() {
		apply(options{}, configMap("a", "{}"), configMap("b", "{}"), deployment())
		Expect(wire.take()).To(HaveLen(3*2 + 2))
	})

	It("takes typed objects, through a controller-runtime client", func() {
		c, err := client.New(wire.config(), client.Options{Log: GinkgoLogr})
		Expect(err).NotTo(HaveOccurred())
		a, err := applier.New(c, applier.Config{FieldManager: manager, Clock: clock})
		Expect(err).NotTo(HaveOccurred())
		typed := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		untouched := typed.DeepCopy()
		for _, expected := range []string{"Service/web created", "Service/web unchanged"} {
			results, err := a.Apply(ctx, []client.Object{typed}, options{})
			Expect(summary(results), err).To(ConsistOf(expected))
		}
		Expect(typed).To(Equal(untouched))
	})

	It("changes neither the slice nor its objects", func() {
		given := func() []object { return []object{secret(`{stringData: {a: b}}`), namespace("shop")} }
		objects := given()
		apply(options{Strategy: applier.ClientSide, Inventory: applier.Inventory{Name: "set"}}, objects...)
		Expect(objects).To(Equal(given()))
	})

	It("ignores what the server wrote into an exported manifest", func() {
		exported := apply(options{}, configMap("a", `{a: "1"}`))[0].Live
		remove(exported)
		Expect(outcome(options{}, exported)).To(Equal(applier.Created))
	})

	It("passes on the server's warnings", func() {
		results := apply(options{}, deployment(podSpec(`nodeSelector: {beta.kubernetes.io/os: linux}`)))
		Expect(results[0].Warnings).To(ConsistOf(ContainSubstring("beta.kubernetes.io/os")))
	})
})

var _ = Describe("a call that fails part-way", func() {
	five := func() []object {
		return []object{configMap("a", "{}"), configMap("b", "{}"), deployment(`{spec: {replicas: -1}}`), configMap("d", "{}"), configMap("e", "{}")}
	}

	It("says what was applied, what failed and what was skipped", func() {
		results, err := try(options{}, five()...)
		Expect(summary(results)).To(Equal([]string{"ConfigMap/a created", "ConfigMap/b created", "Deployment/web failed", "ConfigMap/d skipped", "ConfigMap/e skipped"}))
		Expect(failureIn(results, err)).To(BeIdenticalTo(results[2].Err))
		Expect(apierrors.IsInvalid(err)).To(BeTrue())
		Expect(live(configMap("d", "{}"))).To(BeNil())
	})

	It("goes on if asked to", func() {
		results, err := try(options{ContinueOnError: true}, five()...)
		Expect(err).To(HaveOccurred())
		Expect(summary(results)[2:]).To(Equal([]string{"Deployment/web failed", "ConfigMap/d created", "ConfigMap/e created"}))
	})

	It("logs an opening line, each outcome with a readable cause, and a closing count", func() {
		var lines []string
		a := newApplier(func(c *applier.Config) {
			c.OnEvent = func(event applier.Event) { lines = append(lines, string(event.Type)+": "+event.Message) }
		})
		_, err := a.Apply(ctx, applier.Objects(five()[1:4]), options{Strategy: applier.Replace})
		Expect(err).To(HaveOccurred())
		Expect(lines).To(HaveExactElements(
			"started: applying 3 objects, by default in namespace default",
			"progress: ConfigMap/default/b: nothing to replace, creating it",
			"result: ConfigMap/default/b (v1) created",
			"progress: Deployment/default/web: nothing to replace, creating it",
			HavePrefix(`result: Deployment/default/web (apps/v1) failed: Deployment.apps "web" is invalid: spec.replicas`),
			"result: ConfigMap/default/d (v1) skipped",
			"finished: finished 3 objects, 1 created, 1 skipped, 1 failed",
		))
	})

	It("stops when its context ends, and says so", func() {
		stoppable, stop := context.WithCancel(ctx)
		defer stop()
		a := newApplier(func(c *applier.Config) {
			c.OnEvent = func(event applier.Event) {
				if event.Type == applier.EventResult {
					stop()
				}
			}
		})
		results, err := a.Apply(stoppable, applier.Objects(five()[:2]), options{ContinueOnError: true})
		Expect(err).To(MatchError(context.Canceled))
		Expect(summary(results)).To(Equal([]string{"ConfigMap/a created", "ConfigMap/b skipped"}))
	})
})

var _ = Describe("bad input", func() {
	DescribeTable("is refused before anything is written",
		func(bad object, cause string) {
			Expect(refusal(options{}, configMap("first", "{}"), bad)).To(And(HaveField("Class", applier.ClassInvalid), MatchError(ContainSubstring(cause))))
			Expect(wire.writes()).To(BeEmpty())
		},
		Entry("a nil object", nil, "nil"),
		Entry("no kind", parse(`{apiVersion: v1, metadata: {name: a}}`), "kind"),
		Entry("no name", parse(`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}`), "metadata.name is required"),
		Entry("a name with a slash", configMap("a/b", "{}"), "metadata.name"),
		Entry("a label that is a number", configMap("a", "{}", `{metadata: {labels: {version: 1}}}`), "labels.version must be a string"),
		Entry("one object twice", configMap("first", "{}", `{metadata: {namespace: default}}`), "more than once"),
		Entry("a replace annotation that says true", configMap("a", "{}", annotated(`pipecd.dev/sync-by-replace: "true"`)), `want "enabled"`),
		Entry("a server-side annotation that says enabled", configMap("a", "{}", annotated(`pipecd.dev/server-side-apply: enabled`)), `want "true"`),
	)

	DescribeTable("in the options is refused with its cause",
		func(with options, cause string) {
			Expect(errorOf(try(with, configMap("a", "{}")))).To(MatchError(ContainSubstring(cause)))
			Expect(wire.take()).To(BeEmpty())
		},
		Entry("an unknown strategy", options{Strategy: "patch"}, `unknown strategy "patch"`),
		Entry("pruning with no inventory", options{Prune: true}, "needs an Inventory"),
		Entry("overriding with no namespace", options{OverrideNamespace: true}, "needs a Namespace"),
	)

	It("includes a missing field manager", func() {
		Expect(applier.NewForConfig(config, applier.Config{})).Error().To(MatchError(ContainSubstring("FieldManager is required")))
	})

	It("includes a kind that the server does not have", func() {
		Expect(refusal(options{}, disk("{}"))).To(beClassed(applier.ClassNotFound))
	})
})

var _ = DescribeTable("annotations choose the strategy",
	func(call applier.Strategy, annotations string, verbs []string) {
		apply(options{Strategy: call}, configMap("a", `{a: "1"}`, annotated(annotations)))
		editAs("other", configMap("a", "{}"), `{data: {theirs: "1"}}`)
		wire.take()
		apply(options{Strategy: call}, configMap("a", `{a: "2"}`, annotated(annotations)))
		var sent []string
		for _, write := range wire.writes() {
			sent = append(sent, strings.Fields(write)[0])
		}
		Expect(append(sent, "theirs="+stored(configMap("a", "{}"), ".data.theirs"))).To(Equal(verbs))
	},
	Entry("force-replace outranks all", applier.ClientSide,
		`pipecd.dev/force-sync-by-replace: enabled, pipecd.dev/sync-by-replace: enabled, pipecd.dev/server-side-apply: "true"`, []string{"DELETE", "POST", "theirs="}),
	Entry("replace outranks server-side", applier.ClientSide, `pipecd.dev/sync-by-replace: enabled, pipecd.dev/server-side-apply: "true"`, []string{"PUT", "theirs="}),
	Entry("server-side outranks the call", applier.ForceReplace, `pipecd.dev/server-side-apply: "true"`, []string{"PATCH", "theirs=1"}),
	Entry("turning the call's strategy off leaves client-side", applier.ServerSide, `pipecd.dev/server-side-apply: "false"`, []string{"PUT", "theirs=1"}),
)

var _ = Describe("order", func() {
	It("goes by annotation, and keeps the input order among ties", func() {
		var objects []object
		var early, ties, late []string
		for i := range 40 {
			name, order, group := fmt.Sprint("c", 40-i), "0", &ties
			if i%7 == 0 {
				order, group = "10", &late
			} else if i%5 == 0 {
				order, group = "-1", &early
			}
			objects = append(objects, configMap(name, "{}", annotated(`pipecd.dev/order: "`+order+`"`)))
			*group = append(*group, "ConfigMap/"+name+" created")
		}
		Expect(summary(apply(options{}, objects...))).To(Equal(slices.Concat(early, ties, late)))
	})

	It("warns of an order that is no integer", func() {
		Expect(apply(options{}, configMap("a", "{}", annotated(`pipecd.dev/order: first`)))[0].Warnings).To(ConsistOf(ContainSubstring("counts as 0")))
	})

	under(strategies, func(with options) {
		It("takes a namespace and a CRD before what needs them", func() {
			with := with
			with.Namespace = "shop"
			objects := []object{disk(`{size: 1}`), diskCRD(), namespace("shop")}
			planned := apply(dry(with), objects...)
			Expect(planned[2].Unverified).To(BeTrue())
			Expect(wire.writes()).To(BeEmpty())

			created := []string{"Namespace/shop created", "CustomResourceDefinition/disks.test.example created", "Disk/one created"}
			Expect(summary(planned)).To(Equal(created))
			Expect(summary(apply(with, objects...))).To(Equal(created))
			Expect(summary(apply(with, objects...))).To(HaveEach(HaveSuffix("unchanged")))
		})
	})

	It("uses a field that the same call adds to the CRD", func() {
		apply(options{}, diskCRD(), disk(`{size: 1}`))
		apply(options{}, diskCRD(`zone: {type: string}`), disk(`{size: 1, zone: north}`))
		Expect(stored(disk("{}"), ".spec.zone")).To(Equal("north"))
	})

	It("fails a CRD that is never served, at the deadline", func() {
		wire.on("GET", "/apis/test.example/v1", always, answer(apierrors.NewNotFound(schema.GroupResource{}, "")))
		results, err := try(options{ServeTimeout: 2 * time.Second}, diskCRD(), disk("{}"))
		Expect(err).To(MatchError(ContainSubstring("not served after 2s")))
		Expect(summary(results)).To(ConsistOf(HaveSuffix("failed"), "Disk/one skipped"))
		Expect(clock.elapsed()).To(Equal(2 * time.Second))
	})

	It("fails early for a CRD whose names are taken", func() {
		apply(options{}, diskCRD())
		twin := parse(string(toJSON(diskCRD())), `{metadata: {name: drives.test.example}, spec: {names: {plural: drives}}}`)
		Expect(refusal(options{}, twin)).To(MatchError(ContainSubstring("names are not accepted")))
	})
})

var _ = Describe("namespaces", func() {
	inShop := `{metadata: {namespace: shop}}`

	It("lets a configured one outrank the manifest's only on request", func() {
		apply(options{}, namespace("shop"))
		Expect(apply(options{Namespace: "default"}, configMap("a", "{}", inShop))[0].Ref.Namespace).To(Equal("shop"))
		Expect(apply(options{Namespace: "default", OverrideNamespace: true}, configMap("a", "{}", inShop))[0].Live.GetNamespace()).To(Equal("default"))
	})

	It("creates a missing one once, on request", func() {
		with := options{CreateNamespace: true}
		Expect(summary(apply(with, configMap("a", "{}", inShop), configMap("b", "{}", inShop)))).To(Equal([]string{"Namespace/shop created", "ConfigMap/a created", "ConfigMap/b created"}))
		Expect(summary(apply(with, configMap("a", "{}", inShop)))).To(Equal([]string{"ConfigMap/a unchanged"}))
	})

	It("tolerates one that someone else creates first", func() {
		wire.before("POST", "/namespaces", func() { createAs("other", namespace("shop")) })
		Expect(summary(apply(options{CreateNamespace: true}, configMap("a", "{}", inShop)))).To(Equal([]string{"ConfigMap/a created"}))
	})

	It("creates none when no namespace is named anywhere", func() {
		apply(options{CreateNamespace: true}, clusterRole("reader"), configMap("a", "{}"))
		Expect(wire.writes()).NotTo(ContainElement("POST /api/v1/namespaces"))
	})

	It("still validates, in a dry run, an object whose namespace is new", func() {
		with := options{CreateNamespace: true, DryRun: true, Namespace: "shop"}
		Expect(summary(apply(with, deployment()))).To(Equal([]string{"Namespace/shop created", "Deployment/web created"}))
		Expect(refusal(with, deployment(`{spec: {replicas: -1}}`))).To(beClassed(applier.ClassInvalid, ".spec.replicas"))
		Expect(wire.writes()).To(BeEmpty())
	})
})
