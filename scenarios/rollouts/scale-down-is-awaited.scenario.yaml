version: 1
name: scale-down-is-awaited
about: A scale-down is not done while the controller has yet to see it.
tags: [rollouts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - pods: {of: Deployment/shop, controllerLag: 20s}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {replicas: 1}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
