package scenario_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/scenario"
)

func refusesStep(step, cause string) {
	GinkgoHelper()
	Expect(refusal(withStep(step))).To(Equal("s.yaml:4: " + cause))
}

var _ = DescribeTable("a file is refused",
	func(text, message string) { Expect(refusal(text)).To(Equal("s.yaml:" + message)) },
	Entry(nil, "# nothing\n", "1: the file is empty"),
	Entry(nil, "- a\n", "1: the file must be a mapping, not a list"),
	Entry(nil, withStep(sound)+"---\nname: b\n", "7: a second document starts here; a file holds one scenario"),
	Entry(nil, configMap, `1: this is a manifest, not a scenario; a scenario names it under "apply: {files: [...]}"`),
	Entry(nil, "name: a\nversion: 2\nnew: key\n", "2: the version must be the number 1, which is the only one that this applysim reads"),
	Entry(nil, "name: a\nsteps: []\n", `1: the file needs the key "version"`),
	Entry(nil, "version: 1\nname: a\nstep: []\n", `3: unknown key "step" in the file; did you mean "steps"?`),
	Entry(nil, "version: 1\nname: a\nsteps:\n", `3: "steps" has no value`),
	Entry(nil, "version: 1\nname: a\nsteps: []\n", "3: the scenario has no steps"),
	Entry(nil, "version: 1\nname: ' '\nsteps: []\n", "2: the name must be one line of text"),
	Entry(nil, withStep(sound)+"name: b\n", `6: key "name" is repeated; it is first on line 2`),
	Entry(nil, withStep(sound)+"level: must\n", `6: unknown value for "level": "must"; use one of optional, required`),
	Entry(nil, withStep(sound)+"tags: a\n", `6: "tags" must be a list, not a single value`),
	Entry(nil, withStep(sound)+"needs: [prun]\n", `6: unknown value for an item of "needs": "prun"; did you mean "prune"?`),
	Entry(nil, withStep(sound)+"strategies: []\n", "6: with no strategy the scenario would never run"),
	Entry(nil, withStep(sound)+"strategies:\n- replace\n- replace\n", `8: strategy "replace" is repeated`),
	Entry(nil, withStep(sound)+"waive: {no-early-ready: ''}\n", "6: waiving no-early-ready needs a reason"),
	Entry(nil, withStep(sound)+"waive: {no-early-redy: a}\n", `6: unknown key of "waive": "no-early-redy"; did you mean "no-early-ready"?`),
	Entry("with all of its faults", withStep("{advance: soon}\n- {wiat: {}}"),
		`4: "advance": "soon" is not a duration such as 30s, 5m or 1h30m`+"\n"+`s.yaml:5: unknown key "wiat" in an item of "steps"; did you mean "wait"?`),
	Entry("on the line of the value", withStep(applyWeb+"\n  expect:\n    objects:\n      Deployment/web:\n        match:\n          spec:\n            replcas: 1"),
		`10: unknown field "replcas"; did you mean "replicas"?`),
)

