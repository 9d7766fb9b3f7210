apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.web.example
spec:
  group: web.example
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string}
                track: {type: string, default: stable}
                replicas: {type: integer}
                exposed: {type: boolean, default: true}
            status:
              type: object
              properties:
                phase: {type: string}
                observedGeneration: {type: integer}
---
apiVersion: web.example/v1
kind: Site
metadata:
  name: blog
spec:
  image: images.example/blog:1
