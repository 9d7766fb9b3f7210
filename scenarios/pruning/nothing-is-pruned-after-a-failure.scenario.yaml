version: 1
name: nothing-is-pruned-after-a-failure
about: The old object stays while the one that was to take its place cannot be stored.
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - apply:
      files: [../manifests/settings.yaml, ../manifests/flags.yaml]
      prune: true
      overlay: {ConfigMap/flags: {metadata: {name: flags-2}, data: {not a key: x}}}
    expect:
      error: {class: invalid}
      objects:
        ConfigMap/flags: {exists: true}
