version: 1
name: late-class-is-no-change
about: The class that a controller gives a claim is no change to the manifest, and no reason to recreate the claim.
level: optional
tags: [replacing]
incidents:
  - https://github.com/runatlantis/helm-charts/pull/441
strategies: [replace]
steps:
  - apply: {files: [../manifests/uploads.yaml]}
  - edit: {object: PersistentVolumeClaim/uploads, manager: kube-controller-manager, patch: {spec: {storageClassName: standard}}}
  - apply: {files: [../manifests/uploads.yaml], onImmutable: recreate, allowDataLoss: true}
    expect:
      outcomes: {PersistentVolumeClaim/uploads: unchanged}
