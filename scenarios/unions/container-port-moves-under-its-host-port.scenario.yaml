version: 1
name: container-port-moves-under-its-host-port
about: A port is keyed by containerPort, so changing that makes a new item, which cannot stand beside the old one on the same hostPort.
level: optional
tags: [unions]
incidents:
  - https://github.com/helm/helm/issues/11486
strategies: [client-side, server-side, replace]
steps:
  - apply:
      files: [../manifests/agent.yaml]
      overlay:
        DaemonSet/agent: {spec: {template: {spec: {containers: [{name: agent, image: images.example/agent:1,
          ports: [{containerPort: 4990, hostPort: 10044, protocol: TCP}, {containerPort: 4990, hostPort: 10044, protocol: UDP}]}]}}}}
  - apply:
      files: [../manifests/agent.yaml]
      overlay:
        DaemonSet/agent: {spec: {template: {spec: {containers: [{name: agent, image: images.example/agent:1,
          ports: [{containerPort: 8000, hostPort: 10044, protocol: TCP}, {containerPort: 4990, hostPort: 10044, protocol: UDP}]}]}}}}
    expect:
      objects:
        DaemonSet/agent: {cel: ["object.spec.template.spec.containers[0].ports.map(p, p.protocol + string(p.containerPort)) == ['TCP8000', 'UDP4990']"]}
