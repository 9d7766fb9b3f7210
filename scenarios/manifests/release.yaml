apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  colour: blue
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: server
          image: images.example/shop:1
---
apiVersion: v1
kind: Service
metadata:
  name: front
spec:
  selector: {app: shop}
  ports:
    - {name: web, port: 80, protocol: TCP}
