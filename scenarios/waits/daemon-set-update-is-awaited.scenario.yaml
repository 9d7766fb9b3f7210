version: 1
name: daemon-set-update-is-awaited
about: A DaemonSet is ready once every node runs the new pod.
tags: [waits]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/agent.yaml]}
  - pods: {of: DaemonSet/agent, readyAfter: 20s, controllerLag: 10s}
  - apply: {files: [../manifests/agent.yaml], overlay: {DaemonSet/agent: {spec: {template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [DaemonSet/agent]}
    expect: {verdict: ready}
