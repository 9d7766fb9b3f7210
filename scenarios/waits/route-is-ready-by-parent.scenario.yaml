version: 1
name: route-is-ready-by-parent
about: A route that keeps its conditions by parent, as an HTTPRoute does, is ready once each of its Gateways has accepted it.
level: optional
tags: [waits]
needs: [wait-any-kind]
strategies: [server-side]
steps:
  - edit:
      manager: admin
      create:
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: httproutes.gateway.example.com}
        spec:
          # In a k8s.io group, the real server gives the CRD's conditions in either order.
          group: gateway.example.com
          scope: Namespaced
          names: {kind: HTTPRoute, plural: httproutes}
          versions:
            - {name: v1, served: true, storage: true, subresources: {status: {}},
               schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - apply:
      objects:
        - {apiVersion: gateway.example.com/v1, kind: HTTPRoute, metadata: {name: front}, spec: {parentRefs: [{name: inner}, {name: outer}]}}
  - status:
      of: HTTPRoute/front
      script:
        - truth: progressing
          status:
            parents:
              - &inner {parentRef: {name: inner}, conditions: &accepted [{type: Accepted, status: "True", observedGeneration: 1}]}
        - after: 40s
          truth: ready
          status:
            parents: [*inner, {parentRef: {name: outer}, conditions: *accepted}]
  - wait: {objects: [HTTPRoute/front]}
    expect: {verdict: ready}
