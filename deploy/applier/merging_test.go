package applier_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/openapi/openapitest"

	"github.com/applysim/applysim/deploy/applier"
)

var (
	serverSide = options{Strategy: applier.ServerSide}
	clientSide = options{Strategy: applier.ClientSide}
	forbidden  = apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "", errors.New("not for you"))
)

const (
	noReplicas = `{spec: {replicas: null}}`
	firstApp   = ".spec.template.spec.containers[0]"
)

var _ = Describe("merging", func() {
	under(merging, func(with options) {
		It("keeps what other managers added", func() {
			apply(with, deployment(podSpec(`securityContext: {runAsUser: 1}`)))
			applyAs("injector", parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {theirs: "1"}},
				spec: {strategy: {rollingUpdate: {maxSurge: 7}}, template: {spec: {securityContext: {fsGroup: 2}, containers: [{name: proxy, image: "proxy:1"}]}}}}`))
			next := deployment(`{spec: {strategy: {type: RollingUpdate}}}`)
			Expect(outcome(with, next)).To(Equal(applier.Configured))
			Expect(stored(next, ".metadata.annotations.theirs")).To(Equal("1"))
			Expect(stored(next, ".spec.strategy.rollingUpdate.maxSurge")).To(Equal("7"))
			Expect(stored(next, ".spec.template.spec.securityContext")).To(MatchJSON(`{"fsGroup":2}`))
			Expect(stored(next, ".spec.template.spec.containers[*].name")).To(Equal("app proxy"))
			Expect(outcome(with, next)).To(Equal(applier.Unchanged))
		})

		It("leaves the count to an autoscaler once the manifest drops replicas", func() {
			apply(with, deployment())
			autoscale(deployment(), 7)
			apply(with, deployment(noReplicas))
			Expect(stored(deployment(), ".spec.replicas")).To(Equal("7"))
		})

		It("warns when dropping replicas resets the count", func() {
			apply(with, deployment())
			Expect(apply(with, deployment(noReplicas))[0].Warnings).To(ConsistOf(ContainSubstring("from 3 to the default of 1")))
		})

		It("adds and removes the UDP twin of a TCP port", func() {
			tcp, udp := `{name: tcp, port: 53}`, `{name: udp, port: 53, protocol: UDP}`
			apply(with, service(`{spec: {ports: [`+tcp+`]}}`))
			apply(with, service(`{spec: {ports: [`+tcp+`, `+udp+`]}}`))
			Expect(stored(service(), ".spec.ports[*].protocol")).To(Equal("TCP UDP"))
			apply(with, service(`{spec: {ports: [`+tcp+`]}}`))
			Expect(stored(service(), ".spec.ports[*].protocol")).To(Equal("TCP"))
		})

		It("removes a key that is dropped from stringData", func() {
			apply(with, secret(`{stringData: {first: one, second: two}}`))
			Expect(outcome(with, secret(`{stringData: {first: one}}`))).To(Equal(applier.Configured))
			Expect(stored(secret(), ".data")).To(MatchJSON(`{"first":"b25l"}`))
		})

		It("compares quantities by value", func() {
			loose, canonical := deployment(container(`resources: {limits: {cpu: 0.5, memory: 2048Mi}}`)), deployment(container(`resources: {limits: {cpu: 500m, memory: 2Gi}}`))
			apply(with, loose)
			applyAs("second", canonical)
			Expect(outcome(with, loose)).To(Equal(applier.Unchanged))
			Expect(outcome(with, canonical)).To(Equal(applier.Unchanged))
		})

		It("leaves alone a string that only looks like a quantity", func() {
			apply(with, deployment(container(`env: [{name: LIMIT, value: 2000m}]`)))
			Expect(stored(deployment(), firstApp+".env[0].value")).To(Equal("2000m"))
		})

		It("applies an object that outgrows the last-applied annotation", func() {
			large := strings.Repeat("x", 300_000)
			apply(clientSide, configMap("a", `{small: "1"}`))
			apply(with, configMap("a", `{large: `+large+`, old: "1"}`))
			Expect(outcome(with, configMap("a", `{large: `+large+`}`))).To(Equal(applier.Configured))
			Expect(live(configMap("a", "{}")).Object["data"]).To(And(HaveLen(1), HaveKey("large")))
			Expect(outcome(with, configMap("a", `{large: `+large+`}`))).To(Equal(applier.Unchanged))
		})

		It("merges a custom resource's list by its keys", func() {
			apply(with, diskCRD(), disk(`{mounts: [{path: /old}]}`))
			applyAs("other", disk(`{mounts: [{path: /theirs}]}`))
			apply(with, disk(`{mounts: [{path: /new}]}`))
			Expect(strings.Fields(stored(disk("{}"), ".spec.mounts[*].path"))).To(ConsistOf("/new", "/theirs"))
			Expect(refusal(with, disk(`{mounts: [{path: /a}, {path: /a}]}`))).To(HaveField("Class", applier.ClassInvalid))
			Expect(refusal(with, disk(`{size: big}`))).To(beClassed(applier.ClassInvalid, ".spec.size"))
		})
	})

	It("merges a custom resource whose CRD may not be read", func() {
		apply(clientSide, diskCRD(), disk(`{size: 1, tier: fast}`))
		wire.on("GET", "/disks.test.example", always, answer(forbidden))
		apply(clientSide, disk(`{tier: fast}`))
		Expect(stored(disk("{}"), ".spec")).To(MatchJSON(`{"tier":"fast"}`))
	})

	It("takes the list keys of such a resource from OpenAPI", func() {
		apply(clientSide, diskCRD(), disk(`{mounts: [{path: /old}]}`))
		applyAs("other", disk(`{mounts: [{path: /theirs}]}`))
		wire.on("GET", "/disks.test.example", always, answer(forbidden))
		published := openapitest.NewFakeClient()
		published.PathsMap["apis/test.example/v1"] = openapitest.FakeGroupVersion{GVSpec: toJSON(parse(`{components: {schemas: {Disk: {
			x-kubernetes-group-version-kind: [{group: test.example, version: v1, kind: Disk}], type: object,
			properties: {spec: {type: object, properties: {mounts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [path], items: {type: object}}}}}}}}}`))}
		a := newApplier(func(c *applier.Config) { c.OpenAPI = published })
		Expect(errorOf(a.Apply(ctx, applier.Objects([]object{disk(`{mounts: [{path: /new}]}`)}), clientSide))).To(Succeed())
		Expect(stored(disk("{}"), ".spec.mounts[*].path")).To(Equal("/new /theirs"))
	})

	It("repairs a stored duplicate env name in one client-side apply", func() {
		kubectlApply(deployment(container(`env: [{name: MODE, value: fast}, {name: COLOUR, value: red}, {name: MODE, value: slow}]`)))
		apply(clientSide, deployment(container(`env: [{name: MODE, value: fast}, {name: COLOUR, value: red}]`)))
		Expect(stored(deployment(), firstApp+".env[*].value")).To(Equal("fast red"))
	})
})

var _ = Describe("a conflict", func() {
	BeforeEach(func() {
		apply(serverSide, deployment())
		autoscale(deployment(), 5)
	})

	It("names each field and manager, in a dry run too", func() {
		editAs(`the "editor"`, deployment(), podSpec(`containers: [{name: app, image: "web:2"}]`))
		for _, with := range []options{serverSide, dry(serverSide), recreating(serverSide)} {
			failure := refusal(with, deployment())
			Expect(failure.Class).To(Equal(applier.ClassConflict))
			Expect(failure.Conflicts).To(Equal([]applier.Conflict{
				{Field: ".spec.replicas", Manager: "autoscaler"},
				{Field: `.spec.template.spec.containers[name="app"].image`, Manager: `the "editor"`},
			}))
		}
		Expect(stored(deployment(), ".spec.replicas")).To(Equal("5"))
		Expect(clock.elapsed()).To(BeZero())
	})

	It("is settled by force, which never deletes", func() {
		Expect(outcome(options{Force: true}, deployment())).To(Equal(applier.Configured))
		Expect(stored(deployment(), ".spec.replicas")).To(Equal("3"))
		Expect(refusal(options{Force: true}, deployment(newSelector))).To(HaveField("Class", applier.ClassImmutable))
	})
})

var _ = Describe("changing strategy", func() {
	both, one := configMap("a", `{keep: "1", old: "1"}`), configMap("a", `{keep: "2"}`)

	for _, first := range strategies {
		for _, second := range merging {
			It("leaves no field stuck, from "+string(first)+" to "+string(second), func() {
				apply(options{Strategy: first}, both)
				editAs("other", both, `{data: {theirs: "1"}}`)
				wire.take()
				planned := apply(options{Strategy: second, DryRun: true}, one)[0]
				Expect(wire.writes()).To(BeEmpty())
				Expect(planned.Outcome).To(Equal(applier.Configured))
				Expect(planned.Live.Object["data"]).To(Equal(map[string]any{"keep": "2", "theirs": "1"}))

				Expect(outcome(options{Strategy: second}, one)).To(Equal(applier.Configured))
				Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"2","theirs":"1"}`))
			})
		}
	}

	It("changes no content on the way from client-side to server-side", func() {
		objects := []object{deployment(), statefulSet(), service(), job(), claim("1Gi")}
		apply(clientSide, objects...)
		Expect(summary(apply(dry(serverSide), objects...))).To(HaveEach(HaveSuffix("unchanged")))
		Expect(summary(apply(serverSide, objects...))).To(HaveEach(HaveSuffix("unchanged")))
		Expect(managers(deployment())).To(ConsistOf(manager + "/Apply"))
	})

	It("reports in a dry run only the conflicts that the move would not settle", func() {
		apply(clientSide, deployment())
		autoscale(deployment(), 5)
		Expect(refusal(dry(serverSide), deployment(podSpec(`containers: [{name: app, image: "web:2"}]`))).Conflicts).To(
			ConsistOf(applier.Conflict{Field: ".spec.replicas", Manager: "autoscaler"}))
	})

	It("keeps the baseline through a replace", func() {
		kubectlApply(one)
		apply(options{Strategy: applier.Replace}, both)
		kubectlApply(one)
		Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"2"}`))
	})

	It("takes turns with kubectl", func() {
		kubectlApply(both)
		Expect(outcome(clientSide, both)).To(Equal(applier.Unchanged))
		apply(clientSide, configMap("a", `{keep: "1", ours: "1"}`))
		Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"1","ours":"1"}`))
		version := stored(one, ".metadata.resourceVersion")
		kubectlApply(configMap("a", `{keep: "1", ours: "1"}`))
		Expect(stored(one, ".metadata.resourceVersion")).To(Equal(version))
		kubectlApply(one)
		Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"2"}`))
	})

	It("survives an annotation that cannot be read", func() {
		apply(clientSide, both)
		editAs("other", both, annotated(lastApplied+`: "{"`))
		Expect(apply(clientSide, one)[0].Warnings).To(ConsistOf(ContainSubstring("cannot be read")))
		Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"2"}`))
	})

	It("inherits kubectl's client-side fields when it applies the full manifest", func() {
		kubectlApply(both)
		apply(serverSide, configMap("a", `{keep: "3", old: "1"}`))
		apply(serverSide, one)
		Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"2"}`))
		Expect(managers(one)).To(ConsistOf(manager + "/Apply"))
	})

	It("takes no client-side fields over for a partial manifest", func() {
		kubectlApply(both)
		kubectlApply(deployment())
		partial := []object{configMap("a", `{extra: "3"}`), parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: blue}}}`)}
		apply(serverSide, partial...)
		Expect(apply(serverSide, partial...)[0].Warnings).To(ConsistOf(ContainSubstring("TakeOver")))
		Expect(stored(both, ".data")).To(MatchJSON(`{"keep":"1","old":"1","extra":"3"}`))
		Expect(stored(deployment(), ".spec.replicas")).To(Equal("3"))
	})

	under(merging, func(with options) {
		It("takes over from a named manager that kept no annotation", func() {
			with := with
			createAs("old-tool", both)
			editAs("other", both, `{data: {theirs: "1"}}`)
			with.TakeOver = []string{"old-tool"}
			apply(with, one)
			Expect(stored(one, ".data")).To(MatchJSON(`{"keep":"2","theirs":"1"}`))
		})
	})
})

