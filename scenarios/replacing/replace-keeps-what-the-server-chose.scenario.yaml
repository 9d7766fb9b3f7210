version: 1
name: replace-keeps-what-the-server-chose
about: A replace carries over a Job's selector and a claim's volume, so that only a real change is refused.
level: optional
tags: [replacing]
incidents:
  - https://github.com/pipe-cd/pipecd/issues/5174
strategies: [replace]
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
  - apply:
      files: [../manifests/migrate.yaml]
      overlay:
        Job/migrate: {spec: {template: {spec: {containers: [{name: migrate, image: images.example/migrate:2}]}}}}
    expect:
      error: {class: immutable, fields: [.spec.template]}
