package update_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/update"
)

var _ = DescribeTable("an update is refused",
	func(ctx SpecContext, text, message string) { Expect(refusal(ctx, text)).To(Equal(file + message)) },
	Entry("for CEL", header+web+"  expect: {objects: {Deployment/web: {cel: [object.spec.replicas == 9]}}}\n",
		":6: a CEL expression cannot be worked out from what happened; change this by hand"),
	Entry("for a reason", header+web+hpa+web+"  expect: {error: {}, reason: nonsense}\n",
		":8: only the scenario's author knows which part of the reason matters; change this by hand"),
	Entry("for a shared anchor", header+web+"  expect: &same {outcomes: {Deployment/web: unchanged}}\n"+web+"  expect: *same\n",
		":6: the anchor &same would change, and with it every alias of it; change it by hand"),
	Entry("where strategies part", "version: 1\nname: a\nsteps:\n"+web+hpa+web,
		":6: this step ends one way with client-side and another with server-side; give each strategy a scenario of its own"),
	Entry("for a fault that was never injected", header+"- fault: {verb: delete, status: 500}\n"+web, `:5: the check "fault" failed, which --update never accepts`),
	Entry("with nothing to fill in", header+"- advance: 1s\n",
		": what happened does not make a valid scenario; write its expectations by hand\n"+
			file+`:4: the scenario expects nothing; give a step an "expect", or have "applysim run --update" fill them in`),
)

var _ = DescribeTable("an update drops no check",
	func(ctx SpecContext, step, expect, cause string) {
		Expect(refusal(ctx, header+step+"  expect: "+expect+"\n")).To(And(HavePrefix(file+":6: "+cause), HaveSuffix("change this by hand")))
	},
	Entry(nil, web, "{objects: {ConfigMap/old: {cel: [has(object.data)]}}}", `"cel" has nothing to check`),
	Entry(nil, web, "{objects: {ConfigMap/old: {exists: true, match: {data: {a: b}}}}}", `"match" has nothing to check`),
	Entry(nil, web, "{objects: {ConfigMap/old: {absent: [.data.a]}}}", `"absent" has nothing to check`),
	Entry(nil, web, "{objects: {ConfigMap/old: {owners: {.data.a: [subject]}}}}", `"owners" has nothing to check`),
	Entry(nil, web, "{outcomes: {ConfigMap/old: created}}", `"ConfigMap/old" has nothing to check`),
	Entry(nil, web, "{error: {class: invalid, fields: [.spec]}}", `"fields" has nothing to check`),
	Entry(nil, web, "{errors: {Deployment/web: "+conflict+"}}", `"conflicts" has nothing to check`),
	Entry(nil, web, "{error: {}, reason: bad}", "only the scenario's author knows"),
	Entry(nil, web, "{objects: {Deployment/web: {match: {metadata: {labels: {'a]': b}}}}}}", "this field was removed, and no path can name it"),
	Entry(nil, merge[:len(merge)-2]+", recorded: {apiVersion: v1, kind: ConfigMap, data: {a: 'no'}}}\n", "{result: {kind: ConfigMap}}", `"result" has nothing to check`),
)

var _ = Describe("a Secret's value", func() {
	DescribeTable("is not written to refresh an expectation",
		func(ctx SpecContext, step, expect string) {
			Expect(refusal(ctx, header+step+"  expect: "+expect+"\n")).
				To(Equal(file + ":6: the new value is a Secret's, which is never written; change this by hand"))
		},
		Entry("however short", login, "{objects: {Secret/login: {match: {data: {pin: OA==}}}}}"),
		Entry("as a whole", login, "{objects: {Secret/login: {match: {data: {}}}}}"),
		Entry("where it was absent", login, "{objects: {Secret/login: {absent: [.data.pin]}}}"),
		Entry("where another object repeats it", login, "{objects: {ConfigMap/copy: {match: {data: {url: old}}}}}"),
		Entry("in a merge", "- merge: {desired: {apiVersion: v1, kind: Secret, data: {a: YQ==}}, live: {apiVersion: v1, kind: Secret}}\n", "{result: {kind: Secret}}"),
	)

	It("is not written to fill one in", func(ctx SpecContext) {
		const change = "- apply: {files: [login.yaml], overlay: {Secret/login: {data: {new: OA==}}, ConfigMap/copy: {data: {a: hunter2, b: c}}}}\n"
		becomes(ctx, header+login+change+"  expect: {}\n", header+login+change+`  expect:
    outcomes: {ConfigMap/copy: configured, Secret/login: configured}
    objects: {ConfigMap/copy: {match: {data: {b: c}}}}
`)
	})
})

