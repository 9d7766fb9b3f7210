apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "web:2"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: second-password}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: added}, data: {a.b: c}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: invalid}, data: {"a b*": c}}
