# One small object for each thing that goes wrong in real upgrades.
apiVersion: v1
kind: Secret
metadata: {name: s, creationTimestamp: null}
stringData: {a: hunter2secret}
---
apiVersion: v1
kind: Secret
metadata: {name: imm}
immutable: true
stringData: {a: xyz}
---
apiVersion: v1
kind: Secret
metadata: {name: bad}
stringData: {a: 771}
---
apiVersion: v1
kind: Service
metadata: {name: dns}
spec: {ports: [{name: tcp, port: 53, protocol: TCP}, {name: udp, port: 53, protocol: UDP}]}
status: {loadBalancer: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {creationTimestamp: null, labels: {a: b}}, spec: {containers: [{name: c, image: i, resources: {limits: {cpu: 1000m}}, env: [{name: A, value: "1"}]}]}}
status: {}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {a: c}}
  template: {metadata: {labels: {a: c}}, spec: {containers: [{name: c, image: i}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  selector: {matchLabels: {a: d}}
  template: {metadata: {labels: {a: d}}, spec: {containers: [{name: c, image: j}]}}
  volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: ttl}
spec:
  ttlSecondsAfterFinished: 0
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: j}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: grow}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: modes}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: other}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pdb}
spec: {minAvailable: 1}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: h}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: w}
spec: {size: 2}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf, message: size is fixed}]}}}}}}}
status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
---
apiVersion: v1
kind: Namespace
metadata: {name: kube-system, labels: {a: b}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: agg, namespace: foo}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rb, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: b}
subjects: [{kind: ServiceAccount, name: a, apiGroup: ""}]
---
apiVersion: v1
kind: Pod
metadata: {name: p, annotations: {helm.sh/hook: test}}
spec: {tolerations: [{key: a, operator: Exists}], containers: [{name: c, image: i, command: [b]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: same}
spec: {tolerations: [{key: a, operator: Exists}], containers: [{name: c, image: i, command: [a]}]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: m}
---
apiVersion: v1
kind: Endpoints
metadata: {name: e}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: typo}
dta: {a: b}
---
apiVersion: v1
kind: Secret
metadata: {name: b64}
data: {a: "n!t"}
---
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: i}
