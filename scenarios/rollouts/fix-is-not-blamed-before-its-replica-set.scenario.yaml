version: 1
name: fix-is-not-blamed-before-its-replica-set
about: Under Recreate a fix has no ReplicaSet until the old pods have gone, and the old deadline is not its own.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, stuck: CrashLoopBackOff, terminateAfter: 20s}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {strategy: {type: Recreate}}}}}
  - advance: 11m
  - pods: {of: ReplicaSet/shop-5bb855dbc7, controllerLag: 5s}
  - pods: {of: Deployment/shop, readyAfter: 20s}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {strategy: {type: Recreate}, template: {metadata: {labels: {release: "2"}}}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
