# The objects that scenarios start from when the user gives none.
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers: [{name: server, image: images.example/shop:1, env: [{name: MODE, value: fast}]}]
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, labels: {tier: back}}
spec:
  progressDeadlineSeconds: 90
  strategy: {type: RollingUpdate}
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: worker, image: images.example/worker:1, readinessProbe: {tcpSocket: {port: 8080}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger}
spec:
  replicas: 2
  serviceName: ledger
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers: [{name: store, image: images.example/ledger:1}]
  volumeClaimTemplates:
    - metadata: {name: pages}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: agent, image: images.example/agent:1}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: images.example/migrate:1}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: report, image: images.example/report:1}]
---
apiVersion: v1
kind: Pod
metadata: {name: console}
spec:
  containers: [{name: shell, image: images.example/shell:1}]
---
apiVersion: v1
kind: Service
metadata: {name: front}
spec:
  selector: {app: shop}
  ports: [{name: web, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  type: LoadBalancer
  selector: {app: shop}
  ports: [{name: web, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app.kubernetes.io/instance: shop}}
data: {colour: blue, size: large}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flags, namespace: annex}
data: {checkout: new}
---
apiVersion: v1
kind: Namespace
metadata: {name: annex}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {user: made-up-user, password: made-up-password}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reports, namespace: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: auditor}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: budget}
spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: door}
spec: {defaultBackend: {service: {name: front, port: {number: 80}}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, minimum: 1}
                eviction: {type: string, enum: [oldest, largest], default: oldest}
                region: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: a cache stays where it was made}]}
                zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                warmers: {type: array, items: {type: string}}
                limits: {type: object, additionalProperties: {type: integer}}
                store:
                  type: object
                  oneOf: [{required: [disk]}, {required: [bucket]}]
                  properties: {disk: {type: integer}, bucket: {type: string}}
                shards:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: shop.example/v1
kind: Cache
metadata: {name: carts}
spec: {size: 2, region: north, store: {disk: 1}, shards: [{name: amber, weight: 1}]}
---
# A kind with a built-in one's name, no namespace and no schema to speak of.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: deployments.fleet.example}
spec:
  group: fleet.example
  scope: Cluster
  names: {kind: Deployment, plural: deployments}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: fleet.example/v1
kind: Deployment
metadata: {name: shop}
spec: {sites: [north, south], plan: {wave: first}}
