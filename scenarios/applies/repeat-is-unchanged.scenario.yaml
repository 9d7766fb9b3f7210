version: 1
name: repeat-is-unchanged
about: Server defaults and controllers' annotations are no reason to change an object again.
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/95460
strategies: [client-side, server-side, reconcile]
steps:
  - apply: &all {files: [../manifests/shop.yaml, ../manifests/front.yaml, ../manifests/ledger.yaml, ../manifests/migrate.yaml, ../manifests/uploads.yaml, ../manifests/login.yaml]}
  - apply: *all
    expect:
      outcomes:
        Deployment/shop: unchanged
        Service/front: unchanged
        StatefulSet/ledger: unchanged
        Job/migrate: unchanged
        PersistentVolumeClaim/uploads: unchanged
        Secret/login: unchanged
      objects:
        StatefulSet/ledger: {cel: [object.metadata.generation == 1]}
