version: 1
name: old-deadline-is-not-this-rollouts
about: The deadline that a bad release missed says nothing of the release that fixes it.
level: optional
tags: [rollouts]
incidents:
  - https://github.com/jordigilh/kubernaut/issues/199
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, stuck: CrashLoopBackOff}
  - apply: {files: [../manifests/shop.yaml]}
  - advance: 11m
  - pods: {of: Deployment/shop, readyAfter: 20s, controllerLag: 10s}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