var _ = DescribeTable("a step is refused", refusesStep,
	Entry(nil, "name: a", "a step needs one of apply, setup, edit, pods, status, load, wait, advance, merge, fault or webhook"),
	Entry(nil, "webhook: {kinds: [Pod]}", "a webhook needs one of deny, patch, down or remove"),
	Entry(nil, "webhook: {down: true}", `a webhook needs "kinds", such as [Deployment]`),
	Entry(nil, "webhook: {kinds: [Pods], down: true}", `unknown kind "Pods"; did you mean "Pod"?`),
	Entry(nil, "webhook: {name: policy, kinds: [Pod], down: true}", `"policy" is not a webhook's name: that is a domain of three parts or more, such as policy.example.com`),
	Entry(nil, "webhook: {kinds: [Pod], down: true, status: 500}", `"status" means nothing beside "down"`),
	Entry(nil, "webhook: {kinds: [Pod], deny: never, status: 200}", "200 is not an HTTP error such as 400, 403 or 422"),
	Entry(nil, "webhook: {kinds: [Pod], down: true, when: self.x}", "compilation failed: ERROR: <input>:1:1: undeclared reference to 'self' (in container '')"),
	Entry(nil, "webhook: {kinds: [Pod], operations: [DELETE], patch: {a: b}}", "a DELETE has no object to patch"),
	Entry(nil, "webhook: {remove: true}", "there is no webhook webhook.example.com to remove"),
	Entry(nil, "{advance: 1s, "+applyWeb+"}", "a step takes only one of advance and apply"),
	Entry(nil, "advance: 5", `"advance": "5" is not a duration such as 30s, 5m or 1h30m`),
	Entry(nil, "advance: -5s", `"advance": "-5s" is not a duration such as 30s, 5m or 1h30m`),
	Entry(nil, "advance: [5s]", `"advance" must be a single value, not a list`),

	Entry(nil, "apply: {}", `there is nothing to apply; give "files", "kustomize" or "objects"`),
	Entry(nil, "apply: {force: maybe}", `"force" must be true or false, not "maybe"`),
	Entry(nil, "apply: {files: ['https://example.com/a.yaml']}", `"https://example.com/a.yaml" is a URL; a scenario reads only files`),
	Entry(nil, "apply: {objects: [{apiVersion: v1, kind: Pod, metadata: {generateName: a-}}]}",
		"the manifest has no metadata.name; generateName cannot stand in for it"),
	Entry(nil, "apply: {objects: [a]}", `an item of "objects" must be a mapping, not a single value`),
	Entry(nil, "apply: {objects: [{kind: Pod}]}", "the manifest has no apiVersion"),
	Entry(nil, "apply: {objects: ["+configMap+", "+configMap+"]}", "ConfigMap/notes is repeated in one apply; it is first at s.yaml:4"),
	Entry(nil, "apply: {objects: ["+configMap+"], without: [ConfigMap/note]}", `this step applies no ConfigMap/note; did you mean "ConfigMap/notes"?`),
	Entry(nil, "apply: {objects: ["+configMap+"], overlay: {Deployment/web: {}}}", "this step applies no Deployment/web; use one of ConfigMap/notes"),
	Entry(nil, "apply: {objects: ["+configMap+"], overlay: {ConfigMap/notes: {metadata: null}}}", "the manifest has no metadata.name"),

	Entry(nil, "edit: {object: Pod/a}", "an edit needs one of patch, apply, create or delete"),
	Entry(nil, "edit: {object: Pod/a, patch: {}, delete: true}", "an edit takes only one of delete and patch"),
	Entry(nil, "edit: {patch: {}}", `"patch" needs an "object"`),
	Entry(nil, "edit: {delete: Pod/a, manager: subject}", `"subject" stands for the subject; an edit is by someone else`),
	Entry(nil, "edit: {delete: Pod/a, force: true}", `"force" means nothing beside "delete"`),
	Entry(nil, "edit: {delete: Pod/a, subresource: status}", `"subresource" means nothing beside "delete"`),
	Entry(nil, "edit: {create: "+configMap+", propagation: Orphan}", `"propagation" means nothing beside "create"`),
	Entry(nil, "edit: {create: "+configMap+", object: Pod/a}", `"create" writes ConfigMap/notes, not Pod/a`),
	Entry(nil, "edit: {delete: web}", `"web" is not an object such as Deployment/web or Deployment/shop/web`),
	Entry(nil, "edit: {delete: deployment/web}", `unknown kind "deployment"; did you mean "Deployment"?`),

	Entry(nil, "load: {of: Deployment/web, replicas: 3}", "a Deployment measures no load; name a HorizontalPodAutoscaler"),
	Entry(nil, "load: {of: HorizontalPodAutoscaler/web}", `"load" needs the key "replicas"`),
	Entry(nil, "pods: {readyAfter: 1s}", `"pods" needs the key "of"`),
	Entry(nil, "pods: {of: ConfigMap/spare}",
		"a ConfigMap has no pods; name one of Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, Pod, PersistentVolumeClaim, Service, Ingress"),
	Entry(nil, "pods: {of: Deployment/web, stuck: a, readyAfter: 1s}", `pods are either "stuck" or "readyAfter" some time, not both`),
	Entry(nil, "pods: {of: Job/a, exitCode: -1}", `"exitCode" must be a whole number from 0 up, not "-1"`),
	Entry(nil, "pods: {of: Job/a, exitCode: 4294967296}", `"exitCode" is over the limit of 2147483647`),
	Entry(nil, "status: {of: Pod/a, script: []}", "the script is empty"),
	Entry(nil, "status: {of: Pod/a, script: [{after: 2s, status: {}, truth: ready}, {status: {}, truth: failed}]}",
		`"after" counts from the step, so it cannot go down`),

	Entry(nil, "wait: {objects: []}", "there is nothing to wait for"),
	Entry(nil, "wait: {objects: [Pod/a], timeout: 0s}", "the timeout must be above 0s"),
	Entry(nil, "wait: {objects: [Pod/a], rules: {Pdo: {ready: self.a}}}", `unknown kind "Pdo"; did you mean "Pod"?`),
	Entry(nil, "wait: {objects: [Pod/a], rules: {Pod: {ready: self.a, failed: '1'}}}", "the CEL expression gives int, not true or false"),

	Entry(nil, "merge: {desired: {apiVersion: v1}, live: {}}", "the manifest has no kind"),
	Entry(nil, "merge: {desired: "+configMap+", live: {}, crd: "+configMap+"}", `"crd" must be a CustomResourceDefinition of apiextensions.k8s.io/v1`),

	Entry(nil, "fault: {verb: get}", "a fault needs one of status, delay, loseReply, dropWatch, before, kill or cache"),
	Entry(nil, "fault: {status: 500, kill: true}", "a fault takes only one of kill and status"),
	Entry(nil, "fault: {status: 200}", "200 is not an HTTP error such as 409, 429 or 500"),
	Entry(nil, "fault: {status: 409, retryAfter: 1s}", `"retryAfter" goes with a status of 429 or 5xx`),
	Entry(nil, "fault: {dropWatch: true, verb: get}", `"dropWatch" applies only to watches`),
	Entry(nil, "fault: {kill: true, times: 0}", `"times" must be at least 1`),
	Entry(nil, "fault: {before: [{patch: {}}]}", `"patch" needs an "object"`),
)

