version: 1
name: node-port-out-of-range-deletes-nothing
about: A dry run accepts a node port that is out of range, so it proves nothing about recreating with one.
tags: [immutable]
strategies: [client-side, server-side]
steps:
  - apply:
      files: [../manifests/front.yaml]
      overlay: {Service/front: {spec: {type: NodePort, clusterIP: 10.0.0.41}}}
  - apply:
      files: [../manifests/front.yaml]
      onImmutable: recreate
      overlay:
        Service/front: {spec: {type: NodePort, clusterIP: 10.0.0.42, ports: [{name: web, port: 80, protocol: TCP, nodePort: 80}]}}
    expect:
      error: {}
      objects:
        Service/front: {match: {spec: {clusterIP: 10.0.0.41}}}
