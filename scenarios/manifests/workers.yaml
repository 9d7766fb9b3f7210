apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: worker
          image: images.example/mailer:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: printer
spec:
  selector:
    matchLabels: {app: printer}
  template:
    metadata:
      labels: {app: printer}
    spec:
      containers:
        - name: worker
          image: images.example/printer:1