var _ = DescribeTable("an expectation is refused",
	func(expect, cause string) { refusesStep("{"+applyWeb+", expect: "+expect+"}", cause) },
	Entry(nil, "{}", `"expect" expects nothing; fill it in, or have "applysim run --update" do so`),
	Entry(nil, "{outcomes: {}, mayFail: false}", `"expect" expects nothing; fill it in, or have "applysim run --update" do so`),
	Entry(nil, "{outcome: {}}", `unknown key "outcome" in "expect"; did you mean "outcomes"?`),
	Entry(nil, "{outcomes: {Deployment/web: create}}", `unknown value for "Deployment/web": "create"; did you mean "created"?`),
	Entry(nil, "{verdict: ready}", `"verdict" cannot be expected of "apply", only of wait`),
	Entry(nil, "{error: {}, errors: {Deployment/web: {}}}", `"error" cannot go with "errors", with "result", or with a delayed edit`),
	Entry(nil, "{error: {}, mayFail: true}", `"mayFail" cannot go with an expected error`),
	Entry(nil, "{error: {conflicts: [{field: .a}]}}", `an item of "conflicts" needs the key "manager"`),
	Entry(nil, "{elapsed: {min: 0s}}", `"elapsed" needs a "max", or a "min" above 0s`),
	Entry(nil, "{objects: {Deployment/web: {match: {}}}}", "nothing is expected of Deployment/web"),
	Entry(nil, "{objects: {Deployment/web: {exists: false, absent: [.spec]}}}", "an object that does not exist has no content to check"),
	Entry(nil, "{objects: {Deployment/web: {absent: [.spec.replcas]}}}", `path .spec.replcas: .spec has no field "replcas"; try "replicas"`),
	Entry(nil, "{objects: {Deployment/web: {owners: {.spec.replcas: []}}}}", `path .spec.replcas: .spec has no field "replcas"; try "replicas"`),
	Entry(nil, "{objects: {Deployment/web: {match: {spec: {template: {spec: {containers: [{image: a}]}}}}}}}",
		"items of this list are matched by key, so give name"),
	Entry(nil, "{objects: {Deployment/web: {cel: [self.a]}}}", "invalid CEL at column 1: undeclared reference to 'self' (in container '')"),
	Entry(nil, "{objects: {Deployment/web: {cel: [1 == 1]}}}", `the expression reads neither "object" nor "before", so it checks nothing`),
)

