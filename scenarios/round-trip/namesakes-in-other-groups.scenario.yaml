version: 1
name: namesakes-in-other-groups
about: Kinds of one name in different API groups are different kinds, with their own scope and fields.
tags: [round-trip]
needs: [custom-resources]
steps:
  - apply:
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: services.shop.example}
          spec:
            group: shop.example
            scope: Namespaced
            names: &names {kind: Service, plural: services}
            versions:
              - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: services.mesh.shop.example}
          spec: {group: mesh.shop.example, scope: Cluster, names: *names, versions: [{name: v1alpha1, served: true, storage: true, schema: *any}]}
  - apply: &all
      objects:
        - {apiVersion: shop.example/v1, kind: Service, metadata: {name: web}, spec: {clusterIP: kept, of: shop}, outsideSpec: kept}
        - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None}}
        - {apiVersion: mesh.shop.example/v1alpha1, kind: Service, metadata: {name: web}, spec: {of: mesh}}
    expect:
      outcomes: {Service.core/web: created, Service.shop.example/web: created, Service.mesh.shop.example/web: created}
  - apply: {<<: *all, overlay: {Service.shop.example/web: {spec: {of: changed}}}}
    expect:
      outcomes: {Service.core/web: unchanged, Service.shop.example/web: configured, Service.mesh.shop.example/web: unchanged}
