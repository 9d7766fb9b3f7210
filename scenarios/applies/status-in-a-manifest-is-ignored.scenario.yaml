version: 1
name: status-in-a-manifest-is-ignored
about: A manifest exported with its status cannot make a workload look ready.
level: optional
tags: [applies]
steps:
  - pods: {of: Deployment/shop, stuck: ImagePullBackOff}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {status: {availableReplicas: 2, readyReplicas: 2}}}
    expect:
      objects:
        Deployment/shop: {absent: [.status.readyReplicas]}
