# What the generator cannot find out from the server. docs/catalogue.md says when to add to this file.
# A key names a field by the end of its ID in round-trip/coverage.tsv, or a kind.

# The fields and kinds that the round trips leave out, each with the rule that exempts it.
exempt:
  ObjectMeta.creationTimestamp: &server The server sets it.
  ObjectMeta.deletionGracePeriodSeconds: *server
  ObjectMeta.deletionTimestamp: *server
  ObjectMeta.generation: *server
  ObjectMeta.managedFields: *server
  ObjectMeta.resourceVersion: *server
  ObjectMeta.selfLink: *server
  ObjectMeta.uid: *server
  CertificateSigningRequestSpec.extra: *server
  CertificateSigningRequestSpec.groups: *server
  CertificateSigningRequestSpec.uid: *server
  CertificateSigningRequestSpec.username: *server
  Event.deprecatedCount: &refused The server refuses any value.
  Event.deprecatedFirstTimestamp: *refused
  Event.deprecatedLastTimestamp: *refused
  Event.deprecatedSource: *refused
  CustomResourceDefinitionSpec.preserveUnknownFields: *refused
  PriorityLevelConfigurationSpec.exempt: Only the server's own object named exempt may have it.
  ExactDeviceRequest.adminAccess: It is refused unless an administrator has labelled the namespace.
  APIServiceSpec.service: &aggregated It is for an aggregated server, and one that does not answer breaks discovery for every client.
  APIServiceSpec.caBundle: *aggregated
  APIServiceSpec.insecureSkipTLSVerify: *aggregated
  ObjectMeta.generateName: It does nothing beside a name, and Helm refuses the two together.
  ObjectMeta.namespace: It says which object is meant. The scenarios of namesakes vary it.
  Secret.stringData: The server moves it into data. The scenarios of Secrets cover it.
  PodSpec.ephemeralContainers: Only a subresource can set it.
  PodCertificateRequest: A kubelet makes it, for one running pod.
  JSONSchemaProps.$ref: &structural A structural schema may not have it.
  JSONSchemaProps.$schema: *structural
  JSONSchemaProps.additionalItems: *structural
  JSONSchemaProps.definitions: *structural
  JSONSchemaProps.dependencies: *structural
  JSONSchemaProps.id: *structural
  JSONSchemaProps.patternProperties: *structural
  JSONSchemaProps.uniqueItems: *structural

