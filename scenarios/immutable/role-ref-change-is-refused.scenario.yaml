version: 1
name: role-ref-change-is-refused
about: A binding that points at another role is refused, and never silently skipped.
tags: [immutable]
incidents:
  - https://github.com/linkerd/linkerd2/issues/2957
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - apply:
      files: [../manifests/readers.yaml]
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      error: {class: immutable, fields: [.roleRef]}
