---
apiVersion: v1
kind: ConfigMap
metadata: {name: not-a-crd}
---
# An empty document.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            color: {type: string, default: blue}
            status: {type: object, properties: {phase: {type: string}}}