# Values to try for a field, or for its items, in place of those that its type suggests.
examples:
  caBundle: [&cedar LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJOakNCNmFBREFnRUNBaFF5UWRpalBSN0dORENnVktCYktibDlPb09PcFRBRkJnTXJaWEF3RURFT01Bd0cKQTFVRUF3d0ZZMlZrWVhJd0lCY05Nall4TWpJNU1URXlOekEzV2hnUE1qRXlOakV5TURVeE1USTNNRGRhTUJBeApEakFNQmdOVkJBTU1CV05sWkdGeU1Db3dCUVlESzJWd0F5RUFpR2VWN3hMUDFISE5mVzh4VjJEbmpucEJTemMyCjFXRGpnei8vam03QjFHK2pVekJSTUIwR0ExVWREZ1FXQkJRMVkvWUZCQU52aUZBdjFQMlN5dkNZZGRxREFqQWYKQmdOVkhTTUVHREFXZ0JRMVkvWUZCQU52aUZBdjFQMlN5dkNZZGRxREFqQVBCZ05WSFJNQkFmOEVCVEFEQVFILwpNQVVHQXl0bGNBTkJBUDhCTEtYT2Zsd29vUElNN3B6MjlhQXZrM3c1dU14bUgrM2JuWWZFRVMyaSthZ3dkcUtRClNmTnhFdGxPRFlWUDd0UnlmNHFuU0J0d3RHUC9mLzdidEFNPQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==, &maple LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJOakNCNmFBREFnRUNBaFJtMk8vOEZScXE3WnZmQU5oenkvNjl3WFo3NkRBRkJnTXJaWEF3RURFT01Bd0cKQTFVRUF3d0ZiV0Z3YkdVd0lCY05Nall4TWpJNU1URXlOekEzV2hnUE1qRXlOakV5TURVeE1USTNNRGRhTUJBeApEakFNQmdOVkJBTU1CVzFoY0d4bE1Db3dCUVlESzJWd0F5RUErcHFsUkJDQjZRQzdQR2FsZ2NkRjBiTXBJVnpmCmFsNXhiT0xCclNxMlFtNmpVekJSTUIwR0ExVWREZ1FXQkJTQm0zemdJZDQzTlh5UTloL2tHV3FYQ081RnFUQWYKQmdOVkhTTUVHREFXZ0JTQm0zemdJZDQzTlh5UTloL2tHV3FYQ081RnFUQVBCZ05WSFJNQkFmOEVCVEFEQVFILwpNQVVHQXl0bGNBTkJBT1VsT2VPNkowWWw0TTI3RFBDdUxKeVdrNWpSZFhWWU04dlQxL1lneVRVU0FVRkwxMmVZClkvdC9RbWRqMEFhclJ1QXUyOGdDbzNhODFIalRjaEkwcFF3PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==]
  Secret.data: [{token: Y2VkYXItNGYxYzlhN2UyYg==, key: AP8QY2VkYXItOGQzZQ==}]
  ObjectMeta.finalizers: [trees.example/cedar, trees.example/maple]
  # Nothing collects an object whose owner is of a kind that is not served.
  ObjectMeta.ownerReferences:
    - {apiVersion: trees.example/v1, kind: Grove, name: cedar, uid: 6f1c2a34-0000-4000-8000-000000000001}
    - {apiVersion: trees.example/v1, kind: Grove, name: maple, uid: 6f1c2a34-0000-4000-8000-000000000002}
  ObjectFieldSelector.fieldPath: [metadata.name, metadata.uid]
  ResourceFieldSelector.resource: [limits.cpu, requests.cpu]
  ResourceFieldSelector.divisor: [1m, "1"]
  CronJobSpec.schedule: ["0 3 1 1 *", "0 4 1 1 *"]
  CronJobSpec.timeZone: [Etc/UTC, Etc/GMT]
  JSONSchemaProps.allOf: &rules [{maxProperties: 20}, {maxProperties: 30}]
  JSONSchemaProps.anyOf: *rules
  JSONSchemaProps.oneOf: *rules
  JSONSchemaProps.not: *rules
  NamespaceSpec.finalizers: [kubernetes]
  LabelSelectorRequirement.operator: [Exists, DoesNotExist, NotIn]
  NodeSelectorTerm.matchFields: [{key: metadata.name, operator: In, values: [cedar]}, {key: metadata.name, operator: NotIn, values: [maple]}]
  iqn: &iqn ["iqn.2030-01.example.trees:cedar", "iqn.2030-01.example.trees:maple"]
  initiatorName: *iqn
  VolumeMount.recursiveReadOnly: [IfPossible, Disabled]
  DeviceAttribute.version: [1.2.3, 1.2.4]
  CustomResourceColumnDefinition.format: [date, password]
  CapacityRequestPolicyRange.step: ["1"]
  DeviceCapacity.value: ["8", "9"]
  CustomResourceDefinitionNames.shortNames: [gr, gv, grv]
  PodOS.name: [linux, windows]
  ContainerResizePolicy.resourceName: [cpu, memory]
  ContainerResizePolicy.restartPolicy: [NotRequired, RestartContainer]
  PodSpec.resources: [{limits: {cpu: "9"}}]
  DownwardAPIVolumeSource.items: &downward [{path: cedar, fieldRef: {fieldPath: metadata.name}}, {path: maple, fieldRef: {fieldPath: metadata.uid}}]
  DownwardAPIProjection.items: *downward
  dataSource: [{apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: cedar}]
  PersistentVolumeClaimTemplate.spec: [&claim {accessModes: [ReadWriteOnce], storageClassName: birch, resources: {requests: {storage: 1Gi}}}]
  StatefulSetSpec.volumeClaimTemplates: [{metadata: {name: cedar}, spec: *claim}, {metadata: {name: maple}, spec: *claim}]
  SuccessPolicyRule.succeededIndexes: ["0", "1"]
  # The server takes any text for these, and logs an error.
  Endpoint.addresses: &addresses [192.0.2.1, 192.0.2.2, 192.0.2.3]
  ServiceSpec.loadBalancerIP: *addresses
  IPBlock.cidr: [192.0.2.0/24, 192.0.0.0/16]
  IPBlock.except: [192.0.2.0/26, 192.0.2.64/26]
  ServiceCIDRSpec.cidrs: [192.0.2.0/24]
  ValidationRule.rule: ["1 < 2", "2 < 3"]
  ValidationRule.fieldPath: [.name, .port]
  messageExpression: ["'cedar'", "'maple'"]
  valueExpression: ["'cedar'", "'maple'"]
  ApplyConfiguration.expression: ["Object{}", "Object{spec: Object.spec{}}"]
  JSONPatch.expression: ["[JSONPatch{op: 'remove', path: '/cedar'}]", "[JSONPatch{op: 'remove', path: '/maple'}]"]
  expression: ["1 < 2", "2 < 3"]
  jsonPath: [.spec.name]
  specReplicasPath: [.spec.cedar, .spec.maple]
  statusReplicasPath: [.status.cedar, .status.maple]
  labelSelectorPath: [.status.willow, .status.birch]
  CustomResourceColumnDefinition.type: [string, integer]
  Gadget.spec.embedded: [{apiVersion: v1, kind: ConfigMap, data: {tree: cedar}}, {apiVersion: v1, kind: ConfigMap, data: {tree: maple}}]

