version: 1
name: recreate-waits-for-the-finalizer
about: The new object is created only once the old one has gone.
level: optional
tags: [immutable]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/28115
strategies: [client-side, server-side, force-replace]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - edit: {object: RoleBinding/readers, manager: auditor, patch: {metadata: {finalizers: [audit.example/log]}}}
  - edit: {object: RoleBinding/readers, manager: auditor, after: 30s, patch: {metadata: {finalizers: null}}}
  - apply:
      files: [../manifests/readers.yaml]
      onImmutable: recreate
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      outcomes: {RoleBinding/readers: recreated}
