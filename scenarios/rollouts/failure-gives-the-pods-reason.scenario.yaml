version: 1
name: failure-gives-the-pods-reason
about: A failed wait says why the pods are not ready, and comes promptly.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, stuck: ImagePullBackOff}
  - apply: {files: [../manifests/shop.yaml]}
  - wait: {objects: [Deployment/shop], timeout: 30m}
    expect: {verdict: failed, reason: ImagePullBackOff, elapsed: {min: 10m, max: 10m10s}}
