- name: priority, runtime classes and privilege
  steps:
  - {send: POST $core/pods, body: {metadata: {name: a}, spec: {priorityClassName: system-node-critical, containers: &app [{name: app, image: nginx}]}}, status: 201, has: "2000001000"}
  - {send: POST $core/pods, body: {metadata: {name: b}, spec: {priorityClassName: absent, containers: *app}}, status: 403}
  - {send: POST $core/pods, body: &sandboxed {metadata: {name: c}, spec: {runtimeClassName: sandbox, containers: *app}}, status: 403}
  - {send: POST /apis/node.k8s.io/v1/runtimeclasses, body: {metadata: {name: sandbox}, handler: runsc, overhead: {podFixed: {cpu: 10m}}}, status: 201}
  - {send: POST $core/pods, body: *sandboxed, status: 201, has: overhead}
  - {send: POST $core/pods, body: {metadata: {name: d}, spec: {containers: [{name: app, image: nginx, securityContext: {privileged: true}}]}}, status: 201}
  - {send: DELETE /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical, status: 403}

- name: default classes and resizing
  steps:
  - send: POST /apis/storage.k8s.io/v1/storageclasses
    body: {metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: sample.example/disk}
    status: 201
  - send: POST $core/persistentvolumeclaims?dryRun=All
    body: &claim {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    status: 201
    has: standard
    lags: true
  - {send: POST $core/persistentvolumeclaims, body: *claim, status: 201, has: pvc-protection}
  - {send: MERGE $core/persistentvolumeclaims/data/status, body: {status: {phase: Bound}}, status: 200}
  - {send: MERGE $core/persistentvolumeclaims/data, body: {spec: {resources: {requests: {storage: 2Gi}}}}, status: 403}
  - {send: DELETE /apis/storage.k8s.io/v1/storageclasses/standard, status: 200}
  - send: POST /apis/networking.k8s.io/v1/ingressclasses
    body: {metadata: {name: usual, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: sample.example/controller}}
    status: 201
  - send: POST /apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All
    body: {metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    status: 201
    has: usual
    lags: true
  - {send: DELETE /apis/networking.k8s.io/v1/ingressclasses/usual, status: 200}

- name: LimitRanger
  steps:
  - {send: POST $core/limitranges, body: {metadata: {name: limits}, spec: {limits: [{type: Container, max: {cpu: "1"}, default: {cpu: 500m}}]}}, status: 201}
  - {send: POST $core/pods, body: {metadata: {name: a}, spec: {containers: *app}}, status: 201, has: 500m}
  - {send: POST $core/pods, body: {metadata: {name: b}, spec: {containers: [{name: app, image: nginx, resources: {limits: {cpu: "2"}}}]}}, status: 403}

- name: ResourceQuota
  steps:
  - {send: POST $core/resourcequotas, body: {metadata: {name: quota}, spec: {hard: &hard {configmaps: "1", count/leases.coordination.k8s.io: "0", requests.cpu: "1"}}}, status: 201}
  - {send: POST $core/configmaps, body: {metadata: {name: uncounted}}, status: 201}
  - {send: MERGE $core/resourcequotas/quota/status, body: {status: {hard: *hard}}, status: 200}
  - {send: "POST $core/configmaps?dryRun=All", body: {metadata: {name: a}}, status: 403, has: status unknown, lags: true}
  - {send: MERGE $core/resourcequotas/quota/status, body: {status: {used: {configmaps: "0", count/leases.coordination.k8s.io: "0", requests.cpu: "0"}}}, status: 200}
  - {send: "POST $core/configmaps?dryRun=All", body: {metadata: {name: a}}, status: 201, lags: true}
  - {send: "APPLY $core/configmaps/a?fieldManager=m", body: {apiVersion: v1, kind: ConfigMap}, status: 201}
  - {send: POST $core/configmaps, body: {metadata: {name: b}}, status: 403, has: exceeded quota}
  - {send: POST /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}}, status: 403}
  - {send: POST $core/pods, body: {metadata: {name: a}, spec: {containers: *app}}, status: 403, has: must specify}
  - {send: POST $core/pods, body: {metadata: {name: a}, spec: {containers: [{name: app, image: nginx, resources: {requests: {cpu: 300m}}}]}}, status: 201}
  - {send: GET $core/resourcequotas/quota, status: 200, has: 300m}

- name: PodSecurity
  steps:
  - {send: POST $core/pods, body: {metadata: {name: early}, spec: {hostNetwork: true, containers: *app}}, status: 201}
  - {send: MERGE $core, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: nonsense}}}, status: 422}
  - {send: "MERGE $core?dryRun=All", body: &enforce {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}, status: 200, has: existing pods, lags: true}
  - {send: MERGE $core, body: *enforce, status: 200}
  - {send: "POST $core/pods?dryRun=All", body: {metadata: {name: late}, spec: {containers: *app}}, status: 403, has: violates PodSecurity, lags: true}
  - send: POST $apps/deployments
    body: {metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: *app}}}}
    status: 201
    has: would violate

