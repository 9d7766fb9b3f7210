package applier_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/applysim/applysim/deploy/applier"
)

var (
	stale    = apierrors.NewConflict(schema.GroupResource{Resource: "things"}, "a", errors.New("it has been modified"))
	internal = apierrors.NewInternalError(errors.New("storage is away"))
)

var _ = Describe("faults", func() {
	v1, v2 := configMap("a", `{mode: one}`), configMap("a", `{mode: two}`)

	under(inPlace, func(with options) {
		DescribeTable("are retried",
			func(fault reaction) {
				wire.on("WRITE", "", 2, fault)
				Expect(outcome(with, v1)).To(Equal(applier.Created))
				wire.on("WRITE", "", 1, fault)
				Expect(outcome(with, v2)).To(Equal(applier.Configured))
				Expect(stored(v2, ".data.mode")).To(Equal("two"))
			},
			Entry("a conflict", answer(stale)),
			Entry("an internal error", answer(internal)),
			Entry("a reply that is lost after the write was stored", reaction(loseReply)),
		)

		It("end after a bounded number of attempts", func() {
			apply(with, v1)
			wire.take()
			wire.on("WRITE", "", 8, answer(stale))
			Expect(refusal(with, v2)).To(beClassed(applier.ClassConflict))
			wire.on("WRITE", "", 8, answer(internal))
			Expect(refusal(with, v2)).To(And(beClassed(applier.ClassOther), MatchError(ContainSubstring("storage is away"))))
			Expect(wire.writes()).To(HaveLen(16))
		})

		It("include a create that someone else wins", func() {
			wire.before("WRITE", "", func() { createAs("other", configMap("a", `{theirs: "1"}`)) })
			apply(with, v2)
			Expect(stored(v2, ".data.mode")).To(Equal("two"))
		})

		It("include an object that vanishes before the write", func() {
			apply(with, v1)
			wire.before("WRITE", "", func() { remove(v1) })
			Expect(outcome(with, v2)).To(Equal(applier.Created))
		})

		It("include an object that starts terminating before the write", func() {
			apply(with, v1)
			hold(v1)
			wire.before("WRITE", "", func() { remove(v1) })
			clock.onPause = func() { release(v1) }
			apply(with, v2)
			Expect(stored(v2, ".data.mode")).To(Equal("two"))
			Expect(stored(v2, ".metadata.deletionTimestamp")).To(BeEmpty())
		})
	})

	It("make a replace of a create that someone else wins", func() {
		wire.before("POST", "", func() { createAs("other", configMap("a", `{theirs: "1"}`)) })
		Expect(outcome(options{Strategy: applier.Replace}, v2)).To(Equal(applier.Configured))
		Expect(stored(v2, ".data")).To(MatchJSON(`{"mode":"two"}`))
	})

	under(merging, func(with options) {
		It("lose no write that lands just before ours", func() {
			apply(with, v1)
			wire.before("WRITE", "", func() { editAs("other", v1, `{data: {theirs: "1"}}`) })
			apply(with, v2)
			Expect(stored(v2, ".data")).To(MatchJSON(`{"mode":"two","theirs":"1"}`))
		})
	})

	It("do not pass someone else's write off as ours", func() {
		apply(serverSide, v1)
		wire.before("PATCH", "", func() { editAs("other", v1, `{metadata: {labels: {theirs: "1"}}}`) })
		Expect(outcome(serverSide, v1)).To(Equal(applier.Unchanged))
	})

	DescribeTable("pause for as long as the server asks, on the clock given",
		func(verb, suffix string, fault reaction) {
			wire.on(verb, suffix, 1, fault)
			apply(serverSide, v1)
			Expect(clock.elapsed()).To(Equal(time.Hour))
		},
		Entry("in a header", "PATCH", "", answer(apierrors.NewTooManyRequests("busy", 0), "Retry-After", "3600")),
		Entry("in the body", "GET", "/a", answer(apierrors.NewTooManyRequests("busy", 3600))),
		Entry("during discovery", "GET", "/api/v1", answer(apierrors.NewTooManyRequests("busy", 0), "Retry-After", "3600")),
	)

	It("retry a lost read on the clock given", func() {
		wire.on("GET", "/a", 1, loseReply)
		apply(serverSide, v1)
		Expect(clock.elapsed()).To(BeNumerically(">", 0))
	})

	It("are not retried when they are a refusal", func() {
		wire.on("PATCH", "", always, answer(forbidden))
		Expect(refusal(serverSide, v1)).To(beClassed(applier.ClassOther))
		Expect(wire.writes()).To(HaveLen(1))
	})
})

