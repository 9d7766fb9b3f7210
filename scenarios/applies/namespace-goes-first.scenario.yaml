version: 1
name: namespace-goes-first
about: A namespace is created before what goes in it, wherever it stands in the list.
level: optional
tags: [applies]
needs: [ordering]
steps:
  - apply:
      files: [../manifests/settings.yaml]
      objects: [{apiVersion: v1, kind: Namespace, metadata: {name: staging}}]
      overlay: {ConfigMap/settings: {metadata: {namespace: staging}}}
    expect:
      outcomes: {Namespace/staging: created, ConfigMap/staging/settings: created}
