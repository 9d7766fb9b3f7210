version: 1
name: killed-between-two-objects
about: A subject that dies half-way stores the rest when it runs again, and can prune both later.
level: optional
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - fault: {verb: write, object: ConfigMap/flags, kill: true}
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created, ConfigMap/flags: created}
  - apply: {files: [../manifests/front.yaml], prune: true}
    expect:
      outcomes: {ConfigMap/settings: removed, ConfigMap/flags: removed}
