version: 1
name: udp-port-joins-tcp-port
about: A UDP port with the number of a TCP one is a second port, and must be stored.
tags: [unions]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/59482
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - apply:
      files: [../manifests/front.yaml]
      overlay:
        Service/front: {spec: {ports: [{name: web, port: 80, protocol: TCP}, {name: quic, port: 80, protocol: UDP}]}}
    expect:
      objects:
        Service/front:
          match: {spec: {ports: [{port: 80, protocol: TCP}, {port: 80, protocol: UDP}]}}
