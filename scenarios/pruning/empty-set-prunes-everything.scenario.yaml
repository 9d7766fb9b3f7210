version: 1
name: empty-set-prunes-everything
about: Pruning to nothing removes all that was applied.
level: optional
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/shop.yaml]}
  - apply: {objects: [], prune: true}
    expect:
      outcomes: {ConfigMap/settings: removed, Deployment/shop: removed}