# Each topic is one scenario. A type is covered in full by the first seed that holds it, so the order matters.
#   groups: a kind that has no seed starts from nothing in the topic of its API group
#   hold:   paths that stay as the seed has them, mostly so that no controller has work to do
#   alone:  the seed gets no further fields
topics:
  - name: configuration
    groups: ["", coordination.k8s.io, events.k8s.io, "*"]
    seeds:
      - manifest: {apiVersion: v1, kind: ConfigMap}
        hold: [.immutable]
      - manifest: {apiVersion: v1, kind: ConfigMap}
      - manifest: {apiVersion: v1, kind: Secret}
        hold: [.immutable]
      - manifest: {apiVersion: v1, kind: Secret}
      - manifest:
          apiVersion: events.k8s.io/v1
          kind: Event
          type: Normal
          eventTime: "2030-01-02T03:04:05.000006Z"
          reportingController: cedar

  - name: access-control
    minKubernetes: "1.37"
    groups: [rbac.authorization.k8s.io, certificates.k8s.io, flowcontrol.apiserver.k8s.io]
    seeds:
      - manifest: {apiVersion: v1, kind: ServiceAccount}
      - manifest: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
      - manifest:
          apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cedar}
          subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: maple}, {kind: ServiceAccount, name: cedar, namespace: cedar}]
      # A controller writes the rules of an aggregated role.
      - manifest: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{nonResourceURLs: [/cedar], verbs: [get]}]}
        hold: [.aggregationRule]
      - manifest: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
        hold: [.rules]
      - manifest:
          apiVersion: certificates.k8s.io/v1
          kind: CertificateSigningRequest
          spec: {signerName: trees.example/cedar, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUE1FTUNBUUF3RURFT01Bd0dBMVVFQXd3RlkyVmtZWEl3S2pBRkJnTXJaWEFESVFDSVo1WHZFcy9VY2MxOQpiekZYWU9lT2VrRkxOemJWWU9PRFAvK09ic0hVYjZBQU1BVUdBeXRsY0FOQkFLWUxieDRsY1lpYys4blhUbjVSCkpsWk9RRjJ4WCt1WU5vRmhQY3AwK3dhYTBzZm04ZktOakVCUmh6MmNBYWNhN0ZqVkFCVnhkM294eVorTkdNaXcKNXdzPQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}
      - manifest:
          apiVersion: certificates.k8s.io/v1
          kind: ClusterTrustBundle
          metadata: {name: "trees.example:cedar:sample"}
          spec:
            signerName: trees.example/cedar
            trustBundle: |
              -----BEGIN CERTIFICATE-----
              MIIBNjCB6aADAgECAhQyQdijPR7GNDCgVKBbKbl9OoOOpTAFBgMrZXAwEDEOMAwG
              A1UEAwwFY2VkYXIwIBcNMjYxMjI5MTEyNzA3WhgPMjEyNjEyMDUxMTI3MDdaMBAx
              DjAMBgNVBAMMBWNlZGFyMCowBQYDK2VwAyEAiGeV7xLP1HHNfW8xV2DnjnpBSzc2
              1WDjgz//jm7B1G+jUzBRMB0GA1UdDgQWBBQ1Y/YFBANviFAv1P2SyvCYddqDAjAf
              BgNVHSMEGDAWgBQ1Y/YFBANviFAv1P2SyvCYddqDAjAPBgNVHRMBAf8EBTADAQH/
              MAUGAytlcANBAP8BLKXOflwooPIM7pz29aAvk3w5uMxmH+3bnYfEES2i+agwdqKQ
              SfNxEtlODYVP7tRyf4qnSBtwtGP/f/7btAM=
              -----END CERTIFICATE-----

  - name: networking
    groups: [networking.k8s.io, discovery.k8s.io]
    seeds:
      # A pinned address or port can be in one object only.
      - alone: true
        manifest:
          apiVersion: v1
          kind: Service
          spec:
            type: LoadBalancer
            clusterIP: 10.0.0.10
            clusterIPs: [10.0.0.10]
            externalTrafficPolicy: Local
            healthCheckNodePort: 30010
            ports: [{name: maple, port: 443, nodePort: 30020}, {name: cedar, port: 80, nodePort: 30030}]
      - manifest:
          apiVersion: v1
          kind: Service
          spec: {selector: {app: cedar}, ports: [{name: cedar, port: 80}], sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 2}}}
      # A controller writes the Endpoints that have a Service's name.
      - manifest: {apiVersion: v1, kind: Endpoints, metadata: {name: sample-by-hand}, subsets: [{addresses: [{ip: 192.0.2.1}]}]}
      - manifest: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
      - manifest:
          apiVersion: networking.k8s.io/v1
          kind: IPAddress
          metadata: {name: 192.0.2.9}
          spec: {parentRef: {group: trees.example, resource: groves, name: cedar}}

  - name: storage
    minKubernetes: "1.37"
    groups: [storage.k8s.io, storagemigration.k8s.io]
    seeds:
      - manifest:
          apiVersion: v1
          kind: PersistentVolumeClaim
          spec: *claim
      - manifest:
          apiVersion: v1
          kind: PersistentVolume
          spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /cedar}}

  - name: pods
    minKubernetes: "1.37"
    seeds:
      - manifest:
          apiVersion: apps/v1
          kind: Deployment
          spec:
            paused: true
            selector: &selector {matchLabels: {app: sample}}
            template:
              metadata: {labels: {app: sample}}
              spec:
                volumes: [{name: cedar, emptyDir: {}}]
                resourceClaims: [{name: cedar, resourceClaimName: cedar}]
                containers: [{name: cedar, image: images.example/cedar:1, env: [{name: cedar, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], resources: {limits: {cpu: "3"}}}]
        hold: [.spec.paused]
      # The fields that refer to others.
      - manifest:
          apiVersion: apps/v1
          kind: Deployment
          spec:
            paused: true
            selector: *selector
            template:
              metadata: {labels: {app: sample}}
              spec:
                resourceClaims: [{name: cedar, resourceClaimName: cedar}]
                volumes: [{name: cedar, emptyDir: {}}, {name: maple, persistentVolumeClaim: {claimName: cedar}}]
                containers:
                  - name: cedar
                    image: images.example/cedar:1
                    volumeMounts: [{name: cedar, mountPath: /cedar, readOnly: true}]
                    resources: {claims: [{name: cedar}]}
                    env: [{name: cedar, valueFrom: {fileKeyRef: {volumeName: cedar, path: cedar, key: cedar}}}]
                    volumeDevices: [{name: maple, devicePath: /maple}]
        hold: [.spec.paused]

  - name: workloads
    minKubernetes: "1.37"
    groups: [apps, batch]
    seeds:
      - manifest:
          apiVersion: apps/v1
          kind: Deployment
          spec:
            replicas: 1
            selector: *selector
            template: &plain
              metadata: {labels: {app: sample}}
              spec: {containers: [{name: cedar, image: images.example/cedar:1}]}
      - manifest:
          apiVersion: apps/v1
          kind: StatefulSet
          spec: {replicas: 0, selector: *selector, template: *plain}
        hold: [.spec.replicas]
      - manifest:
          apiVersion: apps/v1
          kind: StatefulSet
          spec:
            selector: *selector
            template: *plain
      - manifest:
          apiVersion: apps/v1
          kind: DaemonSet
          spec:
            selector: *selector
            template:
              <<: *plain
              spec: {nodeSelector: {pool: none}, containers: [{name: cedar, image: images.example/cedar:1}]}
        hold: [.spec.template.spec.nodeSelector]
      - manifest:
          apiVersion: apps/v1
          kind: ReplicaSet
          spec: {selector: {matchLabels: {set: sample}}, template: {<<: *plain, metadata: {labels: {set: sample}}}}
      - manifest:
          apiVersion: v1
          kind: ReplicationController
          spec: {selector: {controller: sample}, template: {<<: *plain, metadata: {labels: {controller: sample}}}}
      - manifest: {apiVersion: v1, kind: PodTemplate, template: *plain}
      - manifest:
          apiVersion: batch/v1
          kind: Job
          spec: &job
            suspend: true
            template: {spec: {restartPolicy: Never, containers: [{name: cedar, image: images.example/cedar:1}]}}
        hold: [.spec.suspend]
      - manifest:
          apiVersion: batch/v1
          kind: CronJob
          spec: {schedule: "0 3 1 1 *", jobTemplate: {spec: *job}}

  # A tool may well treat each kind that holds a pod in its own way, so each gets the fields that most pods have.
  - name: pod-templates
    minKubernetes: "1.36"
    seeds:
      - alone: true
        hold: [.spec.replicas]
        manifest:
          apiVersion: apps/v1
          kind: StatefulSet
          spec:
            replicas: 0
            selector: *selector
            template: &usual
              metadata: {labels: {app: sample, tier: cedar}, annotations: {note: cedar}}
              spec: &pod
                automountServiceAccountToken: false
                terminationGracePeriodSeconds: 2
                securityContext: {runAsNonRoot: true, fsGroup: 2}
                imagePullSecrets: [{name: maple}, {name: cedar}]
                enableServiceLinks: false
                hostAliases: [{ip: 192.0.2.1, hostnames: [cedar]}]
                dnsConfig: {searches: [cedar.example]}
                topologySpreadConstraints: [{maxSkew: 2, topologyKey: cedar, whenUnsatisfiable: ScheduleAnyway}]
                affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 2, podAffinityTerm: {topologyKey: cedar}}]}}
                volumes: [{name: maple, emptyDir: {}}, {name: cedar, configMap: {name: cedar, optional: true}}]
                initContainers:
                  - &container
                    name: willow
                    image: images.example/cedar:1
                    command: [/maple, /cedar]
                    args: [maple, cedar, cedar]
                    env: [{name: MAPLE, value: maple}, {name: CEDAR, value: cedar}]
                    resources: {requests: {cpu: "2"}, limits: {memory: 2Gi}}
                    volumeMounts: [{name: maple, mountPath: /maple}]
                    securityContext: {allowPrivilegeEscalation: false, runAsUser: 2}
                  - {name: birch, image: images.example/birch:1}
                containers:
                  - <<: *container
                    name: maple
                    ports: [{containerPort: 8080}, {containerPort: 80}]
                    livenessProbe: &probe {httpGet: {path: /cedar, port: 8080}, periodSeconds: 2}
                    readinessProbe: *probe
                    startupProbe: *probe
                    lifecycle: {preStop: {exec: {command: [/cedar]}}}
                    envFrom: [{configMapRef: {name: cedar, optional: true}}]
                    imagePullPolicy: Always
                    workingDir: /cedar
                  - {name: cedar, image: images.example/birch:1}
                tolerations:
                  - {key: node.kubernetes.io/unreachable, operator: Exists}
                  - {key: node.kubernetes.io/not-ready, operator: Exists}
      - alone: true
        hold: [.spec.template.spec.nodeSelector]
        manifest:
          apiVersion: apps/v1
          kind: DaemonSet
          spec: {selector: *selector, template: {<<: *usual, spec: {<<: *pod, nodeSelector: {pool: none}}}}
      - alone: true
        hold: [.spec.paused]
        manifest: {apiVersion: apps/v1, kind: Deployment, spec: {paused: true, selector: *selector, template: *usual}}
      - alone: true
        hold: [.spec.suspend]
        manifest: {apiVersion: batch/v1, kind: Job, spec: &usualJob {suspend: true, template: {<<: *usual, spec: {<<: *pod, restartPolicy: Never, nodeSelector: {pool: cedar}, serviceAccountName: cedar, priorityClassName: cedar}}}}
      - alone: true
        manifest: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 3 1 1 *", jobTemplate: {spec: *usualJob}}}
      - alone: true
        hold: [.spec.automountServiceAccountToken, .spec.tolerations]
        manifest: {apiVersion: v1, kind: Pod, spec: *pod}

  - name: scheduling
    minKubernetes: "1.37"
    groups: [autoscaling, policy, scheduling.k8s.io, node.k8s.io]
    seeds:
      # Admission would add this taint.
      - manifest: {apiVersion: v1, kind: Node, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}
      - manifest:
          apiVersion: autoscaling/v2
          kind: HorizontalPodAutoscaler
          spec:
            scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: sample}
            maxReplicas: 9
            metrics:
              - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 2}}}
              - {type: Pods, pods: {metric: {name: cedar}, target: &average {type: AverageValue, averageValue: "2"}}}
              - {type: Object, object: {describedObject: *target, metric: {name: cedar}, target: {type: Value, value: "2"}}}
              - {type: External, external: {metric: {name: cedar}, target: *average}}
              - {type: ContainerResource, containerResource: {name: cpu, container: cedar, target: *average}}
      # Once the controller has written a status in v2, a server-side apply in v1 no longer removes this field.
      - hold: [.spec.targetCPUUtilizationPercentage]
        manifest: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: *target, maxReplicas: 9, targetCPUUtilizationPercentage: 2}}

  - name: devices
    minKubernetes: "1.37"
    groups: [resource.k8s.io]
    seeds:
      - manifest:
          apiVersion: resource.k8s.io/v1
          kind: ResourceClaim
          spec: {devices: {requests: [{name: cedar, exactly: {deviceClassName: cedar}}]}}
      - manifest:
          apiVersion: resource.k8s.io/v1
          kind: ResourceSlice
          spec:
            driver: cedar.example
            allNodes: true
            pool: {name: cedar, resourceSliceCount: 2}
            devices: [{name: cedar, allowMultipleAllocations: true}]

  - name: admission
    minKubernetes: "1.36"
    groups: [admissionregistration.k8s.io]
    seeds:
      # No kind is served in the group that these match.
      - manifest:
          apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingAdmissionPolicy
          spec:
            matchConstraints: &groves {resourceRules: [&rule {apiGroups: [cedar.example], apiVersions: [v1], resources: [cedar], operations: [CREATE]}]}
            validations: [{expression: "1 < 2"}]
      - manifest:
          apiVersion: admissionregistration.k8s.io/v1
          kind: MutatingAdmissionPolicy
          spec:
            matchConstraints: *groves
            reinvocationPolicy: Never
            mutations:
              - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/cedar'}]"}}
              - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}
      - manifest:
          apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingWebhookConfiguration
          webhooks: [{name: hook.cedar.example, sideEffects: None, admissionReviewVersions: [v1], rules: [*rule], clientConfig: {url: "https://cedar.example"}}]

  - name: api-extensions
    groups: [apiextensions.k8s.io, apiregistration.k8s.io]
    needs: custom-resources
    seeds:
      - manifest:
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: groves.sample.example}
          spec:
            group: sample.example
            scope: Namespaced
            names: {kind: Grove, plural: groves}
            versions:
              - name: v1
                served: true
                storage: true
                schema:
                  openAPIV3Schema:
                    type: object
                    properties:
                      spec:
                        type: object
                        x-kubernetes-validations: [{rule: "1 < 2"}]
                        properties:
                          name: {type: string, default: cedar, enum: [maple, cedar], nullable: true}
                          port: {x-kubernetes-int-or-string: true}
                          tags: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
                          pod: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                          year: {type: integer, x-kubernetes-validations: [{rule: "oldSelf.orValue(0) <= self", optionalOldSelf: true}]}
                          trees:
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [name]
                            items: {type: object, required: [name], properties: {name: {type: string}}}
      # With one version, nothing is ever converted.
      - manifest:
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: groves.sample.example}
          spec:
            group: sample.example
            scope: Cluster
            names: {kind: Grove, plural: groves}
            conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://cedar.example"}}}
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
      - manifest:
          apiVersion: apiregistration.k8s.io/v1
          kind: APIService
          metadata: {name: v1.sample.trees.example}
          spec: {group: sample.trees.example, version: v1, groupPriorityMinimum: 2, versionPriority: 2}

  - name: a-custom-resource
    groups: [shop.example]
    needs: custom-resources
    crd: manifests/gadgets.yaml
    seeds:
      - manifest: {apiVersion: shop.example/v1, kind: Gadget, spec: {model: cedar, source: {path: cedar}}}
      - manifest: {apiVersion: shop.example/v1, kind: Gadget, spec: {model: cedar, source: {url: cedar}}}
