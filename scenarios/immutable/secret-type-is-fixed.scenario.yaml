version: 1
name: secret-type-is-fixed
about: A Secret's type cannot change.
tags: [immutable]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/login.yaml]}
  - apply:
      files: [../manifests/login.yaml]
      overlay: {Secret/login: {type: kubernetes.io/basic-auth}}
    expect:
      error: {class: immutable, fields: [.type]}
