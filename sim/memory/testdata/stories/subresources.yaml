- name: scale
  steps:
  - send: APPLY $apps/deployments/web?fieldManager=deployer
    body: &web
      apiVersion: apps/v1
      kind: Deployment
      spec: &spec
        replicas: 2
        selector: {matchLabels: {app: web}}
        template: &template {metadata: {labels: {app: web}}, spec: &pod {containers: [{name: app, image: nginx}]}}
    status: 201
  - {send: GET $apps/deployments/web/scale, status: 200}
  - {send: "MERGE $apps/deployments/web/scale?fieldManager=autoscaler", body: {spec: {replicas: 5}}, status: 200}
  - {send: "APPLY $apps/deployments/web?fieldManager=deployer", body: *web, status: 409, has: autoscaler}
  - {send: "APPLY $apps/deployments/web/scale?fieldManager=other&force=true", body: {apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 1}}, status: 200}
  - {send: PUT $apps/deployments/web/scale, body: {metadata: {name: web}, spec: {replicas: -1}}, status: 422}
  - {send: MERGE $apps/deployments/web/status, body: {spec: {replicas: 9}, status: {replicas: 1}}, status: 200, lacks: '"replicas":9'}
  - {send: POST $apps/statefulsets, body: {metadata: {name: web}, spec: *spec}, status: 201}
  - {send: MERGE $apps/statefulsets/web/scale, body: {spec: {replicas: 0}}, status: 200}
  - {send: POST $apps/replicasets, body: {metadata: {name: web}, spec: *spec}, status: 201}
  - {send: MERGE $apps/replicasets/web/scale, body: {spec: {replicas: 0}}, status: 200}
  - {send: POST $core/replicationcontrollers, body: {metadata: {name: web}, spec: {template: *template}}, status: 201}
  - {send: MERGE $core/replicationcontrollers/web/scale, body: {spec: {replicas: 3}}, status: 200}

- name: binding, resize, ephemeral containers and eviction
  steps:
  - {send: POST /api/v1/nodes, body: {metadata: {name: zoned, labels: {topology.kubernetes.io/zone: west}}, status: {allocatable: {cpu: "2", memory: 1Gi}}}, status: 201}
  # Admission reads nodes through an informer.
  - {send: "POST $core/pods?dryRun=All", body: {metadata: {name: placed}, spec: {nodeName: zoned, containers: [{name: app, image: nginx}]}}, status: 201, has: west, lags: true, since: 35}
  - {send: POST $core/pods, body: {metadata: {name: a, labels: {app: web}}, spec: {containers: [{name: app, image: nginx, resources: {requests: {cpu: 100m}}}]}}, status: 201}
  - {send: POST $core/pods, body: {metadata: {name: b}, spec: *pod}, status: 201}
  - {send: STRATEGIC $core/pods/a/resize, body: {spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}}, status: 200}
  - {send: POST $core/pods/a/binding, body: {metadata: {name: a}, target: {name: zoned}}, status: 201}
  - {send: POST $core/pods/a/binding, body: {metadata: {name: a}, target: {name: other}}, status: 409}
  - {send: POST $core/bindings, body: {metadata: {name: b}, target: {name: zoned}}, status: 201}
  - {send: "GET $core/pods?fieldSelector=spec.nodeName%3Dzoned", status: 200, has: '"name":"b"'}
  - {send: STRATEGIC $core/pods/a/resize, body: {spec: {containers: [{name: app, resources: {requests: {cpu: "8"}}}]}}, status: 403, since: 36}
  - {send: "STRATEGIC $core/pods/a/resize?dryRun=All", body: {spec: {containers: [{name: app, resources: {requests: {cpu: "8"}}}]}}, status: 200, until: 35}
  - {send: STRATEGIC $core/pods/a/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: debug, image: busybox}]}}, status: 200}
  - {send: MERGE $core/pods/a/status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, status: 200}
  - send: POST /apis/policy/v1/namespaces/$ns/poddisruptionbudgets
    body: {metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
    status: 201
  - {send: POST $core/pods/a/eviction, body: &eviction {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}, status: 429}
  - {send: MERGE /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/web/status, body: {status: {observedGeneration: 1, disruptionsAllowed: 1}}, status: 200}
  - {send: POST $core/pods/a/eviction, body: *eviction, status: 201}
  - {send: GET /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/web, status: 200, has: '"disruptionsAllowed":0'}
  - {send: GET $core/pods/a, status: 200, has: EvictionByEvictionAPI}
  - {send: "DELETE $core/pods/a?gracePeriodSeconds=10", status: 200, has: '"deletionGracePeriodSeconds":10'}
  - {send: "DELETE $core/pods/a?gracePeriodSeconds=0", status: 200}
  - {send: GET $core/pods/a, status: 404}

- name: tokens
  steps:
  - {send: POST $core/serviceaccounts/robot/token, body: {}, status: 404}
  - {send: POST $core/serviceaccounts, body: {metadata: {name: robot}}, status: 201}
  - {send: POST $core/serviceaccounts/robot/token, body: {}, status: 201, has: '"token":"ey'}
  - {send: POST $core/serviceaccounts/robot/token, body: {spec: {expirationSeconds: 5}}, status: 422}
  - {send: POST $core/serviceaccounts/robot/token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: absent}}}, status: 404}

