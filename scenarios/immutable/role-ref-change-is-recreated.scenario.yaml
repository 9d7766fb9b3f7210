version: 1
name: role-ref-change-is-recreated
about: With permission, a binding to another role is recreated.
level: optional
tags: [immutable]
incidents:
  - https://github.com/linkerd/linkerd2/issues/2957
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - apply:
      files: [../manifests/readers.yaml]
      onImmutable: recreate
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      outcomes: {RoleBinding/readers: recreated}
