package controllers_test

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	web   = "Deployment/web"
	db    = "StatefulSet/db"
	agent = "DaemonSet/agent"
	task  = "Job/task"
)

var (
	slow     = behaviour{ReadyAfter: 10 * time.Second}
	stuck    = behaviour{Stuck: "ImagePullBackOff"}
	graceful = behaviour{ReadyAfter: 10 * time.Second, TerminateAfter: 10 * time.Second}
)

func (t *telling) remove(name string, policy metav1.DeletionPropagation) {
	t.do(func(u user) { u.remove(name, policy) })
}

// update starts a workload with instant pods, and then changes its template.
func (t *telling) update(name string, b behaviour, overlays ...string) {
	t.create(name, overlays...)
	t.behave(name, b)
	t.patch(name, release(2))
}

type story struct {
	name string
	tell func(*telling)
}

var stories = []story{
	{"a Deployment starts, updates, rolls back and is deleted", func(t *telling) {
		t.behave(web, slow)
		t.create(web, "metadata: {annotations: {team: shop}}", release(1))
		t.play()
		t.patch(web, release(2))
		t.play()
		t.patch(web, release(1))
		t.play()
		t.remove(web, background)
	}},
	{"ten replicas surge and fall short by a quarter, and old pods linger", func(t *telling) {
		t.behave(web, behaviour{TerminateAfter: 10 * time.Second})
		t.update(web, graceful, "spec: {replicas: 10}")
		t.play()
		t.remove(web, foreground)
		t.play()
	}},
	{"a Deployment with no surge keeps a short history", func(t *telling) {
		t.update(web, slow, "spec: {replicas: 2, revisionHistoryLimit: 1, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}")
		t.play()
		t.patch(web, release(3))
		t.play()
		t.patch(web, "spec: {replicas: 0}")
	}},
	{"Recreate waits for the old pods to go", func(t *telling) {
		t.behave(web, behaviour{TerminateAfter: 10 * time.Second})
		t.update(web, slow, "spec: {strategy: {type: Recreate}}")
		t.play()
	}},
	{"a stuck update is scaled in proportion, and then overtaken", func(t *telling) {
		t.update(web, stuck, "spec: {replicas: 10, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}}")
		t.patch(web, "spec: {replicas: 15}")
		t.behave(web, slow)
		t.patch(web, release(3))
		t.play()
	}},
	{"a stuck update passes its deadline and is rolled back", func(t *telling) {
		t.create(web, release(1))
		t.behave(web, stuck)
		t.patch(web, release(2))
		t.outcome(func(u user) { u.patch(web, "spec: {progressDeadlineSeconds: 2}") })
		t.patch(web, release(1))
	}},
	{"a paused Deployment scales but does not roll", func(t *telling) {
		t.create(web)
		t.patch(web, "spec: {paused: true}")
		t.behave(web, slow)
		t.patch(web, release(2))
		t.patch(web, "spec: {replicas: 4}")
		t.play()
		t.patch(web, "spec: {paused: false}")
		t.play()
	}},
	{"pods count only after minReadySeconds", func(t *telling) {
		t.create(web, "spec: {minReadySeconds: 500}")
		t.outcome(func(u user) { u.patch(web, "spec: {minReadySeconds: 1}") })
	}},
	{"an orphaned ReplicaSet is adopted by the next Deployment", func(t *telling) {
		t.create(web)
		t.remove(web, orphan)
		t.create(web)
		t.remove(web, foreground)
	}},
	{"a ReplicaSet adopts a pod and releases it", func(t *telling) {
		t.create("Pod/stray", "metadata: {labels: {app: web}}")
		t.create("ReplicaSet/web")
		t.patch("Pod/stray", "metadata: {labels: {app: debug}}")
		t.remove("ReplicaSet/web", background)
	}},
	{"a quota refuses a pod until it is raised", func(t *telling) {
		t.create("ResourceQuota/few", `spec: {hard: {pods: "2"}}`)
		t.create(web, "spec: {replicas: 2}")
		t.patch(web, "spec: {replicas: 3}")
		t.patch(web, "spec: {replicas: 1}")
	}},
	{"an ordered StatefulSet starts, updates to a partition, finishes and shrinks", func(t *telling) {
		t.behave(db, graceful)
		t.create(db, "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}")
		t.play()
		t.patch(db, release(2))
		t.play()
		t.remove("Pod/db-0", background)
		t.play()
		t.patch(db, "spec: {updateStrategy: {rollingUpdate: {partition: 0}}}")
		t.play()
		t.patch(db, "spec: {replicas: 1}")
		t.play()
		t.remove(db, background)
		t.play()
	}},
	{"a parallel StatefulSet updates two at a time, and recovers from a bad template", func(t *telling) {
		t.update(db, stuck, "spec: {replicas: 4, ordinals: {start: 5}, revisionHistoryLimit: 1, podManagementPolicy: Parallel,"+
			" updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}")
		t.behave(db, slow)
		t.patch(db, release(3))
		t.play()
	}},
	{"an ordered StatefulSet stays stuck on a bad pod after a rollback", func(t *telling) {
		t.update(db, stuck, release(1))
		t.behave(db, slow)
		t.patch(db, release(1))
		t.remove("Pod/db-2", background)
		t.play()
	}},
	{"an OnDelete StatefulSet updates only the pod that is deleted", func(t *telling) {
		t.update(db, slow, "spec: {updateStrategy: {type: OnDelete}}")
		t.remove("Pod/db-1", background)
		t.play()
		t.remove(db, orphan)
	}},
	{"a StatefulSet's claims bind, and follow its retention policy", func(t *telling) {
		for size := 1; size <= 2; size++ {
			t.create(fmt.Sprintf("PersistentVolume/%s-%d", t.real.namespace, size), fmt.Sprintf("spec: {storageClassName: static, capacity: {storage: %dGi}}", size))
		}
		t.behave(db, slow)
		t.create(db, "spec: {replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete},"+
			" volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: static, "+claimSpec+"}}]}")
		t.play()
		t.patch(db, "spec: {replicas: 1}")
		t.remove("PersistentVolumeClaim/data-db-0", background)
		t.remove(db, background)
	}},
	{"a DaemonSet updates node by node, and leaves nodes that no longer match", func(t *telling) {
		t.behave(agent, behaviour{TerminateAfter: 10 * time.Second})
		t.update(agent, slow)
		t.play()
		t.patch(agent, "spec: {template: {spec: {nodeSelector: {zone: nowhere}}}}")
		t.remove(agent, background)
	}},
	{"a DaemonSet surges, and replaces a stuck pod at once", func(t *telling) {
		t.create(agent, "spec: {updateStrategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 0}}}")
		t.behave(agent, stuck)
		awaitNextSecond()
		t.patch(agent, release(2))
		t.behave(agent, slow)
		t.patch(agent, release(3))
		t.play()
		t.patch(agent, "spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}")
		awaitNextSecond()
		t.patch(agent, release(4))
		t.play()
	}},
	{"a parallel Job completes, and expires", func(t *telling) {
		t.behave(task, behaviour{RunFor: 10 * time.Second})
		t.create(task, "spec: {completions: 3, parallelism: 2}")
		t.play()
		t.outcome(func(u user) { u.patch(task, "spec: {ttlSecondsAfterFinished: 1}") })
	}},
	{"a Job backs off and fails", func(t *telling) {
		t.behave(task, behaviour{ExitCode: 1})
		t.outcome(func(u user) { u.create(task, "spec: {backoffLimit: 1}") })
		t.remove(task, orphan)
	}},
	{"a Job is suspended, resumed and runs out of time", func(t *telling) {
		t.behave(task, stuck)
		t.create(task)
		t.patch(task, "spec: {suspend: true}")
		t.patch(task, "spec: {suspend: false}")
		t.outcome(func(u user) { u.patch(task, "spec: {activeDeadlineSeconds: 1}") })
	}},
	{"an indexed Job meets its success policy early", func(t *telling) {
		t.behave(task, behaviour{RunFor: 10 * time.Second})
		t.create(task, "spec: {completionMode: Indexed, completions: 3, parallelism: 1, successPolicy: {rules: [{succeededIndexes: '0,1'}]}}")
		t.play()
	}},
	{"an indexed Job gives up index by index", func(t *telling) {
		t.behave(task, behaviour{ExitCode: 1})
		t.create(task, "spec: {completionMode: Indexed, completions: 3, parallelism: 3, backoffLimitPerIndex: 0}")
	}},
	{"an exit code fails a Job at once", func(t *telling) {
		t.behave(task, behaviour{ExitCode: 42})
		t.create(task, "spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}}")
	}},
	{"a dependent outlives one of two owners, and holds up the other", func(t *telling) {
		t.create("ConfigMap/first")
		t.create("ConfigMap/second")
		t.do(func(u user) { u.create("ConfigMap/child", u.ownedBy("ConfigMap/first", "ConfigMap/second"), held) })
		t.remove("ConfigMap/first", background)
		t.remove("ConfigMap/second", foreground)
		t.patch("ConfigMap/child", released)
	}},
	{"a namespace goes once its content has", func(t *telling) {
		t.create(web)
		t.create("ConfigMap/kept", held)
		t.remove("Namespace/"+t.real.namespace, background)
		t.patch("ConfigMap/kept", released)
	}},
}
