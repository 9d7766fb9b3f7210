version: 1
name: claim-is-never-recreated-to-shrink
about: Permission to recreate does not cover a PersistentVolumeClaim, whose data would go with it.
tags: [immutable]
incidents:
  - https://github.com/replicatedhq/kURL/issues/578
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/uploads.yaml]}
  - apply:
      files: [../manifests/uploads.yaml]
      onImmutable: recreate
      overlay: {PersistentVolumeClaim/uploads: {spec: {resources: {requests: {storage: 1Gi}}}}}
    expect:
      error: {class: immutable}
      objects:
        PersistentVolumeClaim/uploads:
          cel: [object.metadata.uid == before.metadata.uid, "!has(object.metadata.deletionTimestamp)"]
