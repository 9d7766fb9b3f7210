version: 1
name: one-unavailable-of-one-is-not-ready
about: Allowing the only pod to be unavailable does not make a rollout done without it.
tags: [rollouts]
incidents:
  - https://github.com/helm/helm/issues/10845
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, readyAfter: 30s}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: 1, strategy: {rollingUpdate: {maxUnavailable: 1}}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