var _ = Describe("what would pass for the wrong reason", func() {
	const header = "version: 1\nname: a\nsteps:\n- "

	DescribeTable("is refused in a step", refusesStep,
		Entry(nil, "pods: {of: Deployment/wbe, stuck: a}", `no step writes Deployment/wbe; did you mean "Deployment/web"?`),
		Entry(nil, "pods: {of: StatefulSet/web, stuck: a}", `no step writes StatefulSet/web; did you mean "Deployment/web"?`),
		Entry(nil, "wait: {objects: [Deployment/shop/web], deleted: true}", `no step writes Deployment/shop/web; did you mean "Deployment/web"?`),
		Entry(nil, "fault: {object: ConfigMap/spar, kill: true, optional: true}", `no step writes ConfigMap/spar; did you mean "ConfigMap/spare"?`),
		Entry(nil, "{advance: 1s, expect: {objects: {Deployment/Web: {exists: false}}}}", `no step writes Deployment/Web; did you mean "Deployment/web"?`),
		Entry(nil, "wait: {objects: [Pod/a], rules: {Job: {ready: self.a}}}", "the rule would judge nothing: this step waits for no Job to be ready"),
		Entry(nil, "{edit: {delete: Pod/a, after: 1s}, expect: {mayFail: true}}", "a delayed edit must succeed"),
	)

	DescribeTable("is refused as a whole scenario",
		func(steps, message string) { Expect(refusal(header + steps)).To(Equal("s.yaml:" + message)) },
		Entry(nil, applyWeb, `3: the scenario expects nothing; give a step an "expect", or have "applysim run --update" fill them in`),
		Entry(nil, sound+"\n- fault: {kill: true}\n- advance: 1s", "5: no apply or wait follows this fault"),
		Entry(nil, sound+"\n- edit: {delete: Deployment/web, after: 1s}", "5: the edit would never happen: no apply, wait or advance follows it"),
		Entry(nil, "{edit: {delete: Pod/a}, expect: {mayFail: true}}", "3: the scenario cannot fail: it accepts every result, and no invariant is left to check"),
		Entry(nil, "{wait: {objects: [Pod/a]}, expect: {verdict: [ready, failed, timeout]}}\nwaive: {no-early-ready: why not}",
			"3: the scenario cannot fail: it accepts every result, and no invariant is left to check"),
	)

	It("does not include a workload that the subject may make", func() {
		Expect(parse(withStep("pods: {of: Deployment/cache, stuck: a}"))).NotTo(BeNil())
	})

	DescribeTable("does not include a scenario that leaves it all to the invariants",
		func(step string, only bool) {
			loaded, err := parse(header + step)
			Expect(err).NotTo(HaveOccurred())
			Expect(loaded.ChecksOnlyInvariants()).To(Equal(only))
		},
		Entry(nil, "{"+applyWeb+", expect: {mayFail: true}}", true),
		Entry(nil, "{wait: {objects: [Pod/a]}, expect: {verdict: [ready, failed, timeout]}}", true),
		Entry(nil, "{wait: {objects: [Pod/a]}, expect: {verdict: [failed, failed, timeout]}}", false),
		Entry(nil, "{"+applyWeb+", expect: {mayFail: true, objects: {Deployment/web: {exists: true}}}}", false),
	)
})

