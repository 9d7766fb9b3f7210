package replay_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func failingWith(err error) subject.Subject {
	return withApplier(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { return nil, err })
}

var _ = Describe("a subject", func() {
	It("that panics fails its own scenario", func(ctx SpecContext) {
		who := withApplier(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) { panic("out of cheese") })
		Expect(complaints(play(ctx, who, applyTheme+"\n  expect: {error: {}}"))).To(ConsistOf(HavePrefix("5 subject : an answer | it panicked: out of cheese")))
	})

	It("that hangs fails its own scenario", func(ctx SpecContext) {
		options := optionsFor(withApplier(func(ctx context.Context, _ subject.ApplyRequest) ([]subject.Claim, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}))
		options.StepTimeout = time.Millisecond
		Expect(complaints(replay.Run(ctx, caseOf(applyTheme+"\n  expect: {error: {}}"), options)[0])).To(ConsistOf(ContainSubstring("it hung")))
	})

	It("that never stops pausing has hung, and has not timed out", func(ctx SpecContext) {
		who := withWaiter(func(_ context.Context, request subject.WaitRequest) error {
			for {
				request.Clock.Sleep(time.Second)
			}
		})
		Expect(complaints(play(ctx, who, applyShop, "wait: {objects: [Deployment/shop], timeout: 1m}\n  expect: {verdict: timeout}"))).
			To(ConsistOf("6 subject : an answer | it hung: no answer in 2m of virtual time"))
	})

	It("that gives up at once has not timed out either", func(ctx SpecContext) {
		who := withWaiter(func(context.Context, subject.WaitRequest) error { return subject.ErrTimeout })
		Expect(complaints(play(ctx, who, applyShop, "wait: {objects: [Deployment/shop]}\n  expect: {verdict: timeout}"))).
			To(ConsistOf("7 verdict : no timeout before 5m | timeout after 0s"))
	})

	It("that fails without asking the server has not met the expected refusal", func(ctx SpecContext) {
		const invalid = "apply: {files: [shop.yaml], overlay: {Deployment/shop: {spec: {replicas: -1}}}}\n  expect: {error: {class: invalid}}"
		Expect(complaints(play(ctx, failingWith(errors.New("broken")), invalid))).To(ConsistOf(HavePrefix("6 error.class Deployment/shop: invalid | other")))
	})

	It("is unsupported, and not passed, without a feature", func(ctx SpecContext) {
		who := subject.Builtin()
		who.Features = []scenario.Feature{"client-side"}
		Expect(play(ctx, who, strings.Replace(applyTheme, "{", "{force: true, ", 1)+created)).
			To(And(HaveField("Status", reports.Unsupported), HaveField("Reason", "builtin does not declare support for force, server-side")))
		Expect(play(ctx, failingWith(fmt.Errorf("no maps: %w", errors.ErrUnsupported)), applyTheme+created).Status).To(Equal(reports.Unsupported))
	})

	It("is not blamed for its adapter", func(ctx SpecContext) {
		Expect(play(ctx, failingWith(&subject.HarnessError{Err: errors.New("no binary")}), applyTheme+"\n  expect: {error: {}}")).
			To(And(HaveField("Status", reports.Errored), HaveField("Reason", "no binary")))
	})

	It("with only a waiter has the stage set for it, and earns no pass for that", func(ctx SpecContext) {
		who := subject.Builtin()
		who.Applier = nil
		Expect(play(ctx, who, applyShop, "wait: {objects: [Deployment/shop]}\n  expect: {verdict: ready}").Status).To(Equal(reports.Passed))
		Expect(play(ctx, who, applyTheme+created).Status).To(Equal(reports.Unsupported))
	})

	It("meets the reactors that a Go user prepends", func(ctx SpecContext) {
		options := optionsFor(subject.Builtin())
		options.Reactors = func(fake *clienttesting.Fake) {
			fake.PrependReactor("patch", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
				return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "theme", errors.New("read only"))
			})
		}
		Expect(complaints(replay.Run(ctx, caseOf(applyTheme+"\n  expect: {error: {class: other}, reason: read only}"), options)[0])).To(BeEmpty())
	})

	DescribeTable("may wait with a deadline and any way to pause",
		func(ctx SpecContext, pauses func(subject.WaitRequest) func() <-chan time.Time) {
			who := withWaiter(func(ctx context.Context, request subject.WaitRequest) error {
				deployments := kubernetes.NewForConfigOrDie(request.Config).AppsV1().Deployments(request.Namespace)
				deadline, pause := request.Clock.After(request.Timeout), pauses(request)
				for {
					if live, err := deployments.Get(ctx, "shop", metav1.GetOptions{}); err != nil || live.Status.AvailableReplicas == 2 {
						return err
					}
					select {
					case <-deadline:
						return subject.ErrTimeout
					default:
						<-pause()
					}
				}
			})
			Expect(complaints(play(ctx, who, "pods: {of: Deployment/shop, readyAfter: 100s}", applyShop,
				"wait: {objects: [Deployment/shop], timeout: 1m}\n  expect: {verdict: timeout, elapsed: {min: 1m, max: 1m}}",
				"wait: {objects: [Deployment/shop]}\n  expect: {elapsed: {min: 40s, max: 40s}}",
			))).To(BeEmpty())
		},
		Entry("timers", func(request subject.WaitRequest) func() <-chan time.Time {
			return func() <-chan time.Time { return request.Clock.After(5 * time.Second) }
		}),
		Entry("a ticker", func(request subject.WaitRequest) func() <-chan time.Time {
			ticks := request.Clock.Tick(5 * time.Second)
			return func() <-chan time.Time { return ticks }
		}),
	)

	It("that says ready too early is shown by how much", func(ctx SpecContext) {
		who := withWaiter(func(context.Context, subject.WaitRequest) error { return nil })
		result := play(ctx, who, "pods: {of: Deployment/shop, readyAfter: 99s}", applyShop, "wait: {objects: [Deployment/shop]}\n  expect: {verdict: ready}")
		Expect(complaints(result)).To(ConsistOf(HavePrefix("7 no-early-ready")))
		Expect(result.Steps[2].Wait).To(And(HaveField("Seconds", 0.0), HaveField("Truth", "progressing"), HaveField("TruthSeconds", HaveValue(Equal(99.0)))))
	})

	It("has its rollout charted and its polling folded", func(ctx SpecContext) {
		result := play(ctx, subject.Builtin(), "pods: {of: Deployment/shop, readyAfter: 99s}", applyShop, "wait: {objects: [Deployment/shop]}\n  expect: {verdict: ready}")
		Expect(result.Steps[2].Wait).To(Equal(&reports.Wait{
			Verdict: "ready", Seconds: 100, Truth: "ready", TruthSeconds: new(99.0), Grade: "right",
			Rollouts: []reports.Rollout{{Object: "Deployment/shop", Samples: []reports.Sample{
				{Desired: 2, Total: 2, Updated: 2}, {Seconds: 99, Desired: 2, Total: 2, Updated: 2, Ready: 2},
			}}},
		}))
		Expect(result.Steps[2].Requests).To(ConsistOf(HaveField("Count", 51)))
	})
})