// One release repairs, recreates, creates and prunes. It is disturbed at each of its writes in turn.
var _ = Describe("a release that is disturbed at any one write", func() {
	first := func() []object { return []object{deployment(), roleBinding("reader"), service()} }
	second := func() []object {
		return []object{deployment(`{spec: {strategy: {type: Recreate}}}`), roleBinding("lister"), secret()}
	}

	under(strategies, func(with options) {
		with = pruning(recreating(with))

		// atEachWrite runs the release afresh until the disturbance no longer finds its write.
		atEachWrite := func(disturb reaction, release func(options)) {
			for nth, injected := 0, true; injected; nth++ {
				with := with
				with.Namespace, with.CreateNamespace = fmt.Sprint("round-", nth), true
				wire.traps, injected = nil, false
				apply(with, first()...)
				wire.on("WRITE", "", nth, func(serve func() (*http.Response, error)) (*http.Response, error) { return serve() })
				wire.on("WRITE", "", 1, func(serve func() (*http.Response, error)) (*http.Response, error) {
					injected = true
					return disturb(serve)
				})
				release(with)
				Expect(injected || nth > 4).To(BeTrue(), "the release has too few writes to prove anything")

				wire.traps = nil
				Expect(summary(apply(with, second()...))).To(HaveExactElements(HaveSuffix("unchanged"), HaveSuffix("unchanged"), HaveSuffix("unchanged")))
				Expect(live(service(`{metadata: {namespace: ` + with.Namespace + `}}`))).To(BeNil())
				Expect(summary(apply(with))).To(HaveExactElements(HaveSuffix("removed"), HaveSuffix("removed"), HaveSuffix("removed")))
			}
		}

		It("is finished by running it again after a kill", func() {
			var kill context.CancelFunc
			atEachWrite(func(func() (*http.Response, error)) (*http.Response, error) {
				kill()
				return nil, context.Canceled
			}, func(with options) {
				var doomed context.Context
				doomed, kill = context.WithCancel(ctx)
				defer kill()
				_, err := newApplier().Apply(doomed, applier.Objects(second()), with)
				Expect(err != nil).To(Equal(doomed.Err() != nil))
				wire.traps = nil
				apply(with, second()...)
			})
		})

		for name, fault := range map[string]reaction{"a lost reply": loseReply, "a conflict": answer(stale)} {
			It("recovers from "+name+", and reports the same outcomes", func() {
				changed := "configured"
				if with.Strategy == applier.ForceReplace {
					changed = "recreated"
				}
				atEachWrite(fault, func(with options) {
					Expect(summary(apply(with, second()...))).To(Equal([]string{"Deployment/web " + changed, "RoleBinding/access recreated", "Secret/login created", "Service/web removed"}))
				})
			})
		}
	})
})

var _ = Describe("a Secret's values", func() {
	const value, encoded = "hunter2-\"x\"", "aHVudGVyMi0ieCI="
	withValue := secret(`{stringData: {password: '` + value + `', pin: "42"}}`)

	said := func(with options, manifest object) string {
		GinkgoHelper()
		var text string
		a := newApplier(func(c *applier.Config) { c.OnEvent = func(event applier.Event) { text += event.Message } })
		results, err := a.Apply(ctx, applier.Objects([]object{manifest}), with)
		Expect(err).To(HaveOccurred())
		text += fmt.Sprintf("%v %+v %q", err, results, results[0].Warnings)
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
			text += fmt.Sprintf("%+v %+v", status.ErrStatus, status.ErrStatus.Details)
		}
		return text
	}

	under(strategies, func(with options) {
		DescribeTable("appear in no error, warning or event",
			func(fault reaction, kept string) {
				wire.on("WRITE", "", always, fault)
				Expect(said(with, withValue)).To(And(ContainSubstring(kept), Not(MatchRegexp(`hunter|aHVudGVy|pin 42|104 117 110`))))
			},
			Entry("when a webhook quotes them", answer(apierrors.NewBadRequest("weak: "+value+", "+encoded+", pin 42, rule 1421"), "Warning", `299 - "saw `+encoded+`"`), "rule 1421"),
			Entry("when validation quotes them", answer(apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "login",
				field.ErrorList{field.Invalid(field.NewPath("data").Key("password"), value[:7], "too weak")})), "data[password]"),
			Entry("when an internal error dumps them", answer(apierrors.NewInternalError(fmt.Errorf("got %v", []byte(value)))), "withheld"),
		)

		It("are not quoted when they have the wrong type", func() {
			Expect(said(with, secret(`{stringData: {pin: 987654}}`))).To(And(ContainSubstring("stringData.pin"), Not(ContainSubstring("987654"))))
		})
	})
})

var _ = It("a result that did not fail has an Err that is nil as an error too", func() {
	asError := func(err error) bool { return err == nil }
	Expect(asError(apply(serverSide, configMap("a", "{}"))[0].Err)).To(BeTrue())
})
