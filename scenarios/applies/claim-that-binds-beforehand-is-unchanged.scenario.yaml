version: 1
name: claim-that-binds-beforehand-is-unchanged
about: What a controller does to an object before its turn in a slow apply is not the apply's change.
level: optional
tags: [applies]
needs: [elapsed]
strategies: [server-side]
steps:
  - pods: {of: PersistentVolumeClaim/uploads, readyAfter: 5s}
  - apply: {files: [../manifests/flags.yaml, ../manifests/uploads.yaml]}
  - edit: {manager: backup, object: ConfigMap/flags, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: ConfigMap/flags}
  - edit: {manager: backup, object: ConfigMap/flags, patch: {metadata: {finalizers: null}}, after: 20s}
  - apply: {files: [../manifests/flags.yaml, ../manifests/uploads.yaml]}
    expect:
      outcomes: {PersistentVolumeClaim/uploads: unchanged, ConfigMap/flags: recreated}
