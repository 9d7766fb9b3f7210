apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.data.example}
spec:
  group: data.example
  scope: Namespaced
  names: {kind: Store, plural: stores}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, required: [size], properties: {size: {type: integer, minimum: 1, maximum: 9}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: data.example/v1
kind: Store
metadata: {name: orders}
spec: {size: 1}
