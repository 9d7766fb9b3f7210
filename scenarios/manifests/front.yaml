apiVersion: v1
kind: Service
metadata:
  name: front
spec:
  selector: {app: shop}
  ports:
    - {name: web, port: 80, protocol: TCP}
