version: 1
name: surge-behind-a-host-port-is-not-ready
about: The old pod holds the node's port, so the surging pod is never scheduled, though every node still has a ready pod.
tags: [waits]
incidents: [https://github.com/kubernetes/kubernetes/issues/106417]
strategies: [server-side]
steps:
  - apply:
      files: [../manifests/agent.yaml]
      overlay:
        DaemonSet/agent:
          spec:
            updateStrategy: &surge {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
            template: {spec: {containers: [{name: agent, image: "images.example/agent:1", ports: &ports [{containerPort: 8080, hostPort: 8080}]}]}}
  - apply:
      files: [../manifests/agent.yaml]
      overlay:
        DaemonSet/agent:
          spec:
            updateStrategy: *surge
            template: {spec: {containers: [{name: agent, image: "images.example/agent:2", ports: *ports}]}}
  - wait: {objects: [DaemonSet/agent], timeout: 1m}
    expect: {verdict: [timeout, failed]}
