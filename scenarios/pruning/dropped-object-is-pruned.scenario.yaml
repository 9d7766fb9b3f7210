version: 1
name: dropped-object-is-pruned
about: An object that leaves the set leaves the cluster.
level: optional
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      outcomes: {ConfigMap/settings: unchanged, ConfigMap/flags: removed}
