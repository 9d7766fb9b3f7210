version: 1
name: claim-that-binds-meanwhile-is-unchanged
about: What a controller does to an object while the apply waits for another is not the apply's change.
level: optional
tags: [applies]
needs: [elapsed]
strategies: [server-side]
steps:
  - pods: {of: PersistentVolumeClaim/uploads, readyAfter: 5s}
  - apply: {files: [../manifests/uploads.yaml, ../manifests/flags.yaml]}
  - edit: {manager: backup, object: ConfigMap/flags, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: ConfigMap/flags}
  - edit: {manager: backup, object: ConfigMap/flags, patch: {metadata: {finalizers: null}}, after: 20s}
  - apply: {files: [../manifests/uploads.yaml, ../manifests/flags.yaml]}
    expect:
      outcomes: {PersistentVolumeClaim/uploads: unchanged, ConfigMap/flags: recreated}
