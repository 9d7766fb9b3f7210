apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            note: {type: string}
            status:
              type: object
              properties:
                phase: {type: string}
            spec:
              type: object
              properties:
                size: {type: integer}
                app.conf: {type: string}
                args: {type: array, items: {type: string}}
                zones: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                hosts:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      weight: {type: integer}
                      aliases: {type: array, items: {type: string}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [protocol, port]
                  items:
                    type: object
                    required: [port]
                    properties:
                      port: {type: integer}
                      protocol: {type: string, default: TCP}
                      name: {type: string}
    - {name: v2, served: true, storage: false, subresources: {status: {}}, schema: *schema}
    - {name: v3, served: true, storage: false, schema: *schema}