// crooked is a second backend, whose clusters start with a ConfigMap too many.
type crooked struct{ backend.Backend }

func (crooked) Name() string { return "crooked" }

func (c crooked) Start(ctx context.Context, options backend.Options) (backend.Cluster, error) {
	cluster, err := c.Backend.Start(ctx, options)
	if err == nil {
		err = kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().RESTClient().Patch(types.ApplyYAMLPatchType).
			Namespace("default").Resource("configmaps").Name("copy").Param("fieldManager", "other").
			Body([]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}}")).Do(ctx).Error()
	}
	return cluster, err
}

var _ = Describe("an update never approves", func() {
	builtin := subject.Builtin().Applier
	applier := func(apply subject.ApplierFunc) { options.Subject.Applier = apply }

	It("a broken invariant", func(ctx SpecContext) {
		applier(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { return nil, nil })
		Expect(refusal(ctx, header+web)).To(Equal(file + `:5: the check "success-means-stored" failed, which --update never accepts`))
	})

	It("an invariant that shows only once the expectations hold", func(ctx SpecContext) {
		var calls atomic.Int64
		applier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			request.Objects[0].SetLabels(map[string]string{"call": strconv.FormatInt(calls.Add(1), 10)})
			return builtin.Apply(ctx, request)
		})
		Expect(refusal(ctx, header+web+"  expect: {outcomes: {Deployment/web: unchanged}}\n")).
			To(HavePrefix(file + ": the new expectations do not pass with server-side: step 1, repeat-changes-nothing: "))
	})

	It("a false reported outcome", func(ctx SpecContext) {
		applier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			claims, err := builtin.Apply(ctx, request)
			claims[0].Outcome = scenario.Unchanged
			return claims, err
		})
		Expect(refusal(ctx, header+web)).To(Equal(file + `:5: the check "subject" failed, which --update never accepts`))
	})

	It("a failure that the server did not cause", func(ctx SpecContext) {
		applier(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { return nil, errors.New("oops") })
		Expect(refusal(ctx, header+web)).To(Equal(file + `:5: the step fails with class "other", which may be the subject's own fault; change this by hand`))
	})

	It("a false alarm", func(ctx SpecContext) {
		options.Subject.Waiter = subject.WaiterFunc(func(context.Context, subject.WaitRequest) error { return errors.New("oops") })
		Expect(refusal(ctx, header+slowWait)).To(Equal(file + ":7: the waiter is graded false-alarm, which --update never accepts"))
	})

	It("what the subject cannot run", func(ctx SpecContext) {
		options.Subject.Waiter = nil
		Expect(refusal(ctx, header+slowWait)).To(Equal(file + ": with server-side the scenario did not run to its end: builtin does not declare support for wait"))
	})

	It("a difference between backends", func(ctx SpecContext) {
		options.Backends = append(options.Backends, crooked{memory.New()})
		DeferCleanup(options.Backends[1].Close)
		Expect(refusal(ctx, header+login)).To(Equal(
			file + ": with server-side the scenario did not run to its end: applysim's memory backend differs from crooked\n" +
				file + `:5: the check "same on crooked" failed, which --update never accepts`))
	})

	It("over an edit that was saved meanwhile", func(ctx SpecContext) {
		applier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			write(file, header+hpa)
			return builtin.Apply(ctx, request)
		})
		write(file, header+web)
		_, err := update.File(ctx, file, options)
		Expect(err).To(MatchError(file + ": the file changed while it was being replayed, so it is left alone"))
		Expect(saved()).To(Equal(header + hpa))
	})

	It("a run that was cut short", func(ctx SpecContext) {
		short, cancel := context.WithCancel(ctx)
		applier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			defer cancel()
			return builtin.Apply(ctx, request)
		})
		write(file, header+web)
		_, err := update.File(short, file, options)
		Expect(err).To(MatchError(context.Canceled))
		Expect(saved()).To(Equal(header + web))
	})
})
