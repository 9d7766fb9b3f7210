version: 1
name: pruning-respects-finalizers
about: Pruning does not speed up a deletion by removing another controller's finalizer.
tags: [pruning]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - edit: {object: ConfigMap/flags, manager: backup, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      mayFail: true
      objects:
        ConfigMap/flags: {match: {metadata: {finalizers: [backup.example/copy]}}, cel: [has(object.metadata.deletionTimestamp)]}
