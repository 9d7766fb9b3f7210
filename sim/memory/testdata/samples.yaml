# One valid object for every resource that stores objects, without its
# apiVersion and kind. It is named "sample" unless it says otherwise.
v1:
  configmaps: {data: {a: b}}
  endpoints: {subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
  events: {involvedObject: {kind: Pod, name: web, namespace: samples}, reason: Seen}
  limitranges: {spec: {limits: [{type: Container, max: {cpu: "2"}}]}}
  namespaces: {}
  nodes: {spec: {podCIDR: 192.0.2.0/24}}
  persistentvolumeclaims: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
  persistentvolumes: {spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}
  pods: {spec: &pod {containers: [{name: app, image: nginx}]}}
  podtemplates: {template: &template {metadata: {labels: {app: web}}, spec: *pod}}
  replicationcontrollers: {spec: {template: *template}}
  resourcequotas: {spec: {hard: {pods: "5"}}}
  secrets: {stringData: {a: b}}
  serviceaccounts: {}
  services: {spec: {type: NodePort, ports: [{port: 80}]}}
admissionregistration.k8s.io/v1:
  mutatingadmissionpolicies:
    spec:
      matchConstraints: {resourceRules: &nothing [{apiGroups: [none.example], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
      reinvocationPolicy: Never
      mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/spec'}]"}}]
  mutatingadmissionpolicybindings: {spec: {policyName: none}}
  mutatingwebhookconfigurations: &webhooks
    webhooks: [{name: a.none.example, rules: *nothing, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}}}]
  validatingadmissionpolicies: {spec: {matchConstraints: {resourceRules: *nothing}, validations: [{expression: "true"}]}}
  validatingadmissionpolicybindings: {spec: {policyName: none, validationActions: [Deny]}}
  validatingwebhookconfigurations: *webhooks
apiextensions.k8s.io/v1:
  customresourcedefinitions:
    metadata: {name: samples.sample.example}
    spec:
      group: sample.example
      scope: Namespaced
      names: {plural: samples, kind: Sample}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
apiregistration.k8s.io/v1:
  apiservices: {metadata: {name: v1.local.example}, spec: {group: local.example, version: v1, groupPriorityMinimum: 10, versionPriority: 10}}
apps/v1:
  controllerrevisions: {revision: 1, data: {a: b}}
  daemonsets: &workload {spec: {selector: {matchLabels: {app: web}}, template: *template}}
  deployments: *workload
  replicasets: *workload
  statefulsets: *workload
autoscaling/v1:
  horizontalpodautoscalers: &autoscaler {spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
autoscaling/v2:
  horizontalpodautoscalers: *autoscaler
batch/v1:
  jobs: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: busybox}]}}}}
  cronjobs: {spec: {schedule: "0 * * * *", jobTemplate: *job}}
