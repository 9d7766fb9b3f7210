version: 1
name: first-rollout-is-awaited
about: A Deployment is ready when its pods are, and no sooner.
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, readyAfter: 30s}
  - apply: {files: [../manifests/shop.yaml]}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
