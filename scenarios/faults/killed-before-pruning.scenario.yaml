version: 1
name: killed-before-pruning
about: A subject that dies before its delete still knows what to prune when it runs again.
level: optional
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - fault: {verb: delete, object: ConfigMap/flags, kill: true}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      outcomes: {ConfigMap/flags: removed}
