version: 1
name: timeout-names-the-blocker
about: A timeout names what it was waiting for, even before that has a ReplicaSet.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, controllerLag: 1h}
  - apply: {files: [../manifests/shop.yaml]}
  - wait: {objects: [Deployment/shop], timeout: 1m}
    expect: {verdict: timeout, reason: shop, elapsed: {min: 1m, max: 1m5s}}
