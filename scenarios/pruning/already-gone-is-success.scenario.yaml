version: 1
name: already-gone-is-success
about: Finding an object gone is as good as pruning it.
level: optional
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - fault: {verb: delete, object: ConfigMap/flags, before: [{delete: ConfigMap/flags}]}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      objects:
        ConfigMap/flags: {exists: false}
