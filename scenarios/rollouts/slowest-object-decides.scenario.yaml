version: 1
name: slowest-object-decides
about: A wait for several objects ends with the last of them.
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, readyAfter: 10s}
  - pods: {of: DaemonSet/agent, readyAfter: 50s}
  - apply: {files: [../manifests/shop.yaml, ../manifests/agent.yaml]}
  - wait: {objects: [Deployment/shop, DaemonSet/agent]}
    expect: {verdict: ready}
