version: 1
name: rolling-update-becomes-recreate
about: Switching to Recreate must clear the rollingUpdate block that the server filled in.
level: optional
tags: [unions]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/24198
  - https://github.com/pulumi/pulumi-kubernetes/issues/2843
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {strategy: {type: Recreate}}}}
    expect:
      outcomes: {Deployment/shop: configured}
      objects:
        Deployment/shop: {absent: [.spec.strategy.rollingUpdate]}
