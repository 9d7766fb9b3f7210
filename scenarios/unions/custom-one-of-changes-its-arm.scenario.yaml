version: 1
name: custom-one-of-changes-its-arm
about: A custom resource's oneOf takes the manifest's alternative in place of the one that its creator chose.
level: optional
tags: [unions]
needs: [adopt]
strategies: [client-side, server-side]
steps:
  - edit:
      manager: admin
      create:
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: archives.shop.example}
        spec:
          group: shop.example
          names: {kind: Archive, plural: archives}
          scope: Namespaced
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
                      oneOf: [{required: [disk]}, {required: [bucket]}]
                      properties: {disk: {type: integer}, bucket: {type: string}}
  - edit: {manager: founder, create: {apiVersion: shop.example/v1, kind: Archive, metadata: {name: orders}, spec: {disk: 1}}}
  - apply: {force: true, objects: [{apiVersion: shop.example/v1, kind: Archive, metadata: {name: orders}, spec: {bucket: orders}}]}
    expect:
      objects:
        Archive/orders: {match: {spec: {bucket: orders}}, absent: [.spec.disk]}
