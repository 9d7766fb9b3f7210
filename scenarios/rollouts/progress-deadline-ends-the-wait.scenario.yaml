version: 1
name: progress-deadline-ends-the-wait
about: A rollout that has missed its deadline fails the wait without using up the timeout.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, stuck: ImagePullBackOff}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {progressDeadlineSeconds: 60}}}}
  - wait: {objects: [Deployment/shop], timeout: 30m}
    expect: {verdict: failed}
