# Values that manifests commonly hold, by type and field. For a list they are items.
# Any other field gets a value made from its schema, which validation accepts less often.
# Pinned addresses and node ports are in the bands that the server allocates from last.
ObjectMeta.labels: [{tier: front}, {tier: back}, {team: amber}, {app.kubernetes.io/instance: shop}]
ObjectMeta.annotations: [{note: amber}, {note: birch}, {shop.example/contact: cedar}]

ConfigMap.data: [{colour: red}, {colour: green}, {size: small}, {app.conf: "a=1\nb=2\n"}, {blank: ""}]
ConfigMap.immutable: [true]
Secret.data: [{token: bWFkZS11cC0x}, {token: bWFkZS11cC0y}]
Secret.stringData: [{password: made-up-3}, {password: made-up-4}, {phrase: made-up-5}]
Secret.type: [Opaque, shop.example/login]

DeploymentSpec.replicas: &replicas [0, 1, 2, 3, 4]
DeploymentSpec.minReadySeconds: &seconds [0, 10, 45]
DeploymentSpec.progressDeadlineSeconds: [60, 120]
DeploymentSpec.strategy:
  - {type: Recreate}
  - {type: RollingUpdate}
  - {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  - {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}}
StatefulSetSpec.replicas: *replicas
StatefulSetSpec.minReadySeconds: *seconds
StatefulSetSpec.podManagementPolicy: [Parallel, OrderedReady]
StatefulSetSpec.updateStrategy:
  - {type: OnDelete}
  - {type: RollingUpdate}
  - {rollingUpdate: {partition: 1}}
  - {rollingUpdate: {partition: 3}}
DaemonSetSpec.minReadySeconds: *seconds
DaemonSetSpec.updateStrategy:
  - {type: OnDelete}
  - {rollingUpdate: {maxUnavailable: 2}}
  - {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
JobSpec.completions: [1, 2]
JobSpec.parallelism: [1, 2]
JobSpec.backoffLimit: [0, 1, 2]
CronJobSpec.schedule: ["0 3 * * *", "@hourly"]

PodSpec.containers: [{name: proxy, image: images.example/proxy:1}, {name: logs, image: images.example/logs:1}]
PodSpec.initContainers: [{name: prepare, image: images.example/prepare:1}, {name: check, image: images.example/check:1}]
PodSpec.nodeSelector: [{kubernetes.io/os: linux}, {pool: spare}]
PodSpec.serviceAccountName: [robot, default]
PodSpec.terminationGracePeriodSeconds: [5, 30]
PodSpec.tolerations: [{key: spare, operator: Exists}, {key: pool, value: spare, effect: NoSchedule}]
PodSpec.volumes:
  - {name: scratch, emptyDir: {}}
  - {name: scratch, emptyDir: {medium: Memory}}
  - {name: files, configMap: {name: settings}}
  - {name: files, secret: {secretName: login}}
Container.image: [images.example/app:1, images.example/app:2, images.example/app:latest]
Container.args: [--fast, --quiet]
Container.env:
  - {name: MODE, value: fast}
  - {name: MODE, value: safe}
  - {name: LEVEL, value: "3"}
  - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
Container.ports:
  - {name: web, containerPort: 8080}
  - {containerPort: 5353}
  - {containerPort: 5353, protocol: UDP}
Container.readinessProbe:
  - {httpGet: {path: /ready, port: 8080}}
  - {tcpSocket: {port: 8080}}
  - {exec: {command: [check]}, periodSeconds: 5}
Container.resources:
  - {}
  - {requests: {cpu: 100m}}
  - {requests: {cpu: "0.1"}, limits: {memory: 1024Mi}}
ContainerPort.containerPort: [8080, 9090]

ServiceSpec.type: [ClusterIP, NodePort, LoadBalancer]
ServiceSpec.clusterIP: [None, 10.0.0.10]
ServiceSpec.selector: [{track: amber}, {app: other}]
ServiceSpec.sessionAffinity: [ClientIP, None]
ServiceSpec.ports:
  - {name: admin, port: 81, targetPort: 8081}
  - {name: dns-tcp, port: 53}
  - {name: dns-udp, port: 53, protocol: UDP}
ServicePort.port: [80, 8080]
ServicePort.targetPort: [8080, web]
ServicePort.nodePort: [30010, 30011]

PersistentVolumeClaimSpec.accessModes: [ReadWriteOnce, ReadOnlyMany]
VolumeResourceRequirements.requests: [{storage: 1Gi}, {storage: 3Gi}]
RoleRef.name: [reader, writer]
RoleBinding.subjects: [{kind: ServiceAccount, name: robot, namespace: default}, {kind: Group, name: auditors}]
ClusterRole.rules: [{apiGroups: [apps], resources: [deployments], verbs: [list]}]
PodDisruptionBudget.spec:
  - {minAvailable: 1, selector: {matchLabels: {app: shop}}}
  - {maxUnavailable: 50%, selector: {matchLabels: {tier: front}}}
IngressSpec.defaultBackend:
  - {service: {name: front, port: {number: 80}}}
  - {service: {name: front, port: {name: web}}}
  - {resource: {apiGroup: shop.example, kind: Cache, name: carts}}