var _ = Describe("what merging leaves behind", func() {
	under(merging, func(with options) {
		// repaired also checks what holds for every repair.
		repaired := func(manifest object) applier.Result {
			GinkgoHelper()
			editAs("bystander", manifest, `{metadata: {labels: {theirs: "1"}}}`)
			before := uid(manifest)
			wire.take()
			Expect(outcome(dry(recreating(with)), manifest)).To(Equal(applier.Configured))
			Expect(wire.writes()).To(BeEmpty())

			result := apply(recreating(with), manifest)[0]
			Expect(result.Outcome).To(Equal(applier.Configured))
			Expect(uid(manifest)).To(Equal(before))
			Expect(stored(manifest, ".metadata.labels.theirs")).To(Equal("1"))
			if with.Strategy == applier.ServerSide {
				Expect(managers(manifest)).NotTo(ContainElement(manager + "/Update"))
			}
			Expect(outcome(with, manifest)).To(Equal(applier.Unchanged))
			return result
		}

		// taken is for a repair that costs another manager a field, which server-side apply does only by force.
		taken := func(manifest object, conflicts ...applier.Conflict) {
			GinkgoHelper()
			if with.Strategy == applier.ServerSide {
				before := live(manifest)
				for _, with := range []options{dry(with), recreating(with)} {
					Expect(refusal(with, manifest)).To(And(HaveField("Class", applier.ClassConflict), HaveField("Conflicts", ConsistOf(conflicts))))
				}
				Expect(live(manifest)).To(Equal(before))
				with.Force = true
				DeferCleanup(func() { with.Force = false })
			}
			repaired(manifest)
		}
		operators := func(field string) applier.Conflict { return applier.Conflict{Field: field, Manager: "operator"} }
		const app = `.spec.template.spec.containers[name="app"]`

		It("is cleared of defaults, though another manager holds them", func() {
			apply(with, deployment())
			applyAs("operator", parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {strategy: {rollingUpdate: {maxSurge: 25%}}}}`))
			repaired(deployment(`{spec: {strategy: {type: Recreate}}}`))
		})

		It("is cleared when RollingUpdate becomes Recreate", func() {
			apply(with, deployment(container(`args: [old]`)))
			autoscale(deployment(), 5)
			repaired(deployment(noReplicas, `{spec: {strategy: {type: Recreate}}}`))
			Expect(stored(deployment(), ".spec.strategy")).To(MatchJSON(`{"type":"Recreate"}`))
			Expect(stored(deployment(), ".spec.replicas")).To(Equal("5"))
			Expect(stored(deployment(), firstApp+".args")).To(BeEmpty())
		})

		It("is cleared when a volume changes its source", func() {
			mounted := container(`volumeMounts: [{name: data, mountPath: /data}]`)
			createAs("old-tool", deployment(mounted, podSpec(`volumes: [{name: data, emptyDir: {}}, {name: theirs, emptyDir: {}}]`)))
			result := repaired(deployment(mounted, podSpec(`volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`)))
			Expect(stored(deployment(), ".spec.template.spec.volumes")).To(MatchJSON(`[{"name":"data","persistentVolumeClaim":{"claimName":"data"}},{"name":"theirs","emptyDir":{}}]`))
			Expect(result.Warnings).To(ConsistOf(ContainSubstring("removed .spec.template.spec.volumes[0].emptyDir")))
		})

		It("is cleared when someone else changed a probe's handler", func() {
			manifest := deployment(container(`livenessProbe: {httpGet: {port: 80}}`))
			apply(with, manifest)
			editAs("operator", manifest, container(`livenessProbe: {exec: {command: [ok]}, periodSeconds: 99}`))
			taken(manifest, operators(app+".livenessProbe.exec.command"))
			Expect(stored(manifest, firstApp+".livenessProbe.exec")).To(BeEmpty())
			Expect(stored(manifest, firstApp+".livenessProbe.httpGet.port")).To(Equal("80"))
			Expect(stored(manifest, firstApp+".livenessProbe.periodSeconds")).To(Equal("99"))
		})

		It("is cleared when someone else edited a port's number", func() {
			apply(with, service())
			editAs("operator", service(), `{spec: {ports: [{name: http, port: 81}, {name: metrics, port: 9090}]}}`)
			taken(service(), operators(`.spec.ports[port=81,protocol="TCP"]`))
			Expect(strings.Fields(stored(service(), ".spec.ports[*].port"))).To(ConsistOf("80", "9090"))
		})

		It("is cleared when a Service becomes an ExternalName", func() {
			apply(with, service())
			repaired(service(`{spec: {type: ExternalName, externalName: web.example, selector: null, ports: null}}`))
			Expect(stored(service(), ".spec.clusterIP")).To(BeEmpty())
		})

		It("is cleared when several things stand in the way at once", func() {
			apply(with, deployment())
			editAs("operator", deployment(), `{spec: {strategy: {rollingUpdate: {maxSurge: 2}}, template: {spec: {containers: [{name: app, image: "web:1",
				env: [{name: MODE, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: THEIRS, value: kept}]}]}}}}`)
			taken(deployment(`{spec: {strategy: {type: Recreate}}}`, container(`env: [{name: MODE, value: fast}]`)),
				operators(".spec.strategy.rollingUpdate.maxSurge"), operators(app+`.env[name="MODE"].valueFrom.fieldRef`))
			Expect(stored(deployment(), firstApp+".env")).To(MatchJSON(`[{"name":"MODE","value":"fast"},{"name":"THEIRS","value":"kept"}]`))
		})
	})
})
