version: 1
name: unnamed-port-spares-others-ports
about: A port needs a name only beside another, and dropping its name must not cost someone else their port.
tags: [unions]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - edit: {manager: injector, object: Service/front, patch: {spec: {ports: [{name: admin, port: 81}]}}}
  - apply:
      objects: [{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {selector: {app: shop}, ports: [{port: 80, protocol: TCP}]}}]
    expect:
      mayFail: true
      objects:
        Service/front: {cel: ["object.spec.ports.exists(p, p.port == 81)"]}
