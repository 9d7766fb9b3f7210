version: 1
name: lookalike-is-not-pruned
about: Someone else's objects are not pruned for having the same labels.
tags: [pruning]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/66430
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/settings.yaml, ../manifests/flags.yaml]
      overlay: {ConfigMap/flags: {metadata: {labels: &labels {app.kubernetes.io/instance: shop}}}}
  - edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, labels: *labels}}}
  - edit: {create: {apiVersion: v1, kind: Namespace, metadata: {name: theirs, labels: *labels}}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      objects:
        ConfigMap/theirs: {exists: true}
        Namespace/theirs: {exists: true}
