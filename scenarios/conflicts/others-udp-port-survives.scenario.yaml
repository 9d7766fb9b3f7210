version: 1
name: others-udp-port-survives
about: A port that names no protocol is TCP, and leaves alone another manager's UDP port of the same number.
tags: [conflicts]
strategies: [server-side]
steps:
  - edit:
      manager: gateway
      create: {apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [{name: quic, port: 443, protocol: UDP}]}}
  - apply:
      objects: [{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [{name: web, port: 443}]}}]
    expect:
      objects:
        Service/front: {cel: ["object.spec.ports.size() == 2", "object.spec.ports.exists(p, p.name == 'quic' && p.protocol == 'UDP')"]}
