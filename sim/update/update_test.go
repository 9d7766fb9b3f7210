package update_test

import (
	"os"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/applysim/applysim/sim/update"
)

const (
	created  = "  expect: {outcomes: {Deployment/web: created}}\n"
	slowWait = "- pods: {of: Deployment/web, readyAfter: 40s}\n" + web + "- wait: {objects: [Deployment/web]}\n"
	merge    = "- merge: {desired: {apiVersion: v1, kind: ConfigMap, data: {a: 'no'}}, live: {apiVersion: v1, kind: ConfigMap}, detectConflicts: true}\n"
	conflict = "{class: conflict, conflicts: [{field: .spec.replicas, manager: hpa}]}"
)

var _ = DescribeTable("a stale expectation is refreshed",
	func(ctx SpecContext, steps, before, after string) {
		scenarioYAML := func(expect string) string { return header + steps + "  expect: " + expect + " # why\n\n# end\n" }
		becomes(ctx, scenarioYAML(before), scenarioYAML(after))
	},
	Entry("an outcome", web, "{outcomes: {Deployment/default/web: unchanged}}", "{outcomes: {Deployment/default/web: created}}"),
	Entry("an error that is new", web+hpa+web, "{outcomes: {Deployment/web: configured}}", "{outcomes: {Deployment/web: failed}, error: "+conflict+"}"),
	Entry("an error that has gone", web, "{error: {class: invalid}, outcomes: {Deployment/web: failed}}", "{outcomes: {Deployment/web: created}}"),
	Entry("an error that was all that was expected", web, "{error: {}}", "{outcomes: {Deployment/web: created}}"),
	Entry("an error of another class", web+hpa+web, "{error: {class: invalid, fields: [.spec]}}",
		"{error: {class: conflict, fields: [.spec.replicas], conflicts: [{field: .spec.replicas, manager: hpa}]}}"),
	Entry("a conflict with someone else", web+hpa+web,
		"{error: {conflicts: [{manager: vpa, field: .spec.replicas}]}}", "{error: {conflicts: [{manager: hpa, field: .spec.replicas}]}}"),
	Entry("errors by object", web+hpa+web, "{errors: {Deployment.apps/web: {class: invalid}}}", "{errors: {Deployment.apps/web: "+conflict+"}}"),
	Entry("a verdict", "- wait: {objects: [Deployment/web], timeout: 5s}\n", "{verdict: [ready, failed]}", "{verdict: timeout}"),
	Entry("a window of time", slowWait, "{elapsed: {min: 10s, max: 15s}}", "{elapsed: {min: 40s, max: 45s}}"),
	Entry("a time limit, which is not just raised", slowWait, "{elapsed: {max: 15s}}", "{elapsed: {max: 40s, min: 25s}}"),
	Entry("a least time, which is not just lowered", slowWait, "{elapsed: {min: 1m}}", "{elapsed: {min: 40s, max: 40s}}"),
	Entry("a merge", merge, "{result: {kind: ConfigMap, apiVersion: v1, data: {a: b, c: d}}}", `{result: {kind: ConfigMap, apiVersion: v1, data: {a: "no"}}}`),
)

var _ = DescribeTable("what is expected of an object is refreshed",
	func(ctx SpecContext, name, before, after string) {
		scenarioYAML := func(expect string) string {
			return header + web + hpa + "  expect: {objects: {" + name + ": " + strings.NewReplacer("<", "{spec: {template: {spec: {containers: [", ">", "]}}}}").Replace(expect) + "}}\n"
		}
		becomes(ctx, scenarioYAML(before), scenarioYAML(after))
	},
	Entry("a value", "Deployment/web", "{match: {spec: {replicas: 2, revisionHistoryLimit: 0xA}}}", "{match: {spec: {replicas: 5, revisionHistoryLimit: 0xA}}}"),
	Entry("a keyed item", "Deployment/web", "{match: <{name: side, image: old}, {name: app, args: [a]}>}", "{match: <{name: side, image: side:1}, {name: app, args: [a, b]}>}"),
	Entry("a field that has gone", "Deployment/web", "{match: {spec: {paused: true}}}", "{absent: [.spec.paused]}"),
	Entry("an item that has gone", "Deployment/web", "{match: <{name: old}, {name: app}>}", `{match: <{name: app}>, absent: ['.spec.template.spec.containers[name="old"]']}`),
	Entry("a field that has come", "Deployment/web",
		`{match: <{name: app, image: web:1}>, absent: ['.spec.template.spec.containers[name="app"].args', .spec.paused]}`,
		"{match: <{name: app, image: web:1, args: [a, b]}>, absent: [.spec.paused]}"),
	Entry("owners", "Deployment/web", "{owners: {.spec.replicas: [subject], .spec.selector: []}}", "{owners: {.spec.replicas: [hpa], .spec.selector: [subject]}}"),
	Entry("an object that has come", "Deployment/web", "{exists: false}", "{exists: true}"),
	Entry("an object that has gone", "ConfigMap/old", "{exists: true}", "{exists: false}"),
)