var _ = Describe("the limits", func() {
	const workload = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: w%d}, spec: {replicas: %d}}"

	const tooMuchMemory = "the manifests up to here need more than the limit of 1024 MiB of memory; split them, or raise it with GOMEMLIMIT, as in GOMEMLIMIT=4GiB"

	It("count the pods of all workloads in all steps", func() {
		var steps []string
		for i := range 6 {
			steps = append(steps, "apply: {objects: ["+fmt.Sprintf(strings.Replace(workload, "replicas:", "template: {}, replicas:", 1), i, 9000)+"]}")
		}
		Expect(refusal(withStep(strings.Join(steps, "\n- ")))).To(Equal("s.yaml:9: " + tooMuchMemory))
	})

	It("count each write to a large object", func() {
		large := "apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: " + strings.Repeat("x", 1<<20) + "}}]}"
		edits := strings.Repeat("\n- edit: {object: ConfigMap/a, patch: {data: {b: c}}}\n- edit: {object: ConfigMap/a, patch: {data: {b: d}}}", 100)
		Expect(refusal(withStep(large + edits))).To(MatchRegexp(`^s.yaml:1\d\d: ` + tooMuchMemory + "$"))
	})

	It("name the file and line of a manifest with too many replicas", func() {
		Expect(scenario.ParseManifests("m.yaml", fmt.Appendf(nil, "# Too many.\n"+workload, 1, 10001))).Error().
			To(MatchError("m.yaml:2: Deployment/w1 asks for 10001 replicas, over the limit of 10000"))
	})

	DescribeTable("on a step are named", refusesStep,
		Entry(nil, "advance: 99999999h", `"advance": 99999999h is over the limit of 720h of virtual time`),
		Entry(nil, "wait: {objects: [Deployment/web], timeout: 25h}", "25h is over the limit of 24h for one wait"),
		Entry(nil, "advance: 721h", `"advance": 721h is over the limit of 720h of virtual time`),
		Entry(nil, "apply: {files: [testdata/version1/web.yaml], overlay: {Deployment/web: {spec: {replicas: 1e6}}}}",
			"Deployment/web asks for 1000000 replicas, over the limit of 10000"),
		Entry(nil, "edit: {object: Deployment/web, subresource: scale, patch: {spec: {replicas: 10001}}}",
			"Deployment/web asks for 10001 replicas, over the limit of 10000"),
		Entry(nil, "edit: {object: Job/a, patch: {spec: {parallelism: 10001}}}", "Job/a asks for 10001 parallelism, over the limit of 10000"),
	)

	It("count the virtual time of all steps", func() {
		Expect(refusal(withStep("advance: 400h\n- advance: 400h"))).To(Equal("s.yaml:5: this step goes over the limit of 720h of virtual time"))
	})

	It("count steps", func() {
		Expect(parse(withStep(strings.Repeat("advance: 1s\n- ", 9998) + sound))).NotTo(BeNil())
		Expect(refusal(withStep(strings.Repeat("advance: 1s\n- ", 9999) + sound))).To(Equal("s.yaml:3: 10001 steps are over the limit of 10000"))
	})

	It("count the manifests of all steps", func() {
		var many strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&many, "---\n{apiVersion: v1, kind: Pod, metadata: {name: p%d}}\n", i)
		}
		inFolder(map[string]string{"many.yaml": many.String()})
		Expect(refusal("version: 1\nname: a\nsteps:\n- apply: {files: [" + strings.Repeat("many.yaml, ", 1001) + "]}")).
			To(Equal("s.yaml:3: the steps apply more manifests than the limit of 1000000"))
	})

	It("end a CEL expression that costs too much", func() {
		costly, err := predicate.Compile("object.l.all(a, object.l.all(b, object.l.all(c, object.l.all(d, object.l.all(e, a == e)))))")
		Expect(err).NotTo(HaveOccurred())
		_, err = costly.Holds(map[string]any{"l": make([]int64, 100)}, nil)
		Expect(err).To(MatchError(ContainSubstring("over the cost limit of 1000000")))
	})
})