certificates.k8s.io/v1:
  certificatesigningrequests:
    spec:
      signerName: sample.example/signer
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIS01ITUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowRApBUWNEUWdBRUdia3NCOHhXM1Y5dTk4NnFYTXoxdzRtVVBBdUNtVzJGc2tFa1hGV1ZUOSs0VDNMSS9ucWdUb2FSCmtFMkRha3pRbVBhV2h0dFA5L1REdTJtb1JsdDVBYUFBTUFvR0NDcUdTTTQ5QkFNQ0EwY0FNRVFDSUFPUGFJaTIKMXRGRlN0YWVlV1VLTXNYbHhlT2FjN3l6NmNKNFgwWklrdEJPQWlCc29HR3U2QytpaEpPZWFwVmdMVUI3YUVFSApHNUZ3RW9Wb2JhUEhMNHk0UXc9PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
  clustertrustbundles:
    spec:
      trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBeTCCAR+gAwIBAgIUL7+W5mci/o7RuwQfHHpgg8hQwJYwCgYIKoZIzj0EAwIw\nETEPMA0GA1UEAwwGc2FtcGxlMCAXDTI2MTIyNTEyMDAxNloYDzIxMjYxMjAxMTIw\nMDE2WjARMQ8wDQYDVQQDDAZzYW1wbGUwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC\nAAQZuSwHzFbdX273zqpczPXDiZQ8C4KZbYWyQSRcVZVP37hPcsj+eqBOhpGQTYNq\nTNCY9paG20/39MO7aahGW3kBo1MwUTAdBgNVHQ4EFgQURyk7eKpKZNJvzLLsUTX+\nHhLkbs8wHwYDVR0jBBgwFoAURyk7eKpKZNJvzLLsUTX+HhLkbs8wDwYDVR0TAQH/\nBAUwAwEB/zAKBggqhkjOPQQDAgNIADBFAiEA4cDYnEinke7Kq+Idd7TUf7N2W/VV\nI6KGHhxuB1xdJhQCICLgE0pLpA5dxuy++j1IPC9VZLVtGZ4F5WSNcw2IYX6a\n-----END CERTIFICATE-----\n"
  podcertificaterequests:
    spec:
      signerName: sample.example/signer
      podName: web
      podUID: pod
      serviceAccountName: default
      serviceAccountUID: account
      nodeName: node
      nodeUID: node
      stubPKCS10Request: MIG5MGICAQAwADBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABBm5LAfMVt1fbvfOqlzM9cOJlDwLgplthbJBJFxVlU/fuE9yyP56oE6GkZBNg2pM0Jj2lobbT/f0w7tpqEZbeQGgADAKBggqhkjOPQQDAgNHADBEAiBDnzJEKOtmmOTyU4ktPxgl4XMGFiqZplP9mQr8IkjzKwIgIajcVTIE1Tya9xvPwm5aApuZTjo4Pj5vdbGH/5Jemvs=
coordination.k8s.io/v1:
  leases: {spec: {holderIdentity: me}}
discovery.k8s.io/v1:
  endpointslices: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
events.k8s.io/v1:
  events:
    eventTime: "2020-01-01T00:00:00.000000Z"
    regarding: {kind: Pod, name: web, namespace: samples}
    reportingController: sample.example/controller
    reportingInstance: one
    action: Look
    reason: Seen
    type: Normal
flowcontrol.apiserver.k8s.io/v1:
  flowschemas: {spec: {priorityLevelConfiguration: {name: none}}}
  prioritylevelconfigurations: {spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
networking.k8s.io/v1:
  ingressclasses: {spec: {controller: sample.example/controller}}
  ingresses: {spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  ipaddresses: {metadata: {name: 192.0.2.7}, spec: {parentRef: {resource: things, name: one}}}
  networkpolicies: {spec: {podSelector: {}}}
  servicecidrs: {spec: {cidrs: [192.0.2.0/28]}}
node.k8s.io/v1:
  runtimeclasses: {handler: runc}
policy/v1:
  poddisruptionbudgets: {spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
rbac.authorization.k8s.io/v1:
  clusterrolebindings: &binding {roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: someone}]}
  clusterroles: &role {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  rolebindings: *binding
  roles: *role
resource.k8s.io/v1:
  deviceclasses: {spec: {selectors: [{cel: {expression: "device.driver == 'sample.example'"}}]}}
  devicetaintrules: {spec: {taint: {key: sample.example/broken, effect: NoSchedule}}}
  resourceclaims: &claim {spec: {devices: {requests: [{name: one, exactly: {deviceClassName: gpu}}]}}}
  resourceclaimtemplates: {spec: *claim}
  resourceslices: {spec: {driver: sample.example, allNodes: true, pool: {name: one, generation: 1, resourceSliceCount: 1}}}
scheduling.k8s.io/v1:
  priorityclasses: {value: 10}
storage.k8s.io/v1:
  csidrivers: {spec: {}}
  csinodes: {spec: {drivers: [{name: sample.example, nodeID: one}]}}
  csistoragecapacities: {storageClassName: fast, capacity: 1Gi}
  storageclasses: {provisioner: sample.example/disk}
  volumeattachments: {spec: {attacher: sample.example, nodeName: one, source: {persistentVolumeName: one}}}
  volumeattributesclasses: {driverName: sample.example, parameters: {a: b}}
storagemigration.k8s.io/v1:
  storageversionmigrations: {spec: {resource: {group: apps, resource: deployments}}}