- name: approval
  steps:
  - send: POST /apis/certificates.k8s.io/v1/certificatesigningrequests
    body: {metadata: {name: plain}, spec: {signerName: sample.example/signer, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIS01ITUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowRApBUWNEUWdBRUdia3NCOHhXM1Y5dTk4NnFYTXoxdzRtVVBBdUNtVzJGc2tFa1hGV1ZUOSs0VDNMSS9ucWdUb2FSCmtFMkRha3pRbVBhV2h0dFA5L1REdTJtb1JsdDVBYUFBTUFvR0NDcUdTTTQ5QkFNQ0EwY0FNRVFDSUFPUGFJaTIKMXRGRlN0YWVlV1VLTXNYbHhlT2FjN3l6NmNKNFgwWklrdEJPQWlCc29HR3U2QytpaEpPZWFwVmdMVUI3YUVFSApHNUZ3RW9Wb2JhUEhMNHk0UXc9PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}}
    status: 201
  - {send: MERGE /apis/certificates.k8s.io/v1/certificatesigningrequests/plain/approval, body: {status: {conditions: [{type: Approved, status: "True"}]}}, status: 200, has: Approved}
  - send: POST /apis/certificates.k8s.io/v1/certificatesigningrequests
    body: {metadata: {name: masters}, spec: {signerName: kubernetes.io/kube-apiserver-client, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIbU1JR01BZ0VBTUNveEZ6QVZCZ05WQkFvTURuTjVjM1JsYlRwdFlYTjBaWEp6TVE4d0RRWURWUVFEREFaegpZVzF3YkdVd1dUQVRCZ2NxaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DQUFRWnVTd0h6RmJkWDI3M3pxcGN6UFhECmlaUThDNEtaYllXeVFTUmNWWlZQMzdoUGNzaitlcUJPaHBHUVRZTnFUTkNZOXBhRzIwLzM5TU83YWFoR1cza0IKb0FBd0NnWUlLb1pJemowRUF3SURTUUF3UmdJaEFOZDl0Y0UwdzhuTDBzK2xOWXJWcmphclVIeUtaOEZSbFo5QwpreURyNGZxV0FpRUFpaS9BOXQzVmJ2NFE0MG1sSmZmZkRjaXJqUGVUSXRncTVXcVZnbDE1RzhzPQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}}
    status: 403

- name: cluster IPs and node ports
  steps:
  - {send: POST $core/services, body: {metadata: {name: pinned}, spec: &pinned {type: NodePort, clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30009}]}}, status: 201}
  - {send: GET /apis/networking.k8s.io/v1/ipaddresses/10.0.0.9, status: 200, has: pinned}
  - {send: POST $core/services, body: {metadata: {name: second}, spec: *pinned}, status: 422, has: already allocated}
  - {send: "POST $core/services?dryRun=All", body: {metadata: {name: second}, spec: *pinned}, status: 422}
  - {send: POST $core/services, body: {metadata: {name: second}, spec: {type: NodePort, clusterIP: 10.0.0.8, ports: [{port: 80, nodePort: 30009}]}}, status: 422}
  - {send: GET /apis/networking.k8s.io/v1/ipaddresses/10.0.0.8, status: 404}
  - {send: POST $core/services, body: &outside {metadata: {name: outside}, spec: {clusterIP: 10.9.0.1, ports: [{port: 80}]}}, status: 422}
  - {send: "POST $core/services?dryRun=All", body: *outside, status: 422}
  - {send: POST $core/services, body: {metadata: {name: edge}, spec: {clusterIP: 10.0.0.255, ports: [{port: 80}]}}, status: 422}
  - {send: POST $core/services, body: {metadata: {name: six}, spec: {ipFamilies: [IPv6], ports: [{port: 80}]}}, status: 422}
  - {send: POST $core/services, body: {metadata: {name: low}, spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}, status: 422}
  - {send: "POST $core/services?dryRun=All", body: {metadata: {name: dry}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}, status: 201}
  - {send: POST $core/services, body: {metadata: {name: headless}, spec: {clusterIP: None}}, status: 201}
  - {send: MERGE $core/services/pinned, body: {spec: {clusterIP: 10.0.0.7}}, status: 422}
  - {send: MERGE $core/services/pinned, body: {spec: {type: ExternalName, externalName: web.example}}, status: 200}
  - {send: POST $core/services, body: {metadata: {name: second}, spec: *pinned}, status: 201}
  - {send: MERGE $core/services/pinned, body: {spec: {type: LoadBalancer, externalName: null}}, status: 200}
  - {send: MERGE $core/services/pinned/status, body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}, status: 200}
  - {send: DELETE $core/services, status: 200}
  - {send: POST $core/services, body: {metadata: {name: third}, spec: *pinned}, status: 201}
  - {send: POST /apis/networking.k8s.io/v1/servicecidrs, body: {metadata: {name: more}, spec: {cidrs: [10.9.0.0/28]}}, status: 201}
  - {send: POST $core/services, body: *outside, status: 201, lags: true}
  - {send: DELETE $core/services/outside, status: 200}
  - {send: DELETE /apis/networking.k8s.io/v1/servicecidrs/more, status: 200}
