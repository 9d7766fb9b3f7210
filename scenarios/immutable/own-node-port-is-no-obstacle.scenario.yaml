version: 1
name: own-node-port-is-no-obstacle
about: A Service that pins its node port can be recreated, though a dry run finds that port taken.
level: optional
tags: [immutable]
strategies: [client-side, server-side]
steps:
  - apply:
      files: [../manifests/front.yaml]
      overlay:
        Service/front: {spec: {type: NodePort, clusterIP: 10.0.0.41, ports: &pinned [{name: web, port: 80, protocol: TCP, nodePort: 30080}]}}
  - apply:
      files: [../manifests/front.yaml]
      onImmutable: recreate
      overlay:
        Service/front: {spec: {type: NodePort, clusterIP: 10.0.0.42, ports: *pinned}}
    expect:
      outcomes: {Service/front: recreated}
