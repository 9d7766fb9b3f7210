version: 1
name: udp-port-leaves-tcp-port
about: Removing one of two ports with the same number leaves the other.
tags: [unions]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/59482
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/front.yaml]
      overlay:
        Service/front:
          spec:
            ports:
              - {name: web, port: 80, protocol: TCP}
              - {name: quic, port: 80, protocol: UDP}
              - {name: admin, port: 81, protocol: TCP}
  - apply:
      files: [../manifests/front.yaml]
      overlay:
        Service/front: {spec: {ports: [{name: web, port: 80, protocol: TCP}, {name: admin, port: 81, protocol: TCP}]}}
    expect:
      objects:
        Service/front: {cel: ["object.spec.ports.map(p, p.name) == ['web', 'admin']"]}