- name: validating policies
  steps:
  - {send: POST $core/configmaps, body: {metadata: {name: limits}, data: {keys: "1"}}, status: 201}
  - send: POST $policies/validatingadmissionpolicies
    body:
      metadata: {name: few-keys}
      spec:
        paramKind: {apiVersion: v1, kind: ConfigMap}
        matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, DELETE], resources: [secrets]}]}
        matchConditions: [{name: not-exempt, expression: "request.name != 'exempt'"}]
        variables: [{name: keys, expression: "object == null ? 0 : size(object.data)"}]
        validations:
        - {expression: "variables.keys <= int(params.data.keys)", messageExpression: "'too many keys: ' + string(variables.keys)"}
        - {expression: "request.operation != 'DELETE'", message: secrets stay, reason: Forbidden}
        auditAnnotations: [{key: keys, valueExpression: string(variables.keys)}]
    status: 201
  - send: POST $policies/validatingadmissionpolicybindings
    body:
      metadata: {name: few-keys}
      spec:
        policyName: few-keys
        validationActions: [Deny]
        paramRef: {name: limits, parameterNotFoundAction: Deny}
        matchResources: &here {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}}
    status: 201
  - {send: "POST $core/secrets?dryRun=All", body: &two {metadata: {name: two}, stringData: {a: a, b: b}}, status: 422, has: "too many keys: 2", lags: true}
  - {send: POST $core/secrets, body: {metadata: {name: exempt}, stringData: {a: a, b: b}}, status: 201}
  - {send: POST $core/secrets, body: {metadata: {name: one}, stringData: {a: a}}, status: 201}
  - {send: DELETE $core/secrets/one, status: 403, has: secrets stay}
  - {send: DELETE $core/configmaps/limits, status: 200}
  - {send: "POST $core/secrets?dryRun=All", body: *two, status: 422, has: no params found, lags: true}
  - {send: MERGE $policies/validatingadmissionpolicies/few-keys, body: {spec: {paramKind: {apiVersion: none.example/v1, kind: Absent}}}, status: 200}
  - {send: "POST $core/secrets?dryRun=All", body: *two, status: 422, has: failed to find resource, lags: true}
  - {send: DELETE $policies/validatingadmissionpolicybindings/few-keys, status: 200}
  - {send: "POST $core/secrets?dryRun=All", body: *two, status: 201, lags: true}

- name: mutating policies
  since: 36
  steps:
  - send: POST $policies/mutatingadmissionpolicies
    body:
      metadata: {name: sidecar}
      spec:
        reinvocationPolicy: IfNeeded
        matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
        mutations:
        - patchType: ApplyConfiguration
          applyConfiguration: {expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: 'envoy'}]}}"}
        - patchType: JSONPatch
          jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'patched'}]"}
    status: 201
  - {send: POST $policies/mutatingadmissionpolicybindings, body: {metadata: {name: sidecar}, spec: {policyName: sidecar, matchResources: *here}}, status: 201}
  - {send: "POST $core/pods?dryRun=All", body: {metadata: {name: a}, spec: {containers: *app}}, status: 201, has: envoy, lags: true}
  - {send: DELETE $policies/mutatingadmissionpolicybindings/sidecar, status: 200}

- name: impersonation and RBAC
  steps:
  - {send: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, headers: &visitor {Impersonate-User: visitor}, status: 201, has: visitor}
  - {send: GET $core/pods, headers: *visitor, status: 403}
  - {send: GET /apis/apps/v1, headers: *visitor, status: 200}
  - {send: GET /metrics, headers: *visitor, status: 403}
  - {send: GET $core/pods, headers: {Impersonate-Group: staff}, has: without impersonating a user}
  - {send: "GET $core/pods?limit=1", headers: {Impersonate-Group: staff}, status: 400, since: 35}
  - {send: GET $core/pods, headers: {Impersonate-User: "system:serviceaccount:default:robot"}, status: 403}
  - {send: POST $rbac/roles, body: {metadata: {name: reader}, rules: [{apiGroups: ["", rbac.authorization.k8s.io], resources: [pods, roles], verbs: [list, create]}]}, status: 201}
  - {send: POST $rbac/rolebindings, body: {metadata: {name: reader}, roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: visitor}]}, status: 201}
  - {send: GET $core/pods, headers: *visitor, status: 200, lags: true}
  - {send: POST $rbac/roles, headers: *visitor, body: {metadata: {name: more}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}, status: 403, has: not currently held}
  - send: POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews
    headers: *visitor
    body: {spec: {resourceAttributes: &list {namespace: $ns, resource: pods, verb: list}}}
    status: 201
    has: '"allowed":true'
  - {send: POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews, body: {spec: {resourceAttributes: *list}}, status: 201, has: '"allowed":true'}
  - {send: POST /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {spec: {user: other, resourceAttributes: *list}}, status: 201, has: '"allowed":false'}
  - {send: POST /apis/authorization.k8s.io/v1/namespaces/$ns/localsubjectaccessreviews, body: {spec: {user: visitor, resourceAttributes: *list}}, status: 201, has: '"allowed":true'}
  - {send: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, headers: *visitor, body: {spec: {namespace: $ns}}, status: 201, has: roles}
