# A definition's objects are listed before it is deleted, which waits for the real server's
# watch cache. A finalizer that finds the cache cold can stall for five minutes.
- name: schemas, subresources and versions
  steps:
  - send: POST $crds
    body:
      metadata: {name: widgets.shop.example}
      spec:
        group: shop.example
        scope: Namespaced
        names: {plural: widgets, kind: Widget, shortNames: [wg], categories: [all]}
        versions:
        - {name: v1beta1, served: true, storage: false, deprecated: true, schema: &schema {openAPIV3Schema: {type: object, properties: {
            status: {type: object, properties: {replicas: {type: integer}}},
            spec: {type: object, properties: {
              replicas: {type: integer, default: 1, maximum: 9},
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: zone is immutable}]},
              parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
                items: {type: object, required: [name], properties: {name: {type: string}}}}}}}}}}
        - name: v1
          served: true
          storage: true
          schema: *schema
          subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
          additionalPrinterColumns: [{name: Zone, type: string, jsonPath: .spec.zone}]
          selectableFields: [{jsonPath: .spec.zone}]
        - {name: v2alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    status: 201
    lacks: Established
  - {send: GET $crds/widgets.shop.example, status: 200, has: InitialNamesAccepted, lags: true}
  - {send: GET /apis/shop.example, status: 200, has: v1beta1, lags: true}
  - {send: GET /apis/shop.example/v1, status: 200, has: widgets/scale, lags: true}
  - {send: GET /apis, status: 200, has: shop.example/v1beta1, lags: true}
  - {send: GET /apis, headers: {Accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}, status: 200, has: widgets, lags: true}
  - {send: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.shop.example, status: 200, lags: true}
  - {send: GET /openapi/v3/apis/shop.example/v1, status: 200, has: example.shop.v1.Widget, lags: true}
  - send: APPLY /apis/shop.example/v1/namespaces/$ns/widgets/a?fieldManager=one
    body: {apiVersion: shop.example/v1, kind: Widget, spec: {zone: west, parts: [{name: x}]}, status: {replicas: 3}}
    status: 201
    has: '"replicas":1'
  - send: APPLY /apis/shop.example/v1beta1/namespaces/$ns/widgets/a?fieldManager=two
    body: {apiVersion: shop.example/v1beta1, kind: Widget, spec: {parts: [{name: z}]}}
    status: 200
    has: is deprecated
  - {send: "APPLY /apis/shop.example/v1/namespaces/$ns/widgets/a?fieldManager=two", body: {apiVersion: shop.example/v1, kind: Widget, spec: {zone: east}}, status: 409}
  - {send: MERGE /apis/shop.example/v1/namespaces/$ns/widgets/a, body: {spec: {zone: east}}, status: 422, has: zone is immutable}
  - {send: MERGE /apis/shop.example/v1/namespaces/$ns/widgets/a, body: {spec: {replicas: 10}}, status: 422}
  - {send: MERGE /apis/shop.example/v1/namespaces/$ns/widgets/a, body: {spec: {colour: red}}, status: 200, has: unknown field, lacks: '"red"'}
  - {send: STRATEGIC /apis/shop.example/v1/namespaces/$ns/widgets/a, body: {spec: {replicas: 2}}, status: 415}
  - {send: MERGE /apis/shop.example/v1/namespaces/$ns/widgets/a/status, body: {status: {replicas: 2}}, status: 200}
  - {send: MERGE /apis/shop.example/v1/namespaces/$ns/widgets/a/scale, body: {spec: {replicas: 4}}, status: 200}
  - {send: "APPLY /apis/shop.example/v1/namespaces/$ns/widgets/a/scale?fieldManager=three&force=true", body: {apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 5}}, status: 500}
  - {send: PUT /apis/shop.example/v1/namespaces/$ns/widgets/a, body: {apiVersion: shop.example/v1, kind: Widget, metadata: {name: a}}, status: 422}
  - {send: PUT /apis/shop.example/v1/namespaces/$ns/widgets/a, body: {apiVersion: shop.example/v1, kind: Widget, metadata: {name: a, uid: other}}, status: 409}
  - {send: "GET /apis/shop.example/v1/widgets?fieldSelector=spec.zone%3Dwest", status: 200, has: '"replicas":4', lags: true}
  - {send: "GET /apis/shop.example/v1beta1/widgets?limit=1", status: 200}
  - {send: GET /apis/shop.example/v1/widgets, headers: {Accept: "application/json;as=Table;g=meta.k8s.io;v=v1"}, status: 200, has: Zone}
  - {send: "GET /apis/shop.example/v1/widgets?watch=1&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan", events: 2, status: 200}
  - {send: GET /apis/shop.example/v2alpha1/widgets, status: 404}
  - {send: GET /apis/shop.example/v1/widgets/a, status: 404}
  - {send: GET /apis/shop.example/v1/nothings, status: 404}
  - send: JSONPATCH $crds/widgets.shop.example
    body: [{op: add, path: /spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/colour, value: {type: string, default: blue}}]
    status: 200
  - {send: GET /apis/shop.example/v1/namespaces/$ns/widgets/a, status: 200, has: blue, lags: true}
  - {send: GET /apis/shop.example/v1/widgets, status: 200, lags: true}
  # A delete replies with the status, which the real server's controllers must have finished writing.
  - {send: GET $crds/widgets.shop.example, status: 200, lags: true}
  - {send: DELETE $crds/widgets.shop.example, status: 200, has: InstanceDeletionPending}
  - {send: GET $crds/widgets.shop.example, status: 404, lags: true}
  - {send: GET /apis/shop.example/v1/widgets, status: 404, lags: true}
  - {send: GET /apis/shop.example, status: 404, lags: true}
  - {send: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.shop.example, status: 404, lags: true}

