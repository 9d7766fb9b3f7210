apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "web:1"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: first-password, pin: "1234"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}
---
{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: web}}
