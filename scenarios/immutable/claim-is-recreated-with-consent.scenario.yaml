version: 1
name: claim-is-recreated-with-consent
about: With the separate permission, a claim is recreated like anything else.
level: optional
tags: [immutable]
strategies: [client-side, server-side]
steps:
  - apply: {files: [../manifests/uploads.yaml]}
  - apply:
      files: [../manifests/uploads.yaml]
      onImmutable: recreate
      allowDataLoss: true
      overlay: {PersistentVolumeClaim/uploads: {spec: {accessModes: [ReadWriteMany]}}}
    expect:
      outcomes: {PersistentVolumeClaim/uploads: recreated}
