version: 1
name: daemon-set-for-no-node-is-done
about: A DaemonSet that matches no node is done once its controller has seen it.
level: optional
tags: [waits]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/agent.yaml], overlay: {DaemonSet/agent: {spec: {template: {spec: {nodeSelector: {gpu: large}}}}}}}
  - wait: {objects: [DaemonSet/agent]}
    expect: {verdict: ready}
