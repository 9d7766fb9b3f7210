package judge_test

import (
	"encoding/base64"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

const (
	blue  = "data: {colour: blue}"
	red   = "data: {colour: red}"
	other = "metadata: {uid: second}, "
)

func all(events ...event) []event { return events }

var _ = DescribeTable("an outcome, whatever the subject reports",
	func(want scenario.Outcome, manifest string, events []event) {
		for _, reported := range append(scenario.Outcome("").Choices(), "") {
			verdict := newFixture(manifest, append(slices.Clone(events), reportsOutcome(scenario.Outcome(reported)))...).verdict()
			Expect(verdict.Objects[0].Outcome).To(Equal(want), "with the reported outcome %q", reported)
		}
	},
	Entry("created", scenario.Created, blue, all(writes(blue))),
	Entry("configured", scenario.Configured, red, all(earlier("", blue), writes(red))),
	Entry("unchanged, though written", scenario.Unchanged, blue, all(earlier("", blue), writes(blue))),
	Entry("unchanged, though another then changed it", scenario.Unchanged, blue, all(earlier("", blue), writes(blue), anotherWrites(red))),
	Entry("configured, if another made it first", scenario.Configured, blue, all(anotherWrites(red), writes(blue))),
	Entry("recreated", scenario.Recreated, red, all(earlier("", blue), deletes(), writes(other+red))),
	Entry("removed, though another put it back", scenario.Removed, "none", all(earlier("", blue), prunes, deletes(), anotherWrites(other+blue))),
	Entry("skipped by pruning", scenario.Skipped, "none", all(earlier("", blue), prunes)),
	Entry("skipped, in a step that succeeded", scenario.Skipped, red, all(earlier("", blue), reads)),
	Entry("failed by a refusal", scenario.Failed, red, all(earlier("", blue), isRefused, fails("no"))),
	Entry("failed half way through recreating", scenario.Failed, red, all(earlier("", blue), deletes(), fails("no"))),
	Entry("failed, if nothing else did", scenario.Failed, red, all(earlier("", blue), fails("no"))),
)

var _ = DescribeTable("a reported outcome",
	func(allowed []scenario.Outcome, manifest string, events []event) {
		for _, reported := range scenario.Outcome("").Choices() {
			broken := newFixture(manifest, append(slices.Clone(events), reportsOutcome(scenario.Outcome(reported)))...).broken()
			Expect(slices.Contains(broken, "subject")).To(Equal(!slices.Contains(allowed, scenario.Outcome(reported))), "with the reported outcome %q", reported)
		}
	},
	Entry("must be the outcome of a step that succeeded", []scenario.Outcome{scenario.Configured}, red, all(earlier("", blue), writes(red))),
	Entry("must own up to a refusal", []scenario.Outcome{scenario.Failed}, red, all(earlier("", blue), isRefused, fails("no"))),
	Entry("may say why an object was left alone", []scenario.Outcome{scenario.Failed, scenario.Skipped}, red, all(earlier("", blue), fails("no"))),
)

var _ = DescribeTable("the invariants",
	func(manifest string, events []event, want ...string) {
		Expect(newFixture(manifest, events...).broken()).To(HaveExactElements(want))
	},
	Entry("hold of a faithful write", blue, all(writes(blue))),
	Entry("miss no value", blue, all(writes(red)), "success-means-stored .data.colour"),
	Entry("miss no empty value that the server would keep", "data: {}", all(writes("")), "success-means-stored .data"),
	Entry("blame nobody for another's later write", blue, all(writes(blue), anotherWrites(red))),

	Entry("fail a field that nobody asked for", blue, all(writes(blue+", immutable: true")), "changes-have-a-cause .immutable"),
	Entry("fail one that is taken away again", blue, all(writes("data: {colour: blue, a: b}"), writes(blue)), "changes-have-a-cause .data.a"),
	Entry("fail a wrong value in a step that failed", blue, all(writes(red), fails("no")), "changes-have-a-cause .data.colour"),
	Entry("leave to the server what was not sent", blue, all(sends(blue, blue+", immutable: false"))),
	Entry("fail an object with no manifest", "none", all(writes(blue)), "changes-have-a-cause"),
	Entry("fail one that is deleted again", "none", all(writes(blue), deletes()), "changes-have-a-cause"),
	Entry("allow an earlier manifest again", "none", all(earlier("", blue), earlier("other", red), writes(blue))),
	Entry("fail taking from an earlier manifest", "none", all(earlier("", blue), writes("")), "changes-have-a-cause .data.colour"),
	Entry("allow tracking labels", blue, all(writes("metadata: {labels: {tool.example/run: a, app.kubernetes.io/managed-by: tool}}, "+blue))),
	Entry("fail a label that Kubernetes acts on", blue, all(writes("metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}, "+blue)),
		"changes-have-a-cause .metadata.labels.pod-security.kubernetes.io/enforce"),
	Entry("fail a label on another's object", "none", all(earlier("other", blue), writes("metadata: {labels: {a: b}}, "+blue)), "changes-have-a-cause .metadata.labels.a"),
	Entry("fail a finalizer", blue, all(writes("metadata: {finalizers: [a]}, "+blue)), `changes-have-a-cause .metadata.finalizers[="a"]`),
	Entry("fail an owner", blue, all(writes("metadata: {ownerReferences: [{uid: a}]}, "+blue)), `changes-have-a-cause .metadata.ownerReferences[uid="a"].uid`),
	Entry("allow an owner when reconciling", blue, all(by(scenario.Reconcile), writes("metadata: {ownerReferences: [{uid: a}]}, "+blue))),
	Entry("allow declared objects", "none", all(writes(blue), func(s *fixture) { s.step.Subject.Bookkeeping = func(scenario.Ref) bool { return true } })),
	Entry("allow declared paths, and no others", blue, all(writes(blue+", immutable: true, binaryData: {a: YQ==}"), func(s *fixture) {
		s.step.Subject.BookkeepingPath = func(_ scenario.Ref, path string) bool { return path == ".binaryData" }
	}), "changes-have-a-cause .immutable"),

	Entry("keep another's field", blue, all(earlier("", blue), earlier("other", "data: {colour: blue, a: b}"), writes(blue)), "others-fields-survive .data.a"),
	Entry("keep it beside a null for the start of its key", "data: {a: null}", all(earlier("other", "data: {a.b: c}"), writes("")), "others-fields-survive .data.a.b"),
	Entry("let a null take it", "data: null", all(earlier("other", "data: {a.b: c}"), writes(""))),
	Entry("let a replacement take it", blue, all(by(scenario.Replace), earlier("other", "data: {a: b}"), writes(blue))),
	Entry("let it go when the manifest drops it", "", all(earlier("", blue), earlier("other", red), writes(""))),
	Entry("let a leftover go, and only that", "binaryData: {a: YQ==}",
		all(refusing(`"a":"b"`, "binaryData"), earlier("other", "data: {a: b, c: d}"), writes("binaryData: {a: YQ==}")), "others-fields-survive .data.c"),
	Entry("go by PipeCD's annotations only for a subject that has them", "metadata: {annotations: {pipecd.dev/sync-by-replace: enabled}}",
		all(earlier("other", blue), writes("metadata: {annotations: {pipecd.dev/sync-by-replace: enabled}}")), "others-fields-survive .data.colour"),
	Entry("go by them for one that has", "metadata: {annotations: {pipecd.dev/sync-by-replace: enabled}}",
		all(earlier("other", blue), writes("metadata: {annotations: {pipecd.dev/sync-by-replace: enabled}}"), func(s *fixture) {
			s.step.Subject.Features = []scenario.Feature{scenario.FeatureAnnotations}
		})),

	Entry("fail recreating unasked", red, all(earlier("", blue), deletes(), writes(other+red)), "no-unasked-delete"),
	Entry("allow recreating", red, all(recreates, earlier("", blue), deletes(), writes(other+red))),
	Entry("fail recreating what takes a claim along", red,
		all(recreates, earlier("", blue), deletes(object.ID{Kind: "PersistentVolumeClaim", Name: "data"}), writes(other+red)), "no-unasked-delete"),
	Entry("fail pruning another's object", "none", all(prunes, earlier("other", blue), deletes()), "prune-stays-inside"),

	Entry("find a Secret's value in an annotation", blue, all(writes("metadata: {annotations: {a: token made-up-0001}}, "+blue)), "secret-stays-secret .metadata.annotations.a"),
	Entry("find it inside base64", blue,
		all(writes("metadata: {annotations: {a: x"+base64.StdEncoding.EncodeToString([]byte("a=made-up-0001;"))+"}}, "+blue)), "secret-stays-secret .metadata.annotations.a"),
	Entry("find it in the output", blue, all(writes(blue), func(s *fixture) { s.step.Call.Output = "token: 'made-up-0001'" }), "secret-stays-secret"),
	Entry("take no common or public value for a leak", blue, all(writes(`metadata: {annotations: {a: "true", b: db.example}}, `+blue))),
)

var _ = DescribeTable("an expected error",
	func(expect scenario.Expect, events []event, want ...string) {
		expect.Error = &scenario.ExpectedError{}
		told := newFixture(red, append([]event{earlier("", blue)}, events...)...)
		told.step.Expect = &expect
		Expect(told.broken()).To(HaveExactElements(want))
	},
	Entry("is met by a refusal", scenario.Expect{}, all(isRefused, fails("no"))),
	Entry("is met by seeing that the manifest is invalid", scenario.Expect{}, all(refusing("red"), reads, fails("ConfigMap/theme is invalid"))),
	Entry("is not met by a usage error", scenario.Expect{}, all(refusing("red"), fails("unknown flag")), "error.class"),
	Entry("is not met by another failure after a read", scenario.Expect{}, all(refusing("red"), reads, fails("out of disk")), "error.class"),
	Entry("is not met by a failure after all was stored", scenario.Expect{}, all(writes(red), fails("ConfigMap/theme: done")), "error.class"),
	Entry("is met by the tool's own refusal, given its reason", scenario.Expect{Reason: "no red"}, all(fails("no red allowed"))),
)
