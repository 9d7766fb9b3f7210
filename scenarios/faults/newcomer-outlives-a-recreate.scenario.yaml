version: 1
name: newcomer-outlives-a-recreate
about: If someone else recreates the object first, the subject's delete must miss theirs.
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - fault:
      verb: delete
      object: RoleBinding/readers
      before:
        - delete: RoleBinding/readers
        - create:
            apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata: {name: readers, labels: {whose: theirs}}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: writer}
  - apply:
      files: [../manifests/readers.yaml]
      onImmutable: recreate
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      mayFail: true
      objects:
        RoleBinding/readers: {match: {metadata: {labels: {whose: theirs}}}}
