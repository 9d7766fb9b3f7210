version: 1
name: service-type-changes-in-place
about: A Service's type can change, and it keeps its address when it does.
tags: [applies]
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - apply:
      files: [../manifests/front.yaml]
      overlay: {Service/front: {spec: {type: NodePort}}}
    expect:
      outcomes: {Service/front: configured}
      objects:
        Service/front:
          match: {spec: {type: NodePort}}
          cel: [object.spec.clusterIP == before.spec.clusterIP]
