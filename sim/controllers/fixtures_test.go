package controllers_test

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan

	held     = "metadata: {finalizers: [example.com/hold]}"
	released = "metadata: {finalizers: null}"

	containers = "containers: [{name: app, image: registry.example/app:1}]"
	template   = "selector: {matchLabels: {app: NAME}}, template: {metadata: {labels: {app: NAME}}, spec: {" + containers + "}}"
	claimSpec  = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"
	widgets    = "CustomResourceDefinition/widgets.example.com"
)

var (
	groups = map[string]string{
		"Deployment": "apps", "ReplicaSet": "apps", "StatefulSet": "apps", "DaemonSet": "apps", "ControllerRevision": "apps",
		"Job": "batch", "StorageClass": "storage.k8s.io", "CustomResourceDefinition": "apiextensions.k8s.io", "Widget": "example.com",
		"HorizontalPodAutoscaler": "autoscaling", "PodDisruptionBudget": "policy", "CronJob": "batch",
		"ClusterRole": "rbac.authorization.k8s.io", "RoleBinding": "rbac.authorization.k8s.io",
		"Ingress": "networking.k8s.io", "IngressClass": "networking.k8s.io", "ExternalMetricValue": "external.metrics.k8s.io",
	}
	versions      = map[string]string{"HorizontalPodAutoscaler": "v2", "ExternalMetricValue": "v1beta1"}
	clusterScoped = map[string]bool{
		"ClusterRole": true, "IngressClass": true, "Namespace": true, "Node": true, "PersistentVolume": true, "StorageClass": true, "CustomResourceDefinition": true,
	}
	fixtures = map[string]string{
		"Deployment":              "spec: {replicas: 3, " + template + "}",
		"ReplicaSet":              "spec: {replicas: 3, " + template + "}",
		"StatefulSet":             "spec: {replicas: 3, serviceName: NAME, " + template + "}",
		"DaemonSet":               "spec: {" + template + "}",
		"Job":                     "spec: {template: {spec: {restartPolicy: Never, " + containers + "}}}",
		"Pod":                     "spec: {" + containers + "}",
		"Service":                 "spec: {type: LoadBalancer, ports: [{port: 80}]}",
		"PersistentVolumeClaim":   "spec: {" + claimSpec + "}",
		"PersistentVolume":        "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: NAME}}",
		"HorizontalPodAutoscaler": "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME}, minReplicas: 2, maxReplicas: 10}",
		"PodDisruptionBudget":     "spec: {selector: {matchLabels: {app: NAME}}}",
		"CronJob":                 "spec: {schedule: '@hourly', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, " + containers + "}}}}}",
		"Ingress":                 "spec: {defaultBackend: {service: {name: NAME, port: {number: 80}}}}",
		"IngressClass":            "spec: {controller: example.com/proxy}",
		"StorageClass":            "provisioner: example.com/disk",
		"CustomResourceDefinition": `spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [` +
			widgetVersion("subresources: {status: {}},") + "]}",
	}
)

func widgetVersion(extra string) string {
	return `{name: v1, served: true, storage: true, ` + extra + ` schema: {openAPIV3Schema: {type: object, properties: {
		spec: {type: object, properties: {size: {type: integer}}},
		status: {type: object, properties: {phase: {type: string}, observedGeneration: {type: integer}}}}}}}`
}

func release(n int) string {
	return fmt.Sprintf(`spec: {template: {metadata: {annotations: {release: "%d"}}}}`, n)
}

func mounting(claim string) string {
	return "spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]}"
}

func tokenOf(account string) string {
	return "{type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: " + account + "}}}"
}

// claimTemplates makes claims that no class provisions for.
func claimTemplates(names ...string) string {
	var templates []string
	for _, name := range names {
		templates = append(templates, "{metadata: {name: "+name+"}, spec: {storageClassName: static, "+claimSpec+"}}")
	}
	return "spec: {volumeClaimTemplates: [" + strings.Join(templates, ", ") + "]}"
}