- name: names in conflict
  steps:
  - send: POST $crds
    body: {metadata: {name: firsts.clash.example}, spec: {group: clash.example, scope: Cluster, names: {plural: firsts, kind: Same, shortNames: [x, z]},
      versions: &open [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
    status: 201
  - {send: GET $crds/firsts.clash.example, status: 200, has: InitialNamesAccepted, lags: true}
  - send: POST $crds
    body: {metadata: {name: seconds.clash.example}, spec: {group: clash.example, scope: Cluster, names: {plural: seconds, kind: Same}, versions: *open}}
    status: 201
  - {send: GET $crds/seconds.clash.example, status: 200, has: ListKindConflict, lags: true}
  - {send: GET /apis/clash.example/v1/seconds, status: 404}
  - send: POST $crds
    body: {metadata: {name: thirds.clash.example}, spec: {group: clash.example, scope: Cluster, names: {plural: thirds, kind: Third, shortNames: [x, z]}, versions: *open}}
    status: 201
  - {send: GET $crds/thirds.clash.example, status: 200, has: ShortNamesConflict, lags: true}
  - {send: DELETE $crds/thirds.clash.example, status: 200}
  - {send: GET /apis/clash.example/v1/firsts, status: 200, lags: true}
  - {send: DELETE $crds/firsts.clash.example, status: 200}
  - {send: GET $crds/seconds.clash.example, status: 200, has: InitialNamesAccepted, lags: true}
  - {send: GET /apis/clash.example/v1/seconds, status: 200, lags: true}
  - {send: DELETE $crds/seconds.clash.example, status: 200}

- name: deleting a definition waits for its objects
  steps:
  - send: POST $crds
    body: &definition
      metadata: {name: holds.sample.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
      spec: {group: sample.k8s.io, scope: Cluster, names: {plural: holds, kind: Hold}, versions: *open}
    status: 201
  - {send: GET $crds/holds.sample.k8s.io, status: 200, has: UnapprovedAnnotation, lags: true}
  - {send: "APPLY /apis/sample.k8s.io/v1/holds/free?fieldManager=m", body: &hold {apiVersion: sample.k8s.io/v1, kind: Hold}, status: 201, lags: true}
  - {send: "APPLY /apis/sample.k8s.io/v1/holds/held?fieldManager=m", body: {apiVersion: sample.k8s.io/v1, kind: Hold, metadata: {finalizers: [sample.example/hold]}}, status: 201}
  - {send: GET /apis/sample.k8s.io/v1/holds, status: 200, has: held, lags: true}
  - {send: DELETE $crds/holds.sample.k8s.io, status: 200}
  - {send: GET $crds/holds.sample.k8s.io, status: 200, has: InstanceDeletionInProgress, lags: true}
  - {send: GET /apis/sample.k8s.io/v1/holds, status: 200, has: deletionTimestamp, lacks: free, lags: true}
  - {send: GET /apis/sample.k8s.io/v1, status: 200, lacks: create, lags: true}
  - {send: "APPLY /apis/sample.k8s.io/v1/holds/late?fieldManager=m", body: *hold, status: 403}
  - {send: MERGE /apis/sample.k8s.io/v1/holds/held, body: {metadata: {finalizers: null}}, status: 200}
  - {send: GET $crds/holds.sample.k8s.io, status: 404, lags: true}
  - {send: POST $crds, body: *definition, status: 201}
  - {send: GET $crds/holds.sample.k8s.io, status: 200, has: UnapprovedAnnotation, lags: true}
  - {send: GET /apis/sample.k8s.io/v1/holds, status: 200, lacks: held, lags: true}
  - {send: DELETE $crds/holds.sample.k8s.io, status: 200}
