apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels: {app.kubernetes.io/name: shop}
  annotations: {example.com/change-cause: first}
  finalizers: [example.com/hold]
spec:
  replicas: 1
  selector: {matchLabels: {component: front}}
  template:
    metadata: {labels: {component: front}}
    spec:
      containers:
        - name: server
          image: shop:1
          env: [{name: CACHE_LEVEL, value: high}]
          resources: {limits: {memory: 1Gi}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: blue, server.properties: a=b}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                hosts:
                  type: object
                  additionalProperties: {type: object, properties: {weight: {type: integer}}}
                backends:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, timeout: {type: string}}}
                extras: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: example.com/v1
kind: Route
metadata: {name: front}
spec:
  hosts: {store.example.internal: {weight: 3}}
  backends: [{name: primary, timeout: 5s}]
  extras: {retries: {attempts: 2}, headers: [{field: trace}]}
