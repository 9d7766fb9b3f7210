package controllers_test

import (
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	scaler = "HorizontalPodAutoscaler/web"

	// The real autoscaler reads the metric "queue" from the path where this CRD's objects are listed.
	externalMetrics     = "CustomResourceDefinition/queue.external.metrics.k8s.io"
	externalMetricsSpec = `{metadata: {annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: external.metrics.k8s.io,
		names: {kind: ExternalMetricValue, plural: queue}, versions: [{name: v1beta1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	onePerReplica = `spec: {metrics: [{type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: "1"}}}]}`
)

// setLoad scripts the load here, and gives the real autoscaler a metric that calls for as many replicas.
func (t *telling) setLoad(replicas int32) {
	for _, w := range []*world{t.memory, t.envtest} {
		w.set.SetLoad(w.ref(scaler), replicas)
	}
	metric := t.real.manifest("ExternalMetricValue/queue", fmt.Sprintf(`{metricName: queue, value: "%d"}`, replicas))
	Expect(t.real.Apply(t.real.ctx, client.ApplyConfigurationFromUnstructured(metric))).To(Succeed())
}

// volume makes a PersistentVolume, whose name is the story's own.
func (t *telling) volume(name string, overlays ...string) string {
	name = t.real.namespace + "-" + name
	t.quietly(func(u user) { u.create("PersistentVolume/"+name, overlays...) })
	return name
}

var platformStories = []story{
	{"an autoscaler with no metrics keeps to its floor and ceiling, and leaves zero alone", func(t *telling) {
		t.moreKinds = []string{"HorizontalPodAutoscaler"}
		t.create(scaler)
		t.outcome(func(u user) { u.create(web, "spec: {replicas: 1}") })
		t.outcome(func(u user) { u.patch(scaler, "spec: {minReplicas: 1, maxReplicas: 1}") })
		t.outcome(func(u user) { u.patch(web, "spec: {replicas: 0}") })
	}},
	{"an autoscaler follows its load as far as its policies and windows let it", func(t *telling) {
		t.moreKinds = []string{"HorizontalPodAutoscaler"}
		t.create(web)
		t.setLoad(20)
		t.quietly(func(u user) {
			u.create(scaler, onePerReplica, "spec: {behavior: {scaleUp: {policies: [{type: Percent, value: 50, periodSeconds: 600}]}}}")
		})
		t.pass(time.Minute)
		t.outcome(func(u user) {
			u.patch(scaler, "spec: {behavior: {scaleUp: {policies: [{type: Pods, value: 3, periodSeconds: 1}]}}}")
		})
		t.setLoad(1)
		t.pass(time.Minute)
		t.outcome(func(u user) { u.patch(scaler, "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}") })
	}},
	{"a budget allows one eviction, and the next only when the pod is back", func(t *telling) {
		t.moreKinds = []string{"PodDisruptionBudget"}
		t.create("PodDisruptionBudget/db", "spec: {maxUnavailable: 1}")
		t.create(db)
		t.behave(db, slow)
		t.do(func(u user) { Expect(u.evict("db-1")).To(Succeed()) })
		t.do(func(u user) { Expect(u.evict("db-0")).To(MatchError(apierrors.IsTooManyRequests, "too many")) })
		t.play()
		t.patch("PodDisruptionBudget/db", "spec: {maxUnavailable: null, minAvailable: 1}")
	}},
	{"a budget counts a Deployment's replicas through a rollout, and cannot count a DaemonSet's", func(t *telling) {
		t.moreKinds = []string{"PodDisruptionBudget"}
		t.create("PodDisruptionBudget/web", "spec: {minAvailable: 50%}")
		t.update(web, stuck)
		t.behave(agent, behaviour{})
		t.create(agent)
		t.create("PodDisruptionBudget/agent", "spec: {maxUnavailable: 1}")
	}},
	{"admin, edit and view take in a role and let it go, and so does a role of the user's", func(t *telling) {
		t.moreKinds = []string{"ClusterRole"}
		part, whole := "ClusterRole/"+t.real.namespace+"-part", "ClusterRole/"+t.real.namespace+"-whole"
		const label = `{rbac.authorization.k8s.io/aggregate-to-view: "true"}`
		t.create(whole, "{aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: one}}]}, rules: []}")
		t.create(part, "{metadata: {labels: "+label+"}, rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get]}]}")
		t.patch(part, "metadata: {labels: {part: one}}")
		t.remove(part, background)
		t.remove(whole, background)
	}},
	{"pods are refused until their ServiceAccount exists, and the default one comes back", func(t *telling) {
		t.moreKinds = []string{"ServiceAccount"}
		t.create(web, "spec: {replicas: 1, template: {spec: {serviceAccountName: worker}}}")
		t.create("ServiceAccount/worker", "imagePullSecrets: [{name: registry}]")
		t.remove("ServiceAccount/default", background)
		t.patch("ConfigMap/kube-root-ca.crt", "data: {more: text}")
	}},
	{"a token Secret lives only as long as its ServiceAccount", func(t *telling) {
		t.moreKinds = []string{"ServiceAccount", "Secret"}
		t.create("Secret/early", tokenOf("ci"))
		t.create("ServiceAccount/ci")
		t.create("Secret/late", tokenOf("ci"))
		t.remove("ServiceAccount/ci", background)
	}},
	{"claims bind to the volumes that they name, and again after a replace", func(t *telling) {
		claim := func(name, spec string) {
			t.create("PersistentVolumeClaim/"+name, "spec: {storageClassName: '', "+spec+"}")
		}
		plain := t.volume("plain")
		claim("plain", "volumeName: "+plain+", selector: {matchLabels: {no: match}}")
		claim("second", "volumeName: "+plain)
		reserved := t.volume("reserved", "spec: {claimRef: {namespace: "+t.real.namespace+", name: reserved}}")
		claim("reserved", "volumeName: "+reserved+", resources: {requests: {storage: 2Gi}}")
		claim("large", "volumeName: "+t.volume("small")+", resources: {requests: {storage: 2Gi}}")
		t.remove("PersistentVolumeClaim/second", background) // It would race the first for the volume.
		t.patch("PersistentVolume/"+plain, "{metadata: {annotations: null, finalizers: null}, spec: {claimRef: null}}")
		t.patch("PersistentVolumeClaim/plain", "metadata: {annotations: null, finalizers: null}")
		t.patch("PersistentVolume/"+reserved, "spec: {claimRef: {name: other, uid: other}}")
		t.remove("PersistentVolume/"+t.real.namespace+"-small", background)
	}},
	{"a claim that waits gets the default class, and then the volume with the fewest modes", func(t *telling) {
		class := "StorageClass/" + t.real.namespace
		t.quietly(func(u user) { u.create(class, "provisioner: kubernetes.io/no-provisioner") })
		t.volume("shared", "spec: {storageClassName: "+t.real.namespace+", accessModes: [ReadWriteOnce, ReadWriteMany]}")
		t.volume("large", "spec: {storageClassName: "+t.real.namespace+", capacity: {storage: 5Gi}}")
		t.create("PersistentVolumeClaim/data")
		t.patch(class, `metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}`)
		t.remove(class, background)
	}},
	{"a pod's ephemeral volume gets a claim, which goes with the pod", func(t *telling) {
		t.volume("scratch", "spec: {storageClassName: scratch}")
		t.create("Pod/user", "spec: {volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: scratch, "+claimSpec+"}}}}]}")
		t.remove("Pod/user", background)
	}},
	{"a StatefulSet cannot roll the pods that it adopts if they lack one of its claims", func(t *telling) {
		t.volume("data", "spec: {storageClassName: static}")
		t.create(db, "spec: {replicas: 1}")
		t.remove(db, orphan)
		t.create(db, "spec: {replicas: 1}", release(2), claimTemplates("data"))
		t.outcome(func(u user) { u.remove("Pod/db-0", background) })
	}},
	{"an ordered StatefulSet leaves its claims' owners alone while it stops at an unready pod", func(t *telling) {
		t.volume("data", "spec: {storageClassName: static}")
		t.create(db, "spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}", claimTemplates("data"))
		t.behave(db, graceful)
		t.patch(db, release(2))
		t.play()
		t.quietly(func(u user) { u.remove("Pod/db-0", background) })
		t.patch(db, "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}")
		t.play()
		t.patch("Pod/db-0", "metadata: {labels: {statefulset.kubernetes.io/pod-name: other}}")
	}},
	{"a dependent whose owner's version is not served outlives it", func(t *telling) {
		t.create(web, "spec: {replicas: 0}")
		t.do(func(u user) {
			u.create("ConfigMap/kept", fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: apps/v1beta2, kind: Deployment, name: web, uid: %s}]}", u.get(web).GetUID()))
			u.create("ConfigMap/collected", u.ownedBy(web))
		})
		t.remove(web, background)
	}},
}
