# What differs between releases. Each step holds for the memory backend and for the real server of each release that it is for.
- name: fields of later releases
  steps:
  - send: POST $core/pods?dryRun=All&fieldValidation=Strict
    body: &later {apiVersion: v1, kind: Pod, metadata: {name: later}, spec: {containers: [{name: app, image: nginx}], volumes: [{name: scratch, emptyDir: {mode: 448}}]}}
    status: 201
    since: 37
  - {send: "POST $core/pods?dryRun=All&fieldValidation=Strict", body: *later, status: 400, has: 'unknown field \"spec.volumes[0].emptyDir.mode\"', until: 36}
  - {send: "APPLY $core/pods/later?fieldManager=parity", body: *later, status: 500, has: "emptyDir.mode: field not declared in schema", until: 36}
  - {send: POST $core/pods, body: *later, status: 201, has: 'unknown field \"spec.volumes[0].emptyDir.mode\"', lacks: '"mode"' , until: 36}
  - {send: "MERGE $core/pods/later?fieldValidation=Strict", body: {spec: {evictionResponders: []}}, status: 422, has: unknown field, until: 36}
  - {send: "STRATEGIC $core/pods/later", body: {spec: {evictionResponders: []}}, status: 200, has: unknown field, until: 36}
  - {send: "JSONPATCH $core/pods/later", body: [{op: add, path: /spec/volumes/0/emptyDir/mode, value: 448}], status: 200, has: unknown field, until: 36}

- name: kinds and gates of later releases
  steps:
  - {send: GET $policies/mutatingadmissionpolicies, status: 404, until: 35}
  - {send: GET $policies/mutatingadmissionpolicies, status: 200, since: 36}
  - send: POST /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies
    body: &loose {metadata: {name: loose}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 192.0.2.5/24}}]}]}}
    status: 201
    until: 35
  - {send: POST /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies, body: *loose, status: 422, since: 36}

- name: validation that changed with no gate
  steps:
  - send: POST $apps/statefulsets
    body: {metadata: {name: db}, spec: {serviceName: db, selector: {matchLabels: {app: db}}, template: &template {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: nginx}]}}}}
    status: 201
  - {send: MERGE $apps/statefulsets/db, body: &renamed {spec: {serviceName: other}}, status: 422, has: "spec: Forbidden: updates to statefulset spec", until: 36}
  - {send: MERGE $apps/statefulsets/db, body: *renamed, status: 422, has: "spec.serviceName: Invalid value", since: 37}
  - {send: POST $rbac/rolebindings, body: {metadata: {name: read}, roleRef: {kind: Role, name: a}}, status: 201}
  - {send: MERGE $rbac/rolebindings/read, body: &rebound {roleRef: {name: b}}, status: 422, has: cannot change roleRef, until: 36}
  - {send: MERGE $rbac/rolebindings/read, body: *rebound, status: 422, has: field is immutable, since: 37}
  - {send: POST /api/v1/nodes, body: {metadata: {name: provided}, spec: {providerID: "cloud://a"}}, status: 201}
  - {send: MERGE /api/v1/nodes/provided, body: &moved {spec: {providerID: "cloud://b"}}, status: 422, has: may not change providerID, until: 36}
  - {send: MERGE /api/v1/nodes/provided, body: *moved, status: 422, lacks: may not change providerID, since: 37}
  - {send: DELETE /api/v1/nodes/provided, status: 200}
  - {send: "MERGE $apps/statefulsets/db?dryRun=All", body: &unnamed {spec: {template: {spec: {volumes: [{name: art, image: {}}]}}}}, status: 200, since: 35, until: 36}
  - {send: "MERGE $apps/statefulsets/db?dryRun=All", body: *unnamed, status: 422, has: image.reference, since: 37}
  - send: MERGE $apps/statefulsets/db?dryRun=All
    body: &resized {spec: {template: {spec: {initContainers: [{name: init, image: nginx, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}}}}
    status: 200
    until: 35
  - {send: "MERGE $apps/statefulsets/db?dryRun=All", body: *resized, status: 422, since: 36}
  - send: MERGE $apps/statefulsets/db?dryRun=All
    body: {spec: {template: {spec: {tolerations: [{key: a, operator: Near}]}}}}
    status: 422
    has: 'supported values: \"Equal\", \"Exists\""'
    until: 34
  - send: POST /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers
    body: {metadata: {name: none}, spec: {maxReplicas: 0, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}}
    status: 422
    has: "spec.maxReplicas: Invalid value: 0: must be greater than 0"
    until: 35
  - {send: "POST $core/services?dryRun=All", body: &close {metadata: {name: close}, spec: {clusterIP: None, trafficDistribution: PreferClose}}, status: 201, lacks: deprecated, until: 34}
  - {send: "POST $core/services?dryRun=All", body: *close, status: 201, has: deprecated, since: 35}
  - {send: "POST $core/services?dryRun=All", body: &external {metadata: {name: external}, spec: {clusterIP: 10.0.0.7, ports: [{port: 80}], externalIPs: [192.0.2.9]}}, status: 201, lacks: deprecated, until: 35}
  - {send: "POST $core/services?dryRun=All", body: *external, status: 201, has: deprecated, since: 36}
  - send: POST /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims?dryRun=All&fieldManager=tolerant
    body: {metadata: {name: gpu}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, tolerations: [{key: hot, operator: Exists}]}}]}}}
    status: 201
  - {send: "POST /apis/resource.k8s.io/v1/resourceslices?dryRun=All", body: &upper {metadata: {name: gpus}, spec: {driver: GPU.example, allNodes: true, pool: {name: all, resourceSliceCount: 1}}}, lacks: lowercase, until: 34}
  - {send: "POST /apis/resource.k8s.io/v1/resourceslices?dryRun=All", body: *upper, has: lowercase, since: 35}
