version: 1
name: small-changes-are-applied
about: A change is applied even if it is only one of case, white space, order or metadata, or goes back to an earlier value.
tags: [round-trip]
steps:
  - apply: &first
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {paused: true, template: {spec: {containers: [{name: server, image: shop, args: [a, b]}]}}}}}
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: case}, data: {a: text}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: space}, data: {a: text}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: number}, data: {a: "1.0"}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: swap}, data: {a: left, b: right}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: label, labels: {a: one}}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: annotation, annotations: {a: one}}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: grown}, data: {a: text}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: shrunk}, data: {a: text, b: text}}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {paused: true, template: {spec: {containers: [{name: server, image: shop, args: [b, a]}]}}}}}
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: case}, data: {a: Text}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: space}, data: {a: "text\n"}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: number}, data: {a: "1.00"}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: swap}, data: {a: right, b: left}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: label, labels: {a: two}}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: annotation, annotations: {a: two}}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: grown}, data: {a: text, b: ""}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: shrunk}, data: {a: text}}
    expect:
      objects: {ConfigMap/shrunk: {absent: [.data.b]}}
  - apply: *first
    expect:
      objects: {ConfigMap/grown: {absent: [.data.b]}}
