version: 1
name: namespace-is-created-on-request
about: A namespace that manifests assume is created when asked for, and cluster-scoped objects need none.
level: optional
tags: [applies]
steps:
  - apply:
      createNamespace: true
      files: [../manifests/settings.yaml]
      objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: nothing}}]
      overlay: {ConfigMap/settings: {metadata: {namespace: staging}}}
    expect:
      outcomes: {ConfigMap/staging/settings: created, ClusterRole/nothing: created}