var _ = Describe("filling in", func() {
	const release = `- apply: {files: [web.yaml], overlay: {Deployment/web: {spec: {template: {spec: {containers: [{name: app, image: "web:2"}]}}}}}}` + "\n"

	It("says how each step ended and what it changed, for all strategies", func(ctx SpecContext) {
		const both = "version: 1\nname: a\nsteps:\n"
		becomes(ctx, both+web+"\n# Next.\n"+release+"- advance: 1s\n- wait: {objects: [Deployment/web]} # soon\n"+merge,
			both+web+created+"\n# Next.\n"+release+`  expect:
    outcomes: {Deployment/web: configured}
    objects:
      Deployment/web:
        match: {spec: {template: {spec: {containers: [{name: app, image: web:2}]}}}}
        absent:
          - '.spec.template.spec.containers[name="app"].args'
          - '.spec.template.spec.containers[name="side"]'
- advance: 1s
- wait: {objects: [Deployment/web]} # soon
  expect: {verdict: ready}
`+merge+`  expect: {result: {apiVersion: v1, kind: ConfigMap, data: {a: "no"}}}`+"\n")
	})

	It("passes over a step that sets the stage, unless its expect is empty", func(ctx SpecContext) {
		const last = web + "  expect: {outcomes: {Deployment/web: unchanged}}\n"
		becomes(ctx, header+web+"  expect: {}\n"+web+last, header+web+created+web+last)
	})

	It("gives the group of a kind that two groups have", func(ctx SpecContext) {
		const twins = `- edit:
    create:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: deployments.a.io}
      spec:
        group: a.io
        scope: Namespaced
        names: {kind: Deployment, plural: deployments}
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
- apply: {files: [web.yaml], objects: [{apiVersion: a.io/v1, kind: Deployment, metadata: {name: web}}]}
`
		becomes(ctx, header+twins, header+twins+"  expect: {outcomes: {Deployment.a.io/web: created, Deployment.apps/web: created}}\n")
	})

	It("lists each change by its new line", func(ctx SpecContext) {
		Expect(updating(ctx, header+web+"  expect: {}\n"+web+"  expect: {error: {}, outcomes: {Deployment/web: failed}}\n").Changes).To(Equal([]string{
			`a.scenario.yaml:6: expect.outcomes is now {"Deployment/web":"created"}`,
			"a.scenario.yaml:8: expect.error is removed",
			`a.scenario.yaml:8: expect.outcomes.Deployment/web is now "unchanged"`,
		}))
	})
})

var _ = Describe("the file", func() {
	It("keeps its encoding and its line ends", func(ctx SpecContext) {
		windows := func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		}
		becomes(ctx, windows(header+web), windows(header+web+created))
	})

	It("is replaced whole, behind its link and with its permissions", func(ctx SpecContext) {
		if runtime.GOOS == "windows" {
			Skip("Windows has neither")
		}
		write(file, header+web)
		Expect(os.Chmod(file, 0o640)).To(Succeed())
		Expect(os.Symlink(file, "link.yaml")).To(Succeed())
		Expect(os.Link(file, "old.yaml")).To(Succeed())
		Expect(update.File(ctx, "link.yaml", options)).To(HaveField("Changes", HaveLen(1)))
		Expect(saved()).To(Equal(header + web + created))
		Expect(os.Readlink("link.yaml")).To(Equal(file))
		Expect(os.Stat(file)).To(HaveField("Mode()", os.FileMode(0o640)))
		Expect(os.ReadFile("old.yaml")).To(BeEquivalentTo(header+web), "the old file was written in place")
		Expect(os.ReadDir(".")).To(HaveLen(5))
	})

	It("stays as it is if it is read-only", func(ctx SpecContext) {
		write(file, header+web)
		Expect(os.Chmod(file, 0o444)).To(Succeed())
		_, err := update.File(ctx, file, options)
		Expect(err).To(MatchError("a.scenario.yaml: cannot write it: the file is read-only"))
		Expect(saved()).To(Equal(header + web))
	})
})
