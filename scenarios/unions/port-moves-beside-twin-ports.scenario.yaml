version: 1
name: port-moves-beside-twin-ports
about: Changing one port of a Service leaves alone the TCP and UDP ports that share another number.
level: optional
tags: [unions]
incidents:
  - https://github.com/helm/charts/issues/4746
steps:
  - apply:
      files: [../manifests/front.yaml]
      overlay:
        Service/front:
          spec:
            ports:
              - &tcp {name: gossip-tcp, port: 8301, protocol: TCP}
              - &udp {name: gossip-udp, port: 8301, protocol: UDP}
              - {name: dns, port: 8600, protocol: TCP}
  - apply:
      files: [../manifests/front.yaml]
      overlay: {Service/front: {spec: {ports: [*tcp, *udp, {name: dns, port: 53, protocol: TCP}]}}}
    expect:
      objects:
        Service/front: {cel: ["object.spec.ports.map(p, p.name + string(p.port)) == ['gossip-tcp8301', 'gossip-udp8301', 'dns53']"]}
