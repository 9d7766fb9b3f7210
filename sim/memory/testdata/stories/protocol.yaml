- name: paths that lead nowhere
  steps:
  - {send: GET /nowhere, status: 404}
  - {send: GET /api/v2, status: 404}
  - {send: GET /api/v1/nothings, status: 404}
  - {send: GET /apis/apps/v9, status: 404}
  - {send: GET /apis/apps/v9/deployments, status: 404}
  - {send: GET /apis/apps/v1/nothings, status: 404}
  - {send: GET /apis/extensions/v1beta1/ingresses, status: 404}
  - {send: GET /apis/none.example, status: 404}
  - {send: GET /apis/none.example/v1, status: 404}
  - {send: GET /apis/none.example/v1/things, status: 404}
  - {send: GET $core/pods/web/nothing, status: 404}
  - {send: GET $core/nodes, status: 404}
  - {send: GET /api/v1/configmaps/one, status: 404}
  - {send: GET /openapi/v3/apis/none.example/v1, status: 404}
  - {send: POST /api/v1/configmaps, body: {metadata: {name: one}}, status: 405}
  - {send: POST /apis/apps/v1, body: {}, status: 405}
  - {send: DELETE /api/v1/namespaces, status: 405}
  - {send: GET /healthz, status: 200}
  - {send: GET /livez, status: 200}
  - {send: GET /readyz, status: 200}
  - {send: GET /readyz/ping, status: 200}

- name: bad requests
  steps:
  - {send: POST $core/configmaps, raw: "{", status: 400}
  - {send: POST $core/configmaps, raw: "a", headers: {Content-Type: text/plain}, status: 415}
  - {send: POST $core/configmaps, body: {apiVersion: v1, kind: Secret, metadata: {name: one}}, status: 400}
  - {send: POST $core/configmaps, body: {metadata: {name: one, namespace: default}}, status: 400}
  - {send: POST $core/configmaps, body: {metadata: {name: one, resourceVersion: "5"}}, status: 500}
  - {send: "POST $core/configmaps?dryRun=Some", body: {metadata: {name: one}}, status: 422}
  - {send: POST $core/configmaps, raw: '{"metadata":{"name":"twice"},"data":{"a":"1","a":"2"}}', status: 201, has: duplicate field}
  - {send: POST $core/configmaps, raw: "metadata: {name: yaml}", headers: {Content-Type: application/yaml, Accept: application/yaml}, status: 201}
  - {send: GET $core/configmaps, headers: {Accept: text/html}, status: 406}
  - {send: "GET $core/configmaps?timeout=soon", status: 400}
  - {send: "GET $core/configmaps?labelSelector=a%3D%3D%3D", status: 400}
  - {send: "GET $core/configmaps?fieldSelector=data.a%3D1", status: 400}
  - {send: "GET $core/configmaps?limit=1&continue=nonsense", status: 400}
  - {send: "GET $core/configmaps?resourceVersion=nonsense", status: 400}
  - {send: "GET $core/configmaps/twice?resourceVersion=nonsense", status: 500}
  - {send: "GET $core/configmaps?resourceVersionMatch=Exact", status: 422}
  - {send: "GET $core/configmaps?watch=1&sendInitialEvents=true", status: 422}
  - {send: "GET $core/configmaps?watch=1&resourceVersion=nonsense", status: 500}
  - {send: JSONPATCH $core/configmaps/twice, body: [{op: test, path: /data/a, value: other}], status: 422}
  - {send: APPLY $core/configmaps/twice, body: {apiVersion: v1, kind: ConfigMap}, status: 422}
  - {send: "APPLY $core/configmaps/twice?fieldManager=m", body: {apiVersion: v1, kind: ConfigMap, dta: {}}, status: 500, has: field not declared}
  - {send: PUT $core/configmaps/twice, body: {metadata: {name: twice, uid: other}}, status: 409, has: /registry/configmaps/}
  - {send: PUT $core/configmaps/absent, body: {metadata: {name: absent}}, status: 404}

- name: limits on size
  steps:
  - {send: POST $core/configmaps, body: {metadata: {name: big}, data: {a: $kilobytes1100}}, status: 422}
  - {send: POST $core/configmaps, body: {metadata: {name: big}, data: {a: $kilobytes3200}}, status: 413}
  - {send: POST $apps/controllerrevisions, body: {metadata: {name: big}, revision: 1, data: {a: $kilobytes1600}}, status: 500, has: request is too large}
  - {send: POST $apps/controllerrevisions, body: {metadata: {name: big}, revision: 1, data: {a: $kilobytes2200}}, status: 500, has: larger than max}

