version: 1
name: dry-run-allows-for-a-new-namespace
about: A bundle that brings its own namespace passes a dry run, though the server never has that namespace.
level: optional
tags: [dry-runs]
needs: [ordering]
steps:
  - apply:
      dryRun: true
      files: [../manifests/settings.yaml]
      objects: [{apiVersion: v1, kind: Namespace, metadata: {name: staging}}]
      overlay: {ConfigMap/settings: {metadata: {namespace: staging}}}
    expect:
      outcomes: {Namespace/staging: created, ConfigMap/staging/settings: created}
