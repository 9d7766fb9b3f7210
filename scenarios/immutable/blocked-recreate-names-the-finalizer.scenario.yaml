version: 1
name: blocked-recreate-names-the-finalizer
about: A recreation that a finalizer holds up is a failure that names the finalizer.
level: optional
tags: [immutable]
strategies: [client-side, server-side, force-replace, reconcile]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - edit: {object: RoleBinding/readers, manager: auditor, patch: {metadata: {finalizers: [audit.example/log]}}}
  - apply:
      files: [../manifests/readers.yaml]
      onImmutable: recreate
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      outcomes: {RoleBinding/readers: failed}
      error: {class: other}
      reason: audit.example/log
      elapsed: {max: 6m}
