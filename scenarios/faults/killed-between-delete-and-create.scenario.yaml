version: 1
name: killed-between-delete-and-create
about: A subject that dies after deleting finishes the recreation when it runs again.
level: optional
tags: [faults]
strategies: [client-side, server-side, force-replace]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - fault: {verb: delete, object: RoleBinding/readers, delay: 1s}
  - fault: {verb: create, object: RoleBinding/readers, kill: true, optional: true}
  - fault: {verb: apply, object: RoleBinding/readers, skip: 1, kill: true, optional: true}
  - apply:
      files: [../manifests/readers.yaml]
      onImmutable: recreate
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      outcomes: {RoleBinding/readers: recreated}
