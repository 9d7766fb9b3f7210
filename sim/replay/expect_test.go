package replay_test

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/subject"
)

var _ = Describe("expectations", func() {
	const server = `Deployment/shop.spec.template.spec.containers[name="server"]`
	container := func(fields string) string {
		return "match: {spec: {template: {spec: {containers: [{name: server, " + fields + "}]}}}}"
	}

	DescribeTable("of an object name each value that differs",
		func(ctx SpecContext, expected string, want ...string) {
			result := play(ctx, subject.Builtin(), applyShop+"\n  expect:\n    objects:\n      Deployment/shop:\n        "+expected)
			Expect(complaints(result)).To(HaveExactElements(want))
		},
		Entry("a subset that holds", container("ports: [{containerPort: 53, name: udp}]")),
		Entry("two wrong values, each on its line", "match:\n          spec:\n            replicas: 3\n            paused: true",
			"12 match Deployment/shop.spec.paused: true | (absent)", "11 match Deployment/shop.spec.replicas: 3 | 2"),
		Entry("text for a number", `match: {spec: {replicas: "2"}}`, `9 match Deployment/shop.spec.replicas: "2" | 2`),
		Entry("null for absent", "match: {spec: {paused: null}}", "9 match Deployment/shop.spec.paused: null | (absent)"),
		Entry("empty for absent", container("env: []"), "9 match "+server+".env: [] | (absent)"),
		Entry("empty for full", "match: {spec: {selector: {}}}", `9 match Deployment/shop.spec.selector: {} | {"matchLabels":{"app":"shop"}}`),
		Entry("part of a plain list", container("args: [a]"), "9 match "+server+`.args: ["a"] | ["a","b"]`),
		Entry("a plain list's order", container("args: [b, a]"), "9 match "+server+`.args[0]: "b" | "a"`, "9 match "+server+`.args[1]: "a" | "b"`),
		Entry("one item for two", container("ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: UDP}]"),
			"9 match "+server+`.ports[containerPort=53,protocol="UDP"]: {"containerPort":53,"protocol":"UDP"} | (absent)`),
		Entry("a path that is there", "absent: [.spec.replicas]", "9 absent Deployment/shop.spec.replicas: (absent) | 2"),
		Entry("too few owners", "owners: {.spec.replicas: []}", "9 owners Deployment/shop.spec.replicas: [] | [subject]"),
		Entry("too many owners", "owners: {.spec.replicas: [subject, hpa]}", "9 owners Deployment/shop.spec.replicas: [hpa, subject] | [subject]"),
		Entry("existence", "exists: false", "9 exists Deployment/shop: false: the object does not exist | true: the object exists"),
		Entry("a false expression", "cel: [object.spec.replicas > 2]", "9 cel Deployment/shop: object.spec.replicas > 2 | false, where object.spec.replicas is 2"),
		Entry("an expression that fails", "cel: [object.spec.paused]", "9 cel Deployment/shop: object.spec.paused | an error: no such key: paused"),
	)

	It("does not find paths absent from an object that is itself absent", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), applyShop+"\n  expect: {objects: {Deployment/shoe: {absent: [.spec.paused]}}}"))).
			To(ConsistOf(HavePrefix("6 exists Deployment/shoe")))
	})

	const noImage = "apply: {files: [shop.yaml], overlay: {Deployment/shop: {spec: {template: {spec: {containers: [{name: server}]}}}}}}"
	DescribeTable("of an error",
		func(ctx SpecContext, step string, want ...string) {
			found := complaints(play(ctx, subject.Builtin(), step))
			Expect(found).To(HaveLen(len(want)))
			for i := range want {
				Expect(found[i]).To(HavePrefix(want[i]))
			}
		},
		Entry("take a field by index", noImage+"\n  expect: {error: {fields: ['.spec.template.spec.containers[0].image']}}"),
		Entry("take a field by key", noImage+"\n  expect: {error: {fields: ['.spec.template.spec.containers[name=\"server\"].image']}}"),
		Entry("want the same fields", noImage+"\n  expect: {error: {fields: []}}", "6 error.fields Deployment/shop: [] | [.spec.template.spec.containers[0].image]"),
		Entry("want the class", noImage+"\n  expect: {error: {class: immutable}}", "6 error.class Deployment/shop: immutable | invalid: "),
		Entry("want the conflicts", noImage+"\n  expect: {error: {conflicts: [{field: .spec, manager: hpa}]}}", "6 error.conflicts Deployment/shop: [.spec held by hpa] | []"),
		Entry("fail if it does not come", applyShop+"\n  expect: {error: {class: conflict}}", "6 error.class : conflict | no error"),
		Entry("fail if it was not expected", noImage+"\n  expect: {outcomes: {Deployment/shop: failed}}", "5 error Deployment/shop: no error | invalid: "),
		Entry("go by object", noImage+"\n  expect: {errors: {Deployment/other: {}}}", "6 error.class Deployment/other: an error | no error", "5 error Deployment/shop: no error"),
		Entry("cover edits", "edit: {delete: ConfigMap/none}\n  expect: {error: {class: not-found}}"),
		Entry("tell too large from invalid",
			"apply: {strategy: client-side, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: big}, data: {a: "+strings.Repeat("x", 1100<<10)+"}}]}"+
				"\n  expect: {error: {class: too-large}}"),
	)

	It("hold a dry run's plan to what the real apply would do", func(ctx SpecContext) {
		const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {v: %s}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		Expect(complaints(play(ctx, subject.Builtin(),
			"apply: {objects: ["+fmt.Sprintf(claim, "a")+"]}",
			"apply: {dryRun: true, strategy: force-replace, objects: ["+fmt.Sprintf(claim, "b")+"]}\n  expect: {outcomes: {PersistentVolumeClaim/data: configured}}",
			"apply: {dryRun: true, createNamespace: true, files: [shop.yaml], overlay: {Deployment/shop: {metadata: {namespace: new}, spec: {replicas: -1}}}}"+
				"\n  expect: {errors: {Deployment/new/shop: {}}}",
			applyTheme,
			"edit: {object: ConfigMap/theme, patch: {metadata: {finalizers: [a.example/b]}}}",
			"edit: {delete: ConfigMap/theme}",
			strings.Replace(applyTheme, "{", "{dryRun: true, ", 1)+"\n  expect: {outcomes: {ConfigMap/theme: recreated}}",
		))).To(BeEmpty())
	})

	It("can be about a CRD that the server will never serve", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), `apply: {objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
    metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
    conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {namespace: a, name: b}}}}}}]}
  expect: {error: {class: other}}`))).To(BeEmpty())
	})

	It("do not put a failure down to a fault that the subject retried past", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), "fault: {verb: write, dryRuns: true, status: 500}",
			"apply: {files: [shop.yaml], overlay: {Deployment/shop: {spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A}, {name: A}]}]}}}}}}"+
				"\n  expect: {error: {class: invalid}}"))).To(BeEmpty())
	})

	It("put a dry run's failure down to the server's refusal, and not to a fault on a probe", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), applyTheme, "edit: {manager: tuner, object: ConfigMap/theme, patch: {data: {colour: red}}}",
			"fault: {verb: create, dryRuns: true, status: 409}", "fault: {verb: apply, dryRuns: true, status: 500}",
			strings.Replace(applyTheme, "{", "{dryRun: true, ", 1)+"\n  expect: {error: {conflicts: [{field: .data.colour, manager: tuner}]}}"))).To(BeEmpty())
	})

	It("find a Job with a null created, though the reply was lost", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), "fault: {verb: write, loseReply: true}",
			"apply: {objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {completions: null, "+
				"template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}]}\n  expect: {outcomes: {Job/once: created}}"))).To(BeEmpty())
	})

	It("find a null that is a value still there after a repair", func(ctx SpecContext) {
		const widget = "apply: {objects: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {mode: null%s}}], force: true}"
		Expect(complaints(play(ctx, subject.Builtin(), `edit: {create: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
    metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
      x-kubernetes-validations: [{rule: '!(has(self.a) && has(self.b))'}],
      properties: {a: {type: string}, b: {type: string}, mode: {type: string, nullable: true, default: auto}}}}}}}]}}}`,
			fmt.Sprintf(widget, ""), "edit: {object: Widget/w, patch: {spec: {a: x}}}",
			fmt.Sprintf(widget, ", b: z")+"\n  expect: {objects: {Widget/w: {match: {spec: {mode: null, b: z}}}}}"))).To(BeEmpty())
	})

	It("tells an immutable edit from an invalid one", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), applyShop,
			"edit: {object: Deployment/shop, patch: {spec: {replicas: -1}}}\n  expect: {error: {class: invalid, fields: [.spec.replicas]}}",
			"edit: {object: Deployment/shop, patch: {spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}}"+
				"\n  expect: {error: {class: immutable, fields: [.spec.selector]}}",
		))).To(BeEmpty())
	})

	It("of a wait name the verdict, the reason and each bound", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), "pods: {of: Deployment/shop, readyAfter: 100s}", applyShop,
			"wait: {objects: [Deployment/shop]}\n  expect: {verdict: failed, reason: crash, elapsed: {min: 130s, max: 1m}}",
		))).To(HaveExactElements(
			"8 verdict : failed | ready after 1m40s", `8 reason : an explanation that contains "crash" | none`,
			"8 elapsed : at least 130s (2m10s) | 1m40s", "8 elapsed : at most 1m | 1m40s",
		))
	})

	It("stop the scenario at the first step that fails", func(ctx SpecContext) {
		result := play(ctx, subject.Builtin(), applyTheme, applyTheme+created, applyShop)
		Expect(complaints(result)).To(ConsistOf("7 outcomes ConfigMap/theme: created | unchanged"))
		Expect(result.Steps).To(HaveExactElements(HaveField("Status", reports.Passed), HaveField("Status", reports.Failed), HaveField("Status", reports.NotRun)))
	})

	It("fail a step whose fault was never injected", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), "fault: {verb: delete, status: 500}", applyTheme+created))).
			To(ConsistOf("5 fault : at least 1 delete request(s) to inject the fault into | 0"))
	})

	It("keep Secret values out of the whole result", func(ctx SpecContext) {
		secret := "apply: {strategy: client-side, objects: [{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {pin: %q, word: %s}}]}"
		result := play(ctx, subject.Builtin(), fmt.Sprintf(secret, "917", "first-secret"),
			fmt.Sprintf(secret, "823", "second-secret")+"\n  expect: {objects: {Secret/key: {absent: [.data, .metadata.annotations], match: {data: {pin: eA==}}}}}")
		Expect(complaints(result)).To(HaveLen(3))
		result.WallSeconds = 0
		Expect(json.Marshal(result)).NotTo(MatchRegexp(`first-secret|second-secret|Zmlyc3Qtc2VjcmV0|c2Vjb25kLXNlY3JldA|917|823|OTE3|ODIz`))
	})
})
