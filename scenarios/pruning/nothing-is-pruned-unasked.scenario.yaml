version: 1
name: nothing-is-pruned-unasked
about: An apply that does not prune leaves what it no longer names, and a later one that does still knows of it.
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      objects:
        ConfigMap/flags: {exists: true}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      objects:
        ConfigMap/flags: {exists: false}
