# As "kubectl get all,pvc,crd -o yaml --show-managed-fields" prints it, shortened.
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: default
    uid: 5c1b7a52-0000-4000-8000-000000000001
    resourceVersion: "981"
    generation: 7
    creationTimestamp: "2025-03-01T10:00:00Z"
    labels: {owner: ops, tier: front}
    managedFields:
    - manager: kubectl
      operation: Apply
      apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata: {f:labels: {f:tier: {}}}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata: {f:labels: {f:app: {}}}
            f:spec: {f:containers: {'k:{"name":"app"}': {.: {}, f:name: {}, f:image: {}}}}
    - {manager: kube-controller-manager, operation: Update, subresource: scale, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {f:spec: {f:replicas: {}}}}
    - {manager: kubectl-edit, operation: Update, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {f:metadata: {f:labels: {f:owner: {}, f:tier: {}}}}}
  spec:
    replicas: 5
    revisionHistoryLimit: 10
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: app, image: web, imagePullPolicy: Always}], dnsPolicy: ClusterFirst}
  status: {replicas: 5, observedGeneration: 7}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6d4cf56db6-x7k2p
    namespace: default
    uid: 5c1b7a52-0000-4000-8000-000000000002
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4cf56db6, uid: 5c1b7a52-0000-4000-8000-000000000003, controller: true}]
  spec: {containers: [{name: app, image: web}]}
- apiVersion: v1
  kind: Service
  metadata:
    name: web
    namespace: default
    uid: 5c1b7a52-0000-4000-8000-000000000004
    managedFields:
    - {manager: kubectl, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:spec: {f:clusterIP: {}, f:ports: {'k:{"port":80,"protocol":"TCP"}': {.: {}, f:port: {}}}}}}
  spec: {clusterIP: 10.96.4.20, clusterIPs: [10.96.4.20], ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, ports: [{port: 80, protocol: TCP, targetPort: 80}]}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: migrate
    namespace: default
    uid: 5c1b7a52-0000-4000-8000-000000000005
    managedFields:
    - manager: kubectl
      operation: Apply
      apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1: {f:spec: {f:template: {f:spec: {f:restartPolicy: {}, f:containers: {'k:{"name":"app"}': {.: {}, f:name: {}, f:image: {}}}}}}}
  spec:
    manualSelector: false
    selector: {matchLabels: {batch.kubernetes.io/controller-uid: 5c1b7a52-0000-4000-8000-000000000005}}
    template:
      metadata:
        labels: {batch.kubernetes.io/controller-uid: 5c1b7a52-0000-4000-8000-000000000005, controller-uid: 5c1b7a52-0000-4000-8000-000000000005, job-name: migrate}
      spec: {restartPolicy: Never, containers: [{name: app, image: old, imagePullPolicy: Always}]}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: widgets.a.example
    uid: 5c1b7a52-0000-4000-8000-000000000006
    managedFields:
    - {manager: kubectl, operation: Apply, apiVersion: apiextensions.k8s.io/v1, fieldsType: FieldsV1, fieldsV1: {f:spec: {f:versions: {}}}}
  spec:
    group: a.example
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
    - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  status: {storedVersions: [v1, v2]}
