version: 1
name: route-is-ready-by-parent
about: An HTTPRoute keeps its conditions by parent, and is ready once each of its Gateways has accepted it.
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
        metadata: {name: httproutes.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}}
        spec:
          group: gateway.networking.k8s.io
          scope: Namespaced
          names: {kind: HTTPRoute, plural: httproutes}
          versions:
            - {name: v1, served: true, storage: true, subresources: {status: {}},
               schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - apply:
      objects:
        - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: front}, spec: {parentRefs: [{name: inner}, {name: outer}]}}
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