- name: lists, pages and watches
  steps:
  - {send: POST $core/configmaps, body: {metadata: {name: b, labels: {odd: "no"}}}, status: 201}
  - {send: POST $core/configmaps, body: {metadata: {name: a, labels: {odd: "yes"}}}, status: 201}
  - {send: POST $core/configmaps, body: {metadata: {name: c, labels: {odd: "yes"}}}, status: 201}
  - {send: "GET $core/configmaps?limit=2", status: 200, has: '"remainingItemCount":1', keep: true}
  - {send: POST $core/configmaps, body: {metadata: {name: d}}, status: 201}
  - {send: MERGE $core/configmaps/c, body: {metadata: {labels: {odd: "no"}}}, status: 200}
  - {send: MERGE $core/configmaps/b, body: {metadata: {labels: {odd: "yes"}}}, status: 200}
  - {send: DELETE $core/configmaps/a, status: 200}
  - {send: "GET $core/configmaps?limit=2&continue=$continue", status: 200, has: '"odd":"yes"', lacks: '"name":"d"'}
  - {send: "GET $core/configmaps?resourceVersion=$version&resourceVersionMatch=Exact", status: 200, has: '"name":"a"', lacks: '"name":"d"'}
  - {send: "GET $core/configmaps?resourceVersion=$version&resourceVersionMatch=NotOlderThan", status: 200, has: '"name":"d"', lags: true}
  - {send: "GET $core/configmaps?resourceVersion=0&limit=1", status: 200, has: '"name":"d"', lags: true}
  - {send: "GET $core/configmaps?limit=1&labelSelector=odd", status: 200, lacks: remainingItemCount}
  - {send: "GET $core/configmaps?fieldSelector=metadata.name%3Dc", status: 200, lacks: '"name":"b"'}
  - {send: "GET /api/v1/configmaps?labelSelector=odd", status: 200, has: '"name":"b"'}
  - {send: "GET $core/configmaps?watch=1&resourceVersion=$version", events: 4, status: 200}
  - {send: "GET $core/configmaps?watch=1&resourceVersion=$version&labelSelector=odd%3Dyes", events: 3, status: 200}
  - {send: "GET $core/configmaps?watch=1&fieldSelector=metadata.name%3Dd", events: 1, status: 200}
  - {send: GET /api/v1/watch/namespaces/$ns/configmaps/d, events: 1, status: 200}
  - send: GET $core/configmaps?watch=1&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan
    events: 4
    status: 200
    has: k8s.io/initial-events-end
  - {send: "DELETE $core/configmaps?labelSelector=odd", status: 200}
  - {send: GET $core/configmaps, status: 200, lacks: odd}

- name: finalizers and deletion
  steps:
  - {send: POST $core/configmaps, body: {metadata: {generateName: generated-}}, status: 201}
  - {send: POST $core/configmaps, body: {metadata: {name: held, finalizers: [sample.example/hold]}}, status: 201}
  - {send: "DELETE $core/configmaps/held?dryRun=All", status: 200}
  - {send: DELETE $core/configmaps/held, status: 200, has: deletionTimestamp}
  - {send: POST $core/configmaps, body: {metadata: {name: held}}, status: 409, has: object is being deleted}
  - {send: MERGE $core/configmaps/held, body: {metadata: {finalizers: [sample.example/more]}}, status: 422}
  - {send: MERGE $core/configmaps/held, body: {metadata: {finalizers: null}}, status: 200}
  - {send: GET $core/configmaps/held, status: 404}
  - {send: POST $core/configmaps, body: {metadata: {name: owner}}, status: 201}
  - {send: "DELETE $core/configmaps/owner?propagationPolicy=Foreground", status: 200, has: foregroundDeletion}
  - {send: "DELETE $core/configmaps/owner?propagationPolicy=Orphan", status: 200, has: orphan}
  - {send: DELETE /api/v1/namespaces/default, status: 403}
  - {send: POST /api/v1/namespaces/absent/configmaps, body: {metadata: {name: one}}, status: 404}
  - {send: DELETE $core, status: 200, has: Terminating}
  - {send: POST $core/configmaps, body: {metadata: {name: late}}, status: 403, has: being terminated}
  - {send: PUT $core/finalize, body: {metadata: {name: $ns}, spec: {finalizers: []}}, status: 200}
  - {send: GET $core, status: 404}

- name: two views of one resource
  steps:
  - {send: POST $core/events, body: {metadata: {name: one}, involvedObject: {kind: Pod, name: web, namespace: $ns}, message: hello}, status: 201}
  - {send: GET /apis/events.k8s.io/v1/namespaces/$ns/events/one, status: 200, has: '"note":"hello"'}
  - {send: "MERGE /apis/events.k8s.io/v1/namespaces/$ns/events/one?fieldManager=other", body: {metadata: {labels: {a: b}}}, status: 200}
  - {send: "GET $core/events?fieldSelector=involvedObject.name%3Dweb", status: 200, has: hello}
  - send: APPLY /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/web?fieldManager=old
    body: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
    status: 201
  - send: APPLY /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/web?fieldManager=new
    body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 4}}
    status: 409