// skewed is a backend that differs from the one it wraps by rewriting the query of each write.
type skewed struct {
	backend.Backend
	name, from, to string
}

func (s skewed) Name() string { return s.name }

func (s skewed) Start(ctx context.Context, options backend.Options) (backend.Cluster, error) {
	cluster, err := s.Backend.Start(ctx, options)
	return skewedCluster{cluster, s}, err
}

type skewedCluster struct {
	backend.Cluster
	skew skewed
}

func (c skewedCluster) Config() *rest.Config {
	config := c.Cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return skewedTransport{next, c.skew} })
	return config
}

type skewedTransport struct {
	next http.RoundTripper
	skew skewed
}

func (t skewedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.RawQuery = strings.Replace(request.URL.RawQuery, t.skew.from, t.skew.to, 1)
	return t.next.RoundTrip(request)
}

var _ = Describe("a backend that differs", func() {
	const repaint = "edit: {manager: painter, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: red}}}\n  expect: {mayFail: true}"

	It("is errored where it differs from the authority in content, owners or errors", func(ctx SpecContext) {
		options := optionsFor(subject.Builtin())
		options.Backends = append(options.Backends, skewed{options.Backends[0], "authority", "force=false", "force=true"})
		results := replay.Run(ctx, caseOf(applyTheme+created, repaint), options)
		Expect(complaints(results[1])).To(BeEmpty())
		Expect(results[0]).To(And(HaveField("Status", reports.Errored), HaveField("Reason", "applysim's memory backend differs from authority")))
		Expect(mismatchLines(results[0])).To(HaveExactElements(
			HavePrefix("7 same on authority error of ConfigMap/theme: none | conflict"),
			`7 same on authority ConfigMap/theme.data.colour: "red" | "blue"`,
			"7 same on authority ConfigMap/theme.data.colour: owned by [painter] | owned by [applysim]",
		))
	})

	DescribeTable("from the fake field manager is errored, if it is the real one",
		func(ctx SpecContext, from, to, want string) {
			options := optionsFor(subject.Builtin())
			options.Backends[0] = skewed{options.Backends[0], "envtest", from, to}
			result := replay.Run(ctx, caseOf(applyTheme+created, repaint), options)[0]
			Expect(result.Status).To(Equal(reports.Errored))
			Expect(mismatchLines(result)).To(ConsistOf(ContainSubstring(want)))
		},
		Entry("in conflicts", "force=false", "force=true", "7 fake field manager ConfigMap/theme: no error | "),
		Entry("in owners", "fieldManager=applysim", "fieldManager=other", "5 fake field manager ConfigMap/theme.data.colour: owned by [other] | owned by [applysim]"),
	)
})
