# A CRD that uses every feature of a structural schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.shop.example
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties:
                replicas: {type: integer}
            spec:
              type: object
              required: [model]
              x-kubernetes-validations:
                - {rule: "!has(self.text) || self.text != 'forbidden'"}
              properties:
                model: {type: string, minLength: 1, maxLength: 63, pattern: "^[a-z0-9]+$"}
                text: {type: string, maxLength: 100000}
                colour: {type: string, enum: [red, green, blue], default: red}
                replicas: {type: integer, format: int32, minimum: 0, maximum: 9}
                serial: {type: integer, format: int64}
                ratio: {type: number, multipleOf: 0.5, minimum: -1, exclusiveMinimum: true}
                enabled: {type: boolean, default: true}
                optional: {type: string, nullable: true}
                since: {type: string, format: date-time}
                firmware: {type: string, format: byte}
                port:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                steps: {type: array, maxItems: 2000, x-kubernetes-list-type: atomic, items: {type: string}}
                zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                grid: {type: array, items: {type: array, items: {type: integer}}}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, slot]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      slot: {type: integer, default: 1}
                      spare: {type: boolean}
                      weight: {type: number}
                settings: {type: object, maxProperties: 100, x-kubernetes-map-type: granular, additionalProperties: {type: string}}
                selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
                limits:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      low: {type: integer}
                      high: {type: integer}
                source:
                  type: object
                  oneOf: [{required: [path]}, {required: [url]}]
                  allOf: [{not: {required: [path, url]}}]
                  properties:
                    path: {type: string}
                    url: {type: string}
                values: {type: object, x-kubernetes-preserve-unknown-fields: true}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
