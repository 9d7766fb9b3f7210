package waiter_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/waiter"
)

const (
	ready     = waiter.Ready
	pending   = waiter.Pending
	failed    = waiter.Failed
	unchecked = waiter.Unchecked
)

func judges(of kind) func(spec, status string, state waiter.State, reason string) {
	return func(spec, status string, state waiter.State, reason string) {
		object := of(spec, status)
		Expect(waiter.Check(object)).To(And(HaveField("State", state), HaveField("Reason", ContainSubstring(reason))))
		Expect(object).To(Equal(of(spec, status)))
	}
}

func holds(name, status string) string {
	return fmt.Sprintf("{type: %s, status: %q, reason: Because, message: it is so}", name, status)
}

// Each entry gives spec and status, then the state and part of the reason.
var _ = Describe("Check", func() {
	DescribeTable("a Deployment", judges(deployment),
		Entry("is ready once rolled out", "replicas: 3", observed+rolledOut, ready, "3/3 available"),
		Entry("waits while a healthy status is stale", "replicas: 3", "observedGeneration: 1, "+rolledOut, pending, "not observed generation 2"),
		Entry("waits while only the old pods are available", "replicas: 3", observed+halfway, pending, "1/3 updated"),
		Entry("waits while an old pod remains", "replicas: 3", observed+"replicas: 4, updatedReplicas: 3, availableReplicas: 3", pending, "4 pods remain"),
		Entry("waits for a scale-down", "replicas: 1", observed+rolledOut, pending, "3 pods remain"),
		Entry("waits for minReadySeconds", "replicas: 3", observed+"replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 2", pending, "2/3 available"),
		Entry("needs its one pod although maxUnavailable allows none", "strategy: {rollingUpdate: {maxUnavailable: 1}}",
			observed+"replicas: 1, updatedReplicas: 1, conditions: ["+holds("Available", "True")+"]", pending, "0/1 available"),
		Entry("is ready with zero replicas once observed", "replicas: 0", observed, ready, "0/0"),
		Entry("waits with zero replicas until observed", "replicas: 0", "", pending, "not observed"),
		Entry("waits with zero replicas until no pod is left", "replicas: 0", observed+"terminatingReplicas: 1", pending, "1 terminating"),
		Entry("fails on its progress deadline", "replicas: 3", observed+halfway+missedDeadline, failed, "ProgressDeadlineExceeded"),
		Entry("ignores a missed deadline in a stale status", "replicas: 3", "observedGeneration: 1, "+halfway+missedDeadline, pending, "not observed"),
		Entry("fails when paused midway", "replicas: 3, paused: true", observed+halfway, failed, "paused"),
		Entry("is ready when paused after its rollout", "replicas: 3, paused: true", observed+rolledOut, ready, "3/3"),
		Entry("says why it cannot create pods", "replicas: 3", observed+"conditions: ["+holds("ReplicaFailure", "True")+"]", pending, "Because: it is so"),
		Entry("fails when malformed", "replicas: many", "", failed, "well-formed"),
	)

	partition := func(n int) string {
		return fmt.Sprintf("replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: %d}}", n)
	}
	const onDelete, threeReady = "replicas: 3, updateStrategy: {type: OnDelete}", observed + "replicas: 3, readyReplicas: 3, currentRevision: a, updateRevision: b, "
	DescribeTable("a StatefulSet", judges(statefulSet),
		Entry("waits while a healthy status is stale", "replicas: 3", "observedGeneration: 1, "+rolledOut, pending, "not observed"),
		Entry("waits while updated pods crash", "replicas: 3", observed+"replicas: 3, updatedReplicas: 3, readyReplicas: 1", pending, "1/3 available"),
		Entry("waits for minReadySeconds", "replicas: 3, minReadySeconds: 5", threeReady+"updatedReplicas: 3", pending, "0/3 available"),
		Entry("waits for the pods above its partition", partition(1), threeReady+"updatedReplicas: 1", pending, "1/2 updated"),
		Entry("is ready at its partition, with differing revisions", partition(1), threeReady+"updatedReplicas: 2", ready, "3/3"),
		Entry("is ready with more updated than its partition asks", partition(1), threeReady+"updatedReplicas: 3", ready, "3/3"),
		Entry("is ready with a partition equal to replicas", partition(3), threeReady, ready, "3/3"),
		Entry("is ready with a partition above replicas", partition(9), threeReady, ready, "3/3"),
		Entry("waits while a canary that was rolled back is still Ready", partition(2),
			observed+"replicas: 3, readyReplicas: 3, currentRevision: a, updateRevision: a, updatedReplicas: 2", pending, "2/3 updated"),
		Entry("waits under OnDelete for its first pods", onDelete, observed, pending, "0/3 available"),
		Entry("is ready under OnDelete with no pod updated", onDelete, threeReady, ready, "3/3"),
	)

	DescribeTable("a DaemonSet", judges(daemonSet),
		Entry("waits until observed", "", "", pending, "not observed"),
		Entry("is ready once observed if it matches no node", "", observed, ready, "0/0"),
		Entry("waits for updated pods", "", observed+"desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2", pending, "1/2 updated"),
		Entry("waits for available pods", "", observed+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberReady: 2, numberAvailable: 1", pending, "1/2 available"),
		Entry("is ready under OnDelete with no pod updated", "updateStrategy: {type: OnDelete}", observed+"desiredNumberScheduled: 2, numberAvailable: 2", ready, "2/2"),
	)

	for name, of := range map[string]kind{"a ReplicaSet": replicaSet, "a ReplicationController": controller} {
		DescribeTable(name, judges(of),
			Entry("waits until observed", "replicas: 3", rolledOut, pending, "not observed"),
			Entry("waits for available pods", "replicas: 3", observed+"replicas: 3, readyReplicas: 3", pending, "0/3 available"),
			Entry("is ready with them", "replicas: 3", observed+rolledOut, ready, "3/3"),
		)
	}

	DescribeTable("a Job", judges(job),
		Entry("waits through a failed pod", "", "active: 1, failed: 1", pending, "1 active, 0 succeeded, 1 failed"),
		Entry("is ready on Complete", "", "conditions: ["+holds("Complete", "True")+"]", ready, "complete"),
		Entry("fails on Failed", "", "conditions: ["+holds("Failed", "True")+"]", failed, "Because"),
		Entry("fails already on FailureTarget", "", "conditions: ["+holds("FailureTarget", "True")+"]", failed, "Because"),
		Entry("says that it is suspended", "suspend: true", "", pending, "suspended"),
	)

	DescribeTable("a Pod", judges(pod),
		Entry("waits until Ready", "", "phase: Running, conditions: ["+holds("Ready", "False")+"]", pending, "not Ready: Because: it is so"),
		Entry("waits with no status", "", "", pending, "Pending"),
		Entry("is ready when Ready", "", "conditions: ["+holds("Ready", "True")+"]", ready, "Ready"),
		Entry("waits while Ready is stale", "", "observedGeneration: 1, conditions: ["+holds("Ready", "True")+"]", pending, "not observed"),
		Entry("is ready once it has succeeded", "", "phase: Succeeded", ready, "succeeded"),
		Entry("fails when evicted", "", "phase: Failed, reason: Evicted", failed, "Evicted"),
		Entry("gives a failed container's exit", "", "phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 3}}}]", failed, "container app: exit code 3"),
		Entry("says why it is unscheduled", "", "conditions: ["+holds("PodScheduled", "False")+"]", pending, "not PodScheduled: Because"),
		Entry("blames a crashing init container, with its last exit", "",
			"containerStatuses: [{name: app, state: {waiting: {reason: PodInitializing}}}], "+
				"initContainerStatuses: [{name: setup, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: output}}}]",
			pending, "container setup: CrashLoopBackOff (last exit code 137: OOMKilled)"),
	)

	const refusedGrowth = "phase: Bound, capacity: {storage: 1Gi}, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}, "
	DescribeTable("a reported outcome", judges(claim),
		Entry("waits until Bound", "", "phase: Pending", pending, "Pending"),
		Entry("is ready when Bound", "", "phase: Bound, capacity: {storage: 2048Mi}", ready, "Bound"),
		Entry("waits until it has grown", "", "phase: Bound, capacity: {storage: 1Gi}", pending, "1Gi of the 2Gi"),
		Entry("fails when it cannot grow", "", refusedGrowth+"allocatedResources: {storage: 2Gi}", failed, "cannot grow"),
		Entry("ignores the refusal of an earlier request", "", refusedGrowth+"allocatedResources: {storage: 9Ti}", pending, "1Gi of the 2Gi"),
		Entry("fails when Lost", "", "phase: Lost", failed, "Lost"),
	)

	DescribeTable("a Service", judges(service),
		Entry("is ready if it needs no load balancer", "type: ClusterIP", "", ready, "needs no"),
		Entry("waits for an address", "type: LoadBalancer", "loadBalancer: {ingress: [{}]}", pending, "no address"),
		Entry("is ready with a host name", "type: LoadBalancer", "loadBalancer: {ingress: [{hostname: lb.example}]}", ready, "has an address"),
	)

	DescribeTable("an Ingress", judges(ingress),
		Entry("waits for an address", "", "loadBalancer: {}", pending, "no address"),
		Entry("is ready with one", "", "loadBalancer: {ingress: [{ip: 192.0.2.1}]}", ready, "has an address"),
	)

	beside := func(other string) string { return "conditions: [" + holds("Ready", "True") + ", {" + other + "}]" }
	DescribeTable("Ready=True", judges(widget),
		Entry("waits beside Synced=False", "", beside(`type: Synced, status: "False", observedGeneration: 2`), pending, "Synced=False"),
		Entry("waits beside Degraded=True", "", beside(`type: Degraded, status: "True"`), pending, "Degraded=True"),
		Entry("waits beside a type that names a failure", "", beside(`type: UpdateFailed, status: "True"`), pending, "UpdateFailed"),
		Entry("waits beside a reason that names one", "", beside(`type: LastAsyncOperation, status: "False", reason: AsyncUpdateFailure`), pending, "AsyncUpdateFailure"),
		Entry("waits beside a listener's failure", "", beside("")+`, listeners: [{name: https, conditions: [{type: ResolvedRefs, status: "False"}]}]`, pending, "listener https"),
		Entry("holds beside an earlier generation's failure", "", observed+beside(`type: Synced, status: "False", observedGeneration: 1`), ready, "Ready"),
		Entry("holds beside a failure that a later entry ends", "", beside(`type: Synced, status: "False"}, {type: Synced, status: "True"`), ready, "Ready"),
		Entry("holds beside a denied failure", "", beside(`type: Degraded, status: "False", reason: ErrorsCleared}, {type: NoErrors, status: "True"}, {type: Alert, status: "False", reason: NoFailures`), ready, "Ready"),
		Entry("holds beside what is merely false", "", beside(`type: Progressing, status: "False", reason: AsExpected}, {type: FailoverEnabled, status: "True"`), ready, "Ready"),
		Entry("holds beside what its controller rates as harmless", "", beside(`type: Healthy, status: "False", severity: Info`), ready, "Ready"),
	)

	parent := func(ref, generation, accepted, resolved string) string {
		return fmt.Sprintf(`{parentRef: {%s}, conditions: [{type: Accepted, status: %q, observedGeneration: %s}, {type: ResolvedRefs, status: %q}]}, `, ref, accepted, generation, resolved)
	}
	const twoGateways = "parentRefs: [{name: a}, {name: b, sectionName: https}]"
	first, second := parent("name: a, namespace: shop, kind: Gateway", "2", "True", "True"), "name: b, sectionName: https"
	DescribeTable("conditions by parent", judges(widget),
		Entry("are ready when every parent accepts", twoGateways, "parents: ["+first+parent(second, "2", "True", "True")+"]", ready, "accepted"),
		Entry("wait for a parent that is silent", twoGateways, "parents: ["+first+parent("name: b", "2", "True", "True")+"]", pending, "parent b"),
		Entry("wait for one that refuses", twoGateways, "parents: ["+first+parent(second, "2", "False", "True")+"]", pending, "Accepted=False"),
		Entry("wait for a missing backend", twoGateways, "parents: ["+first+parent(second, "2", "True", "False")+"]", pending, "ResolvedRefs=False"),
		Entry("wait for one that is stale", twoGateways, "parents: ["+first+parent(second, "1", "True", "True")+"]", pending, "not observed"),
		Entry("pass over a former parent", "parentRefs: [{name: a}]", "parents: ["+first+parent(second, "1", "False", "True")+"]", ready, "accepted"),
		Entry("are a policy's ancestors too", "", "ancestors: [{ancestorRef: {name: a}, conditions: ["+holds("Accepted", "True")+"]}]", ready, "accepted"),
		Entry("are an OpenShift Route's routers too", "", "ingress: [{routerName: a, conditions: ["+holds("Admitted", "False")+"]}]", pending, "Admitted=False"),
	)

	DescribeTable("a Namespace", judges(namespace),
		Entry("is ready when Active", "", "phase: Active", ready, "Active"),
		Entry("fails when terminating", "", "phase: Terminating", failed, "terminating"),
	)

	DescribeTable("a CRD", judges(customResourceDefinition),
		Entry("waits until Established", "", "conditions: ["+holds("NamesAccepted", "True")+"]", pending, "not Established"),
		Entry("is ready when Established", "", "conditions: ["+holds("Established", "True")+"]", ready, "Established"),
		Entry("fails when its names are refused", "", "conditions: ["+holds("Established", "True")+", "+holds("NamesAccepted", "False")+"]", failed, "Because"),
	)

	DescribeTable("a custom resource", judges(widget),
		Entry("is ready when Ready", "", "conditions: ["+holds("Ready", "True")+"]", ready, "Ready=True"),
		Entry("waits when not Ready, whatever else holds", "", "conditions: ["+holds("Available", "True")+", "+holds("Ready", "False")+"]", pending, "Ready=False: Because: it is so"),
		Entry("waits while its status is stale", "", `observedGeneration: "1", conditions: [`+holds("Ready", "True")+"]", pending, "not observed"),
		Entry("waits while its Ready condition is stale", "", observed+`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`, pending, "not observed"),
		Entry("waits while Reconciling", "", "conditions: ["+holds("Ready", "True")+", "+holds("Reconciling", "True")+"]", pending, "Reconciling"),
		Entry("fails when Stalled", "", "conditions: ["+holds("Stalled", "True")+"]", failed, "Stalled"),
		Entry("ignores an earlier generation's Stalled", "", observed+`conditions: [{type: Stalled, status: "True", observedGeneration: 1}, `+holds("Ready", "Unknown")+"]", pending, "Unknown"),
		Entry("fails when it has not Succeeded", "", "conditions: ["+holds("Succeeded", "False")+"]", failed, "Succeeded=False"),
		Entry("is declared unchecked if its conditions are unreadable", "", "conditions: [fine, {type: 1}]", unchecked, "unchecked"),
	)

	It("fails a healthy object that is being deleted", func() {
		object := withMetadata(deployment("replicas: 3", observed+rolledOut), "deletionTimestamp: '2020-01-01T00:00:00Z', finalizers: [example.com/hold]")
		Expect(waiter.Check(object)).To(Equal(waiter.Status{State: failed, Reason: "is terminating, held by finalizers example.com/hold"}))
	})

	It("blames a missed deadline only on the rollout that missed it", func() {
		object := deployment("replicas: 3", observed+halfway+missedDeadline)
		Expect(waiter.Check(object, revision("web-1", "1"), revision("web-2", "2")).State).To(Equal(failed))
		Expect(waiter.Check(object, revision("web-1", "3"), revision("web-2", "2")).State).To(Equal(pending))
	})

	It("knows the current rollout by its template, before it has a ReplicaSet", func() {
		template := func(image, labels string) string {
			return "template: {metadata: {labels: {app: web" + labels + "}}, spec: {containers: [{name: app, image: " + image + "}]}}"
		}
		stuck := child(replicaSet(template("bad", ", pod-template-hash: abc"), ""), "web-2", "web")
		Expect(waiter.Check(deployment(template("bad", ""), observed+missedDeadline), stuck).State).To(Equal(failed))
		Expect(waiter.Check(deployment(template("good", ""), observed+missedDeadline), stuck).State).To(Equal(pending))
		Expect(waiter.Check(deployment(template("bad", ""), observed+missedDeadline), withMetadata(stuck, "name: web-3")).State).To(Equal(pending), "the blamed one has gone")
	})

	It("gives each reason of its own unready pods once, newest first, up to three", func() {
		dependents := []*unstructured.Unstructured{
			revision("web-2", "2"),
			child(pod("", cannotPull), "a", "web-2"), child(pod("", cannotPull), "b", "web-2"),
			withMetadata(child(pod("", "reason: Newest"), "c", "web-2"), "creationTimestamp: '2020-01-01T00:00:00Z'"),
			child(pod("", "conditions: ["+holds("Ready", "True")+"]"), "d", "web-2"), child(pod("", "reason: Foreign"), "e", "other"),
			child(pod("", "reason: Third"), "f", "web-2"), child(pod("", "reason: Fourth"), "g", "web-2"),
		}
		Expect(waiter.Check(deployment("replicas: 3", observed+halfway), dependents...).Pods).To(Equal([]string{
			"pod c: Newest", "pod a and 1 more: container app: ImagePullBackOff: no such image", "pod f: Third", "other reasons: 1",
		}))
	})
})

var _ = Describe("a CEL rule", func() {
	phases := waiter.Rule{Ready: `status.phase == "Up"`, Failed: `self.status.errors > 2`}
	check := func(rule waiter.Rule, object *unstructured.Unstructured) waiter.Status {
		checker, err := rule.Compile()
		Expect(err).NotTo(HaveOccurred())
		return checker.Check(object)
	}

	DescribeTable("judges", func(rule waiter.Rule, status string, state waiter.State, reason string) {
		Expect(check(rule, widget("", status))).To(And(HaveField("State", state), HaveField("Reason", ContainSubstring(reason))))
	},
		Entry("ready", phases, "phase: Up", ready, "holds"),
		Entry("pending", phases, "phase: Down", pending, `does not hold: status.phase == "Up"`),
		Entry("pending on a missing field, and names it", phases, "", pending, "no such key: phase"),
		Entry("failed before ready", phases, "phase: Up, errors: 3", failed, "errors > 2"),
		Entry("no stale status", phases, "observedGeneration: 1, phase: Up, errors: 3", pending, "not observed"),
		Entry("no stale conditions", phases, `phase: Up, conditions: [{type: Synced, observedGeneration: 1}]`, pending, "not observed"),
		Entry("by conditions if it has no ready expression", waiter.Rule{Failed: phases.Failed}, "conditions: ["+holds("Ready", "True")+"]", ready, "Ready=True"),
		Entry("failed if it yields no boolean", waiter.Rule{Ready: "status.phase"}, "phase: Up", failed, "unusable"),
	)

	DescribeTable("is refused", func(rule waiter.Rule, cause string) {
		Expect(rule.Compile()).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("when empty", waiter.Rule{}, "needs a ready or a failed"),
		Entry("with bad syntax", waiter.Rule{Ready: "status.("}, "ready expression"),
		Entry("with an unknown variable", waiter.Rule{Failed: "staus.bad"}, "staus"),
		Entry("with another type", waiter.Rule{Ready: "1 + 1"}, "boolean"),
	)

	It("quotes no value of a Secret", func() {
		status := check(waiter.Rule{Ready: "status[self.data.key]"}, parse("{apiVersion: v1, kind: Secret, data: {key: aHVudGVy}}"))
		Expect(status.State).To(Equal(pending))
		Expect(status.Reason).NotTo(ContainSubstring("aHVudGVy"))
	})
})
