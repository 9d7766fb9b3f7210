# One object of each kind that the fake is held to a real server with. "change"
# is a second manager's rival version of the object, as a merge patch.
- object: {apiVersion: v1, kind: ConfigMap, data: {app.conf: one, other: two}}
  change: {data: {app.conf: three}}
- object: {apiVersion: v1, kind: Secret, stringData: {plain: one}, data: {.hidden: b25l}}
  change: {data: {.hidden: dHdv}}
- object: {apiVersion: v1, kind: ServiceAccount, secrets: [{name: a}], imagePullSecrets: [{name: a}]}
  change: {secrets: [{name: b}], imagePullSecrets: [{name: b}]}
- object: {apiVersion: v1, kind: Service, spec: {selector: {app: a}, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}}
  change: {spec: {selector: {app: b}, ports: [{name: c, port: 53, targetPort: dns}]}}
  status: {conditions: [&condition {type: Tried, status: "True", reason: Test, message: "", lastTransitionTime: "2024-01-01T00:00:00Z"}]}
- object: {apiVersion: v1, kind: Namespace, spec: {finalizers: [kubernetes]}}
  status: {conditions: [*condition]}
- object: {apiVersion: v1, kind: Node, spec: {unschedulable: true, taints: [{key: a, effect: NoSchedule}]}}
  change: {spec: {taints: [{key: b, effect: NoSchedule}]}}
  status: {capacity: {cpu: "2"}}
- object: {apiVersion: v1, kind: Pod, spec: &pod {containers: [{name: app, image: "app:1", resources: {limits: {cpu: 0.5}}, ports: [{containerPort: 80}]}]}}
  change: {spec: {containers: [{name: app, image: "app:2", resources: {limits: {cpu: 500m}}, ports: [{containerPort: 80}]}]}}
  status: {message: hello, conditions: [*condition]}
- object: {apiVersion: v1, kind: PodTemplate, template: &template {metadata: {labels: {app: a}}, spec: *pod}}
  change: {template: &otherTemplate {spec: {containers: [{name: app, image: "app:2"}, {name: side, image: "side:1"}]}}}
- object: {apiVersion: v1, kind: ReplicationController, spec: {replicas: 1, selector: {app: a}, template: *template}}
  change: {spec: {replicas: 2}}
  status: {replicas: 1}
- object: {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}}
  change: {spec: {capacity: {storage: 2Gi}}}
  status: {message: hello}
- object: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  status: {capacity: {storage: 1Gi}}
- object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {count/things.example.com: "5"}}}
  change: {spec: {hard: {count/things.example.com: "6"}}}
  status: {used: {count/things.example.com: "1"}}
- object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 5Gi}}]}}
  change: {spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 6Gi}}]}}
- object: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1, strategy: {}, selector: &selector {matchLabels: {app: a}}, template: *template}}
  change: {spec: {replicas: 2, template: *otherTemplate}}
  status: {replicas: 1, conditions: [*condition]}
- object: {apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 1, selector: *selector, template: *template}}
  change: {spec: {replicas: 2}}
  status: {replicas: 1}
- object: {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: *selector, template: *template, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
  change: {spec: {template: *otherTemplate}}
  status: {replicas: 1}
- object: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *template}}
  change: {spec: {template: *otherTemplate}}
  status: {numberReady: 1}
- object: {apiVersion: batch/v1, kind: Job, spec: &job {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}}}
  change: {spec: {parallelism: 2}}
  status: {active: 1}
- object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
  change: {spec: {schedule: "@hourly"}}
  status: {lastScheduleTime: "2024-01-01T00:00:00Z"}
- object: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: &scaler {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
  change: {spec: {maxReplicas: 4}}
  status: {desiredReplicas: 2}
- object: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: *scaler}
  change: {spec: {maxReplicas: 4}}
  status: {desiredReplicas: 2}
- object: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: *selector}}
  change: {spec: {minAvailable: 50%}}
  status: {expectedPods: 1}
- object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  change: {spec: {defaultBackend: {service: {name: b}}}}
  status: {loadBalancer: {ingress: [{hostname: a.example.com}]}}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: []}}
  change: {spec: {podSelector: *selector}}
- object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [192.0.2.0/24]}}
  status: {conditions: [*condition]}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  change: {rules: []}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}]}
  change: {subjects: [{kind: User, name: b}]}
- object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: a}}
  change: {spec: {holderIdentity: b}}
- object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a.example.com, nodeName: a, source: {persistentVolumeName: a}}}
  status: {attached: true}
- object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}
  status: {allocation: {devices: {results: [{request: a, driver: a.example.com, pool: a, device: a}]}}}
- object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {matchingPrecedence: 500, priorityLevelConfiguration: {name: catch-all}}}
  change: {spec: {matchingPrecedence: 600}}
  status: {conditions: [*condition]}
- object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, spec: {type: Limited, limited: {nominalConcurrencyShares: 5, limitResponse: {type: Reject}}}}
  change: {spec: {limited: {nominalConcurrencyShares: 6}}}
  status: {conditions: [*condition]}
- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
      validations: [{expression: "true"}]
  change: {spec: {validations: [{expression: "1 == 1"}]}}
  status: {conditions: [*condition]}
- object: {apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, spec: {signerName: example.com/test, usages: [client auth]}}
  status: {conditions: [*condition]}
- object: {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.local.example.com}, spec: {group: local.example.com, version: v1, groupPriorityMinimum: 10, versionPriority: 10}}
  change: {spec: {versionPriority: 20}}
  status: {conditions: [*condition]}
- object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {kind: Gadget, plural: gadgets}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  change: {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: other}}}]}}
  status: {conditions: [*condition]}
- object:
    apiVersion: example.com/v1
    kind: Widget
    note: one
    spec: &widget
      size: 1
      args: [a]
      zones: [a, b]
      selector: {app: a}
      limits: {example.com/gpu: 1}
      free: {a.b: {c: [1], d: 2}}
      hosts: {a.example.com: {weight: 1}}
      ports: [{port: 53, name: a}, {port: 53, protocol: UDP}, {port: 3000000}]
      template: {apiVersion: v1, kind: Pod, metadata: {finalizers: [example.com/a]}}
  change: &otherWidget
    note: two
    spec:
      args: [b]
      zones: [b, c]
      selector: {tier: b}
      limits: {example.com/gpu: 50%}
      free: {a.b: {c: [2]}}
      hosts: {a.example.com: {weight: 2}}
      ports: [{port: 53, name: b}]
      template: {metadata: {finalizers: [example.com/b]}}
  status: {phase: Ready}
- object: {apiVersion: example.com/v3, kind: Widget, spec: *widget, status: {phase: Ready}}
  change: *otherWidget
