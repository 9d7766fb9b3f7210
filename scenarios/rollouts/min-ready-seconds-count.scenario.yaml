version: 1
name: min-ready-seconds-count
about: Pods are available only after they have been ready for minReadySeconds.
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, readyAfter: 10s}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {minReadySeconds: 45}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
