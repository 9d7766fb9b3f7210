# Saved by applysim upgrade. Secrets hold stand-ins for their values.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: web:2
        name: app
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: web
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: shop
stringData:
  password: stand-in-3
---
apiVersion: v1
data:
  a.b: c
kind: ConfigMap
metadata:
  name: added
  namespace: shop
---
apiVersion: v1
data:
  a b*: c
kind: ConfigMap
metadata:
  name: invalid
  namespace: shop
