version: 1
name: surge-replaces-one-by-one
about: With a surge of one and none unavailable, four pods take four times as long as one.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: 4}}}
  - pods: {of: Deployment/shop, readyAfter: 30s}
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec:
            replicas: 4
            strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
            template: {metadata: {labels: {release: "2"}}}
  - advance: 45s
    expect:
      objects:
        Deployment/shop: {match: {status: {replicas: 5, updatedReplicas: 2, availableReplicas: 4}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready, elapsed: {min: 75s, max: 80s}}
