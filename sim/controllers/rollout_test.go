package controllers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/applysim/applysim/sim/controllers"
)

const (
	ready       = controllers.Ready
	progressing = controllers.Progressing
	failed      = controllers.Failed
	absent      = controllers.Absent
	paused      = controllers.Paused
)

func condition(kind, status, reason string) OmegaMatcher {
	return ContainElement(And(HaveKeyWithValue("type", kind), HaveKeyWithValue("status", status), HaveKeyWithValue("reason", reason)))
}

var _ = Describe("A Deployment", func() {
	var w *world
	BeforeEach(func() { w = inMemory() })

	It("starts its pods together, replaces them one by one, and fails at its deadline", func() {
		w.behave(web, behaviour{ReadyAfter: 40 * time.Second})
		w.create(web)
		Expect(w.until(web, ready)).To(Equal(40 * time.Second))

		w.behave(web, behaviour{ReadyAfter: 40 * time.Second, ControllerLag: 10 * time.Second})
		w.patch(web, release(2))
		Expect(w.until(web, ready)).To(Equal(130 * time.Second))

		w.behave(web, stuck)
		w.patch(web, release(3))
		Expect(w.until(web, failed)).To(Equal(601 * time.Second))
		Expect(w.truth(web)).To(And(
			HaveField("Reason", ContainSubstring("ImagePullBackOff")), HaveField("Workload", true),
			HaveField("Desired", 3), HaveField("Total", 4), HaveField("Updated", 1), HaveField("Ready", 3)))
		Expect(w.tick()).To(BeFalse())
	})

	It("says that it is progressing, and stays available, while an update is stuck", func() {
		w.create(web)
		w.behave(web, stuck)
		w.patch(web, release(2))
		w.settle()
		Expect(w.field(web, "status.conditions")).To(And(
			condition("Progressing", "True", "ReplicaSetUpdated"), condition("Available", "True", "MinimumReplicasAvailable")))
	})

	It("keeps an old success on show while its controller lags", func() {
		w.create(web)
		w.behave(web, behaviour{ControllerLag: time.Minute})
		before := w.field(web, "status")
		w.patch(web, release(2))
		w.advance(59 * time.Second)
		Expect(w.field(web, "status")).To(Equal(before))
		Expect(w.truth(web)).To(And(HaveField("State", progressing), HaveField("Updated", 0), HaveField("Ready", 3)))
		Expect(w.until(web, ready)).To(Equal(time.Second))
	})

	It("does not take an old failure for the result of a rollback", func() {
		w.create(web, release(1))
		w.behave(web, stuck)
		w.patch(web, release(2))
		w.until(web, failed)
		w.behave(web, behaviour{ControllerLag: 5 * time.Second})
		w.patch(web, release(1))
		Expect(w.state(web)).To(Equal(progressing))
		Expect(w.field(web, "status.conditions")).To(condition("Progressing", "False", "ProgressDeadlineExceeded"))
		Expect(w.until(web, ready)).To(Equal(5 * time.Second))
	})

	It("measures its deadline from the last progress", func() {
		w.create(web, "spec: {progressDeadlineSeconds: 60}")
		w.behave(web, behaviour{ReadyAfter: 50 * time.Second})
		w.patch(web, release(2))
		for w.tick() {
			Expect(w.state(web)).NotTo(Equal(failed))
		}
		Expect(w.clock.Since(epoch)).To(Equal(150 * time.Second))
	})

	It("waits out minReadySeconds", func() {
		w.behave(web, slow)
		w.create(web, "spec: {minReadySeconds: 30}")
		Expect(w.until(web, ready)).To(Equal(40 * time.Second))
		Expect(w.field(web, "status.availableReplicas")).To(BeEquivalentTo(3))
	})

	It("is paused only while it has something left to roll out", func() {
		w.create(web)
		w.settle()
		w.patch(web, "spec: {paused: true}")
		Expect(w.state(web)).To(Equal(ready))
		w.patch(web, release(2))
		Expect(w.state(web)).To(Equal(paused))
		Expect(w.tick()).To(BeFalse())
	})

	It("is ready with no replicas", func() {
		w.create(web, "spec: {replicas: 0}")
		Expect(w.truth(web)).To(Equal(controllers.Truth{State: ready, Workload: true}))
	})

	It("is not ready on the word of a status written by hand", func() {
		w.behave(web, behaviour{Stuck: "CrashLoopBackOff", ControllerLag: time.Hour})
		w.create(web)
		forged := w.get(web)
		forged.Object["status"] = map[string]any{"observedGeneration": int64(1), "replicas": int64(3), "updatedReplicas": int64(3), "readyReplicas": int64(3), "availableReplicas": int64(3)}
		Expect(w.Status().Update(w.ctx, forged)).To(Succeed())
		Expect(w.state(web)).To(Equal(progressing))
	})

	It("reports pods that admission refuses, and makes them once it allows them", func() {
		w.patch("Namespace/default", "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
		w.create(web)
		Expect(w.until(web, failed)).To(Equal(601 * time.Second))
		Expect(w.truth(web).Reason).To(ContainSubstring("violates PodSecurity"))
		Expect(w.field(web, "status.conditions")).To(condition("ReplicaFailure", "True", "FailedCreate"))
		w.patch("Namespace/default", "metadata: {labels: {pod-security.kubernetes.io/enforce: null}}")
		Expect(w.until(web, ready)).To(BeZero())
		Expect(w.field(web, "status.conditions")).NotTo(ContainElement(HaveKeyWithValue("type", "ReplicaFailure")))
	})

	It("rolls out within a quota that has no room to surge, as old pods give their share back", func() {
		w.create("ResourceQuota/few", `spec: {hard: {pods: "3"}}`)
		w.create(web, "spec: {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}}")
		w.behave(web, slow)
		w.patch(web, release(2))
		Expect(w.truth(web).Reason).To(ContainSubstring("exceeded quota: few"))
		Expect(w.until(web, ready)).To(Equal(30 * time.Second))
	})

	It("takes another name when its ReplicaSet's is taken", func() {
		w.create(web)
		w.settle()
		taken := w.list("ReplicaSet")[0].GetName()
		w.remove(web, background)
		w.settle()
		w.create("ReplicaSet/"+taken, "spec: {replicas: 0}")
		w.create(web)
		Expect(w.until(web, ready)).To(BeZero())
		Expect(w.field(web, "status.collisionCount")).To(BeEquivalentTo(1))
	})
})

var _ = DescribeTable("The time that an update truly takes, with pods that start in ten seconds",
	func(name, overlay string, seconds, updated int) {
		w := inMemory()
		w.create(name, overlay)
		w.behave(name, slow)
		w.patch(name, release(2))
		Expect(w.until(name, ready)).To(Equal(time.Duration(seconds) * time.Second))
		Expect(w.truth(name).Updated).To(Equal(updated))
	},
	Entry("one replica that may be unavailable", web, "spec: {replicas: 1, strategy: {rollingUpdate: {maxUnavailable: 1}}}", 10, 1),
	Entry("Recreate", web, "spec: {strategy: {type: Recreate}}", 10, 3),
	Entry("a ReplicaSet, which replaces nothing", "ReplicaSet/web", "", 0, 3),
	Entry("a StatefulSet", db, "", 30, 3),
	Entry("a partition", db, "spec: {updateStrategy: {rollingUpdate: {partition: 2}}}", 10, 1),
	Entry("a partition of every replica", db, "spec: {updateStrategy: {rollingUpdate: {partition: 3}}}", 0, 0),
	Entry("an OnDelete StatefulSet", db, "spec: {updateStrategy: {type: OnDelete}}", 0, 0),
	Entry("a DaemonSet", agent, "", 30, 3),
	Entry("a surging DaemonSet", agent, "spec: {updateStrategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}}", 20, 3),
	Entry("an OnDelete DaemonSet", agent, "spec: {updateStrategy: {type: OnDelete}}", 0, 0),
	Entry("a DaemonSet that matches no node", agent, "spec: {template: {spec: {nodeSelector: {gpu: any}}}}", 0, 0),
)

var _ = Describe("Nodes", func() {
	It("are imagined until the cluster has its own", func() {
		w := inMemory()
		w.create(agent)
		Expect(w.truth(agent).Ready).To(Equal(3))
		Expect(w.list("Node")).To(BeEmpty())

		w.create("Node/worker")
		w.create("Node/master", "spec: {taints: [{key: master, effect: NoSchedule}]}")
		Expect(w.state(agent)).To(Equal(ready))
		Expect(w.pods()).To(ConsistOf(HaveField("Spec.NodeName", "worker")))
	})

	It("hold a pod to its node selector once they are real", func() {
		w := inMemory()
		w.create("Pod/early", "spec: {nodeSelector: {disk: ssd}}")
		Expect(w.state("Pod/early")).To(Equal(ready))
		w.create("Node/worker")
		w.create("Pod/late", "spec: {nodeSelector: {disk: ssd}}")
		Expect(w.truth("Pod/late").Reason).To(Equal("Unschedulable"))
		w.patch("Node/worker", "metadata: {labels: {disk: ssd}}")
		Expect(w.state("Pod/late")).To(Equal(ready))
	})
})

var _ = Describe("A Job", func() {
	var w *world
	BeforeEach(func() { w = inMemory() })

	It("is ready when it has run to its end, and absent after its time to live", func() {
		w.behave(task, behaviour{ReadyAfter: 5 * time.Second, RunFor: time.Minute})
		w.create(task, "spec: {completions: 2, ttlSecondsAfterFinished: 100}")
		Expect(w.until(task, ready)).To(Equal(130 * time.Second))
		Expect(w.until(task, absent)).To(Equal(100 * time.Second))
		Expect(w.pods()).To(BeEmpty())
	})

	It("doubles its pause after each failure", func() {
		w.behave(task, behaviour{ExitCode: 3})
		w.create(task, "spec: {backoffLimit: 3}")
		Expect(w.until(task, failed)).To(Equal((10 + 20 + 40) * time.Second))
		Expect(w.truth(task).Reason).To(And(HavePrefix("BackoffLimitExceeded"), HaveSuffix("exit code 3")))
		Expect(w.field(task, "status.failed")).To(BeEquivalentTo(4))
	})

	It("counts the restarts of one pod under OnFailure", func() {
		w.behave(task, behaviour{ExitCode: 1})
		w.create(task, "spec: {backoffLimit: 3, template: {spec: {restartPolicy: OnFailure}}}")
		Expect(w.until(task, failed)).To(Equal((10 + 20) * time.Second))
		Expect(w.field(task, "status.failed")).To(BeEquivalentTo(1))
	})

	It("is doomed at its deadline, and says Failed once its pod has stopped", func() {
		w.behave(task, behaviour{RunFor: time.Hour, TerminateAfter: 20 * time.Second})
		w.create(task, "spec: {activeDeadlineSeconds: 60}")
		Expect(w.until(task, failed)).To(Equal(time.Minute))
		Expect(w.field(task, "status.conditions")).To(HaveExactElements(HaveKeyWithValue("type", "FailureTarget")))
		w.advance(20 * time.Second)
		Expect(w.field(task, "status.conditions")).To(condition("Failed", "True", "DeadlineExceeded"))
	})

	It("retries each index on its own", func() {
		w.behave(task, behaviour{ExitCode: 1})
		w.create(task, "spec: {completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 1}")
		w.behave(task, behaviour{})
		Expect(w.until(task, ready)).To(Equal(10 * time.Second))
		Expect(w.field(task, "status")).To(And(HaveKeyWithValue("completedIndexes", "0,1"), HaveKeyWithValue("failed", int64(2))))
	})

	It("is paused while suspended", func() {
		w.create(task, "spec: {suspend: true}")
		Expect(w.state(task)).To(Equal(paused))
		w.patch(task, "spec: {suspend: false}")
		Expect(w.state(task)).To(Equal(ready))
	})

	It("leaves no pod behind when it is deleted while running", func() {
		w.behave(task, behaviour{RunFor: time.Hour})
		w.create(task)
		w.settle()
		w.remove(task, background)
		w.settle()
		Expect(w.pods()).To(BeEmpty())
	})
})

var _ = Describe("A Pod", func() {
	const pod = "Pod/solo"
	var w *world
	BeforeEach(func() { w = inMemory() })

	DescribeTable("shows why it is stuck", func(reason string, phase corev1.PodPhase, node OmegaMatcher) {
		w.behave(pod, behaviour{Stuck: reason})
		w.create(pod)
		Expect(w.truth(pod)).To(Equal(controllers.Truth{State: progressing, Reason: reason}))
		Expect(w.pods()).To(ConsistOf(And(HaveField("Status.Phase", phase), HaveField("Spec.NodeName", node))))
		Expect(w.tick()).To(BeFalse())
	},
		Entry(nil, "ImagePullBackOff", corev1.PodPending, HavePrefix("node-")),
		Entry(nil, "CrashLoopBackOff", corev1.PodRunning, HavePrefix("node-")),
		Entry(nil, "ContainersNotReady", corev1.PodRunning, HavePrefix("node-")),
		Entry(nil, "Unschedulable", corev1.PodPending, BeEmpty()),
	)

	It("keeps its behaviour until its image changes", func() {
		w.behave(pod, stuck)
		w.create(pod)
		w.behave(pod, slow)
		Expect(w.tick()).To(BeFalse())
		w.patch(pod, "spec: {containers: [{name: app, image: registry.example/app:2, imagePullPolicy: IfNotPresent}]}")
		Expect(w.until(pod, ready)).To(Equal(10 * time.Second))
	})

	It("fails with its exit code", func() {
		w.behave(pod, behaviour{RunFor: time.Minute, ExitCode: 7})
		w.create(pod, "spec: {restartPolicy: Never, initContainers: [{name: first, image: registry.example/first:1}]}")
		Expect(w.until(pod, failed)).To(Equal(time.Minute))
		Expect(w.truth(pod).Reason).To(Equal("exit code 7"))
	})

	It("is killed when its grace period ends", func() {
		w.behave(pod, behaviour{TerminateAfter: time.Hour})
		w.create(pod, "spec: {terminationGracePeriodSeconds: 45}")
		w.settle()
		w.remove(pod, background)
		Expect(w.until(pod, absent)).To(Equal(45 * time.Second))
	})

	It("waits for its readiness gate", func() {
		w.create(pod, "spec: {readinessGates: [{conditionType: example.com/open}]}")
		Expect(w.truth(pod).Reason).To(Equal("ReadinessGatesNotReady"))
		gated := w.pods()[0]
		gated.Status.Conditions = append(gated.Status.Conditions, corev1.PodCondition{Type: "example.com/open", Status: corev1.ConditionTrue})
		Expect(w.Status().Update(w.ctx, &gated)).To(Succeed())
		Expect(w.state(pod)).To(Equal(ready))
	})
})
