package waiter_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/waiter"
)

func endedAs(verdict waiter.Verdict, elapsed time.Duration) OmegaMatcher {
	return And(HaveField("Verdict", verdict), HaveField("Elapsed", elapsed))
}

// outcome holds every wait to its contract: an error exactly when it is not ready.
func outcome(result waiter.Result, err error) waiter.Result {
	GinkgoHelper()
	if result.Verdict == waiter.VerdictReady {
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Blockers()).To(BeEmpty())
	} else {
		Expect(err).To(Equal(&waiter.Error{Result: result}))
		Expect(result.Blockers()).NotTo(BeEmpty())
	}
	return result
}

var _ = Describe("a wait", func() {
	const second = time.Second
	var s *stage
	var options waiter.Options
	BeforeEach(func() { s, options = newStage(), waiter.Options{} })
	wait := func(ctx context.Context, refs []waiter.Ref) waiter.Result {
		GinkgoHelper()
		return outcome(s.waiter(options).Wait(ctx, refs, time.Minute))
	}
	done := func() []waiter.Ref { return s.put(deployment("replicas: 3", observed+rolledOut)) }
	rolling := func() []waiter.Ref { return s.put(deployment("replicas: 3", observed+halfway)) }

	It("checks at once, then every two seconds", func(ctx SpecContext) {
		Expect(wait(ctx, done())).To(endedAs(waiter.VerdictReady, 0))
		s.cues[6*second] = func() { done() }
		Expect(wait(ctx, rolling())).To(endedAs(waiter.VerdictReady, 6*second))
	})

	It("looks a last time at the deadline", func(ctx SpecContext) {
		s.cues[5*second] = func() { done() }
		Expect(outcome(s.waiter(options).Wait(ctx, rolling(), 5*second))).To(endedAs(waiter.VerdictReady, 5*second))
	})

	It("lasts five minutes by default", func(ctx SpecContext) {
		Expect(outcome(s.waiter(options).Wait(ctx, rolling(), 0))).To(endedAs(waiter.VerdictTimeout, 5*time.Minute))
	})

	It("needs all objects ready in the same round", func(ctx SpecContext) {
		refs := s.put(claim("", "phase: Bound"), pod("", ""))
		s.putAt(2*second, claim("", "phase: Pending"), pod("", "phase: Succeeded"))
		s.putAt(8*second, claim("", "phase: Bound"))
		Expect(wait(ctx, refs)).To(endedAs(waiter.VerdictReady, 8*second))
	})

	It("names every blocker once, on one line, with its reason", func(ctx SpecContext) {
		refs := s.put(deployment("replicas: 3", observed), customResourceDefinition("", ""), pod("", `reason: "Odd\n\e[2Jtext"`), service("", ""))
		Expect(wait(ctx, append(refs, refs[1])).Explanation()).To(Equal(`timed out after 1m0s
  Deployment/shop/web: 0/3 updated, 0/3 available
  CustomResourceDefinition/web: is not Established yet
  Pod/shop/web: Odd [2Jtext`))
	})

	It("ends on the first failure, and explains it down to the pod", func(ctx SpecContext) {
		s.putAt(10*second, deployment("replicas: 3", observed+halfway+missedDeadline), revision("web-2", "2"), child(pod("", cannotPull), "web-2-a", "web-2"))
		Expect(wait(ctx, append(s.put(claim("", "")), rolling()...)).Explanation()).To(Equal(`failed after 10s
  Deployment/shop/web: ProgressDeadlineExceeded: it exceeded its progress deadline with 1/3 updated, 3/3 available; pod web-2-a: container app: ImagePullBackOff: no such image
  PersistentVolumeClaim/shop/web: is Pending: no volume is bound`))
	})

	It("returns at once for a paused Deployment", func(ctx SpecContext) {
		result := wait(ctx, s.put(deployment("replicas: 3, paused: true", observed+halfway)))
		Expect(result).To(And(endedAs(waiter.VerdictFailed, 0), HaveField("Explanation()", ContainSubstring("paused"))))
	})

	Context("after a rollback that inherits a missed deadline", func() {
		var refs []waiter.Ref
		BeforeEach(func() {
			s.put(revision("web-1", "3"), revision("web-2", "2"))
			refs = s.put(deployment("replicas: 3, progressDeadlineSeconds: 30", observed+halfway+missedDeadline))
		})
		It("waits for the rollback", func(ctx SpecContext) {
			s.cues[10*second] = func() { done() }
			Expect(wait(ctx, refs)).To(endedAs(waiter.VerdictReady, 10*second))
		})
		It("fails once the rollback has used up a deadline of its own", func(ctx SpecContext) {
			Expect(wait(ctx, refs)).To(endedAs(waiter.VerdictFailed, 30*second))
		})
		It("does not fail because the ReplicaSets could not be listed once", func(ctx SpecContext) {
			s.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
				return s.now() == 0 && strings.HasSuffix(request.URL.Path, "replicasets") && refuse(reply, apierrors.NewServiceUnavailable("busy"))
			}
			s.cues[10*second] = func() { done() }
			Expect(wait(ctx, refs)).To(endedAs(waiter.VerdictReady, 10*second))
		})
	})

	Context("while a pod that is Ready terminates", func() {
		member := func(name, hash, node, metadata string) *unstructured.Unstructured {
			return withMetadata(child(pod("nodeName: "+node, "conditions: ["+holds("Ready", "True")+"]"), name, "web"), "labels: {controller-revision-hash: "+hash+"}, "+metadata)
		}
		const leaving = "deletionTimestamp: '2020-01-01T00:00:00Z'"

		DescribeTable("waits for its successor", func(ctx SpecContext, workload func() *unstructured.Unstructured) {
			s.put(member("web-0", "a", "one", ""), member("web-1", "b", "two", leaving))
			s.putAt(4*second, member("web-1", "b", "two", ""))
			Expect(wait(ctx, s.put(workload()))).To(endedAs(waiter.VerdictReady, 4*second))
		},
			Entry("in a StatefulSet under OnDelete", func() *unstructured.Unstructured {
				return statefulSet("replicas: 2, updateStrategy: {type: OnDelete}", observed+"replicas: 2, readyReplicas: 2, updateRevision: b")
			}),
			Entry("in a DaemonSet that was rolled back", func() *unstructured.Unstructured {
				return daemonSet("", observed+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2")
			}),
		)

		It("lists no pods while something else blocks the wait", func(ctx SpecContext) {
			wait(ctx, s.put(daemonSet("", observed+"desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1"), claim("", "")))
			Expect(s.requests).NotTo(ContainElement(ContainSubstring("pods")))
		})

		canary := func() []waiter.Ref {
			return s.put(statefulSet("replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", observed+"replicas: 3, readyReplicas: 3, updatedReplicas: 1, currentRevision: a, updateRevision: a"))
		}
		It("counts only the pods above a partition as its update", func(ctx SpecContext) {
			s.put(member("web-0", "a", "one", ""), member("web-1", "b", "one", ""), member("web-2", "b", "one", ""))
			s.putAt(2*second, member("web-2", "b", "one", leaving))
			s.putAt(4*second, member("web-2", "a", "one", ""))
			Expect(wait(ctx, canary())).To(endedAs(waiter.VerdictReady, 4*second))
		})
	})

	Context("for a Job that has gone", func() {
		const jobs = "/apis/batch/v1/namespaces/shop/jobs"
		var refs []waiter.Ref
		BeforeEach(func() {
			running := withMetadata(job("ttlSecondsAfterFinished: 0", "active: 1"), `resourceVersion: "5"`)
			refs = s.put(running)
			s.replies[jobs] = map[string]any{"metadata": map[string]any{"resourceVersion": "900"}, "items": []any{running}}
			s.cues[4*second] = func() { delete(s.replies, pathOf(running)) }
		})

		DescribeTable("fails, and says why, if its history cannot be read", func(ctx SpecContext, refusal *apierrors.StatusError) {
			s.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
				return request.URL.Query().Has("watch") && refuse(reply, refusal)
			}
			Expect(wait(ctx, refs)).To(And(endedAs(waiter.VerdictFailed, 4*second), HaveField("Explanation()", ContainSubstring("cannot be read"))))
			Expect(s.requests).To(ContainElement(ContainSubstring("resourceVersion=900")), "the Job's own version may be too old")
		},
			Entry("for want of the right", apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))),
			Entry("as it has expired", apierrors.NewResourceExpired("too old")),
		)
	})

	It("lets a rule opt out of an Ingress's address", func(ctx SpecContext) {
		Expect(wait(ctx, s.put(ingress("", ""))).Explanation()).To(ContainSubstring("no address"))
		options.Rules = map[schema.GroupKind]waiter.Rule{{Group: "networking.k8s.io", Kind: "Ingress"}: {Ready: "true"}}
		Expect(wait(ctx, s.put(ingress("", "")))).To(endedAs(waiter.VerdictReady, 0))
	})

	It("still fails early when it may not list dependents", func(ctx SpecContext) {
		s.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
			return request.URL.RawQuery != "" && refuse(reply, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")))
		}
		result := wait(ctx, s.put(deployment("replicas: 3", observed+halfway+missedDeadline)))
		Expect(result).To(And(endedAs(waiter.VerdictFailed, 0), HaveField("Explanation()", ContainSubstring("could not be listed"))))
	})

	It("reads only its objects in each round, and their pods by selector at the end", func(ctx SpecContext) {
		s.put(child(deployment("", ""), "bystander", "nobody"))
		wait(ctx, rolling())
		Expect(s.requests[:31]).To(HaveEach("/apis/apps/v1/namespaces/shop/deployments/web"))
		Expect(s.requests[31:]).To(Equal([]string{
			"/apis/apps/v1/namespaces/shop/replicasets?labelSelector=app%3Dweb", "/api/v1/namespaces/shop/pods?labelSelector=app%3Dweb",
		}))
	})

	It("reports progress with the pods' reasons, also with no ReplicaSet yet", func(ctx SpecContext) {
		var rounds []string
		options.Progress = func(round waiter.Result) { rounds = append(rounds, round.Blockers()[0].String()) }
		s.putAt(2*second, revision("web-2", "2"), child(pod("", "reason: Slow"), "a", "web-2"))
		s.cues[4*second] = func() { done() }
		wait(ctx, rolling())
		Expect(rounds).To(Equal([]string{"Deployment/shop/web: 1/3 updated, 3/3 available", "Deployment/shop/web: 1/3 updated, 3/3 available; pod a: Slow"}))
	})

	It("fails when a healthy object has replaced the one that was applied", func(ctx SpecContext) {
		refs := done()
		refs[0].UID = "earlier"
		Expect(wait(ctx, refs)).To(And(endedAs(waiter.VerdictFailed, 0), HaveField("Explanation()", ContainSubstring("replaced"))))
	})

	It("fails when the object is replaced during the wait", func(ctx SpecContext) {
		s.putAt(4*second, withMetadata(deployment("replicas: 3", observed+rolledOut), "uid: later"))
		Expect(wait(ctx, rolling())).To(endedAs(waiter.VerdictFailed, 4*second))
	})

	It("waits for a ConfigMap to exist, then declares it unchecked", func(ctx SpecContext) {
		s.putAt(4*second, configMap("", ""))
		Expect(wait(ctx, []waiter.Ref{waiter.RefTo(configMap("", ""))}).Explanation()).To(Equal("ready after 4s\n  ConfigMap/shop/web: exists; its readiness is unchecked"))
	})

	It("reads and judges a custom kind named Deployment in its own group", func(ctx SpecContext) {
		done()
		result := wait(ctx, s.put(kindOf("example.com/v1", "Deployment", "")("", "conditions: ["+holds("Ready", "False")+"]")))
		Expect(result.Explanation()).To(ContainSubstring("Deployment.example.com/shop/web: Ready=False"))
	})

	It("waits for a custom resource's controller to speak, discovering its kind once", func(ctx SpecContext) {
		s.putAt(2*second, widget("", "conditions: ["+holds("Issuing", "True")+"]"))
		s.putAt(4*second, widget("", "conditions: ["+holds("Ready", "True")+"]"))
		Expect(wait(ctx, s.put(widget("", "")))).To(endedAs(waiter.VerdictReady, 4*second))
		Expect(s.requests).To(HaveLen(3 + 3))
	})

	It("waits for a kind to be served, and follows its rule", func(ctx SpecContext) {
		groups := s.replies["/apis"]
		s.replies["/apis"] = map[string]any{}
		s.cues[4*second] = func() { s.replies["/apis"] = groups }
		options.Rules = map[schema.GroupKind]waiter.Rule{{Group: "example.com", Kind: "Widget"}: {Ready: "status.up"}}
		Expect(wait(ctx, s.put(widget("", "up: true")))).To(endedAs(waiter.VerdictReady, 4*second))
	})

	It("reads nothing in a dry run", func(ctx SpecContext) {
		options.DryRun = true
		Expect(wait(ctx, rolling()).Objects).To(ConsistOf(HaveField("State", unchecked)))
		Expect(s.requests).To(BeEmpty())
	})

	Context("when requests fail", func() {
		DescribeTable("rides it out", func(ctx SpecContext, refusal *apierrors.StatusError) {
			s.intercept = func(reply http.ResponseWriter, _ *http.Request) bool {
				return s.now() < 4*second && refuse(reply, refusal)
			}
			Expect(wait(ctx, done())).To(endedAs(waiter.VerdictReady, 4*second))
		},
			Entry("a 500", apierrors.NewInternalError(errors.New("etcd"))),
			Entry("a 404", apierrors.NewNotFound(schema.GroupResource{}, "web")),
			Entry("a 401", apierrors.NewUnauthorized("token expired")),
		)

		It("keeps the last error and the last observation", func(ctx SpecContext) {
			s.intercept = func(reply http.ResponseWriter, _ *http.Request) bool {
				return s.now() > 0 && refuse(reply, apierrors.NewServiceUnavailable("etcd is down"))
			}
			_, err := s.waiter(options).Wait(ctx, rolling(), time.Minute)
			Expect(err).To(MatchError(apierrors.IsServiceUnavailable, "unavailable"))
			Expect(err).To(MatchError(HaveSuffix("cannot be read: etcd is down; last seen: 1/3 updated, 3/3 available")))
		})

		DescribeTable("sends nothing until Retry-After has passed on its clock", func(ctx SpecContext, header string, inBody int) {
			s.intercept = func(reply http.ResponseWriter, _ *http.Request) bool {
				reply.Header().Set("Retry-After", header)
				return s.now() == 0 && refuse(reply, apierrors.NewTooManyRequests("slow down", inBody))
			}
			Expect(wait(ctx, append(done(), s.put(service("", ""))...))).To(endedAs(waiter.VerdictReady, 7*second))
			Expect(s.requests).To(HaveLen(1 + 2))
		}, Entry("in the header", "7", 0), Entry("in the body", "", 7))

		It("gives up a hung request, and times out on schedule", func(ctx SpecContext) {
			options.RequestTimeout, options.Interval = time.Millisecond, time.Minute
			s.intercept = func(_ http.ResponseWriter, request *http.Request) bool { <-request.Context().Done(); return true }
			result := wait(ctx, done())
			Expect(result).To(endedAs(waiter.VerdictTimeout, time.Minute))
			Expect(result.Objects[0].Err).To(MatchError(context.DeadlineExceeded))
		}, SpecTimeout(time.Minute))

		It("ends a request in flight, with no verdict, when the caller cancels", func(ctx SpecContext) {
			waiting, cancel := context.WithCancel(ctx)
			defer cancel()
			options.RequestTimeout = time.Hour
			s.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
				cancel()
				<-request.Context().Done()
				return true
			}
			result, err := s.waiter(options).Wait(waiting, done(), time.Hour)
			Expect(err).To(And(MatchError(context.Canceled), MatchError(ContainSubstring("Deployment/shop/web"))))
			Expect(result).To(endedAs("", 0))
		}, SpecTimeout(time.Minute))
	})

	Context("for deletion", func() {
		const terminating = "deletionTimestamp: '2020-01-01T00:00:00Z', finalizers: [example.com/hold]"
		gone := func(ctx context.Context, refs []waiter.Ref) waiter.Result {
			GinkgoHelper()
			return outcome(s.waiter(options).WaitForDeletion(ctx, refs, time.Minute))
		}

		It("ends when the object is gone", func(ctx SpecContext) {
			s.cues[4*second] = func() { delete(s.replies, pathOf(pod("", ""))) }
			Expect(gone(ctx, s.put(withMetadata(pod("", ""), terminating)))).To(endedAs(waiter.VerdictReady, 4*second))
		})
		It("ends when another object takes the name", func(ctx SpecContext) {
			s.putAt(4*second, withMetadata(pod("", ""), "uid: later"))
			Expect(gone(ctx, s.put(pod("", "")))).To(endedAs(waiter.VerdictReady, 4*second))
		})
		It("ends when the kind itself has gone", func(ctx SpecContext) {
			s.cues[2*second] = func() {
				s.replies["/apis"] = map[string]any{}
				s.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
					return request.URL.Path != "/apis" && refuse(reply, apierrors.NewNotFound(schema.GroupResource{}, ""))
				}
			}
			Expect(gone(ctx, s.put(widget("", "")))).To(endedAs(waiter.VerdictReady, 4*second))
		})
		It("names the finalizers and what a namespace still holds", func(ctx SpecContext) {
			held := withMetadata(namespace("finalizers: [kubernetes]", "conditions: ["+holds("NamespaceContentRemaining", "True")+"]"), terminating)
			Expect(gone(ctx, s.put(held)).Explanation()).To(ContainSubstring("Namespace/web: is terminating, held by finalizers example.com/hold, kubernetes; NamespaceContentRemaining"))
		})
		It("does not take a proxy's 404 for the object's absence", func(ctx SpecContext) {
			s.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
				http.NotFound(reply, request)
				return true
			}
			Expect(gone(ctx, done())).To(endedAs(waiter.VerdictTimeout, time.Minute))
			Expect(gone(ctx, s.put(configMap("", "")))).To(endedAs(waiter.VerdictTimeout, time.Minute))
		})
		It("does not take a misspelt kind or group for absence", func(ctx SpecContext) {
			for _, ref := range []waiter.Ref{
				{Group: "apps", Kind: "Deploymnet", UID: "1"}, {Group: "app", Kind: "Deployment", UID: "1"}, {Group: "networking.k8s.io", Kind: "Ingres", UID: "1"},
				{Group: "example.com", Kind: "Widgets"}, {Group: "example.org", Kind: "Widget"},
			} {
				ref.Namespace, ref.Name = "shop", "web"
				Expect(gone(ctx, []waiter.Ref{ref})).To(And(endedAs(waiter.VerdictFailed, 0), HaveField("Explanation()", ContainSubstring("does not serve"))))
			}
		})
		It("takes a custom kind to have gone with its CRD, given a UID or that CRD", func(ctx SpecContext) {
			gadget := waiter.Ref{Group: "example.org", Kind: "Gadget", Namespace: "shop", Name: "web"}
			Expect(gone(ctx, []waiter.Ref{gadget, {Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "gadgets.example.org"}})).To(endedAs(waiter.VerdictReady, 0))
			gadget.UID = "1"
			Expect(gone(ctx, []waiter.Ref{gadget})).To(endedAs(waiter.VerdictReady, 0))
		})
		It("does not take a failed discovery for absence", func(ctx SpecContext) {
			refs := []waiter.Ref{waiter.RefTo(widget("", ""))}
			delete(s.replies, "/apis/example.com/v1")
			Expect(gone(ctx, refs)).To(endedAs(waiter.VerdictTimeout, time.Minute))
		})
		It("does not take an incomplete reference for absence", func(ctx SpecContext) {
			Expect(gone(ctx, []waiter.Ref{{Kind: "Deployment", Namespace: "shop", Name: "web"}}).Explanation()).To(ContainSubstring("name the kind's group"))
			Expect(gone(ctx, []waiter.Ref{{Kind: "Pod", Name: "web"}}).Explanation()).To(ContainSubstring("name the object's namespace"))
		})
	})

	It("refuses bad arguments before any request", func(ctx SpecContext) {
		w := s.waiter(options)
		Expect(w.Wait(ctx, []waiter.Ref{{Kind: "Pod"}}, 0)).Error().To(MatchError(ContainSubstring("needs a kind and a name")))
		Expect(w.Wait(ctx, []waiter.Ref{{Kind: "Pod", Namespace: "shop", Name: "a/log"}}, 0)).Error().To(MatchError(ContainSubstring("may not contain '/'")))
		Expect(w.Wait(ctx, done(), -second)).Error().To(MatchError(ContainSubstring("negative")))
		Expect(waiter.New(nil, options)).Error().To(MatchError(ContainSubstring("configuration")))
		Expect(s.requests).To(BeEmpty())
	})
})
