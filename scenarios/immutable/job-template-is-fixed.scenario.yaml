version: 1
name: job-template-is-fixed
about: A Job's pod template cannot change.
tags: [immutable]
incidents:
  - https://github.com/pipe-cd/pipecd/issues/5174
strategies: [client-side, server-side]
steps:
  - apply: {files: [../manifests/migrate.yaml]}
  - apply:
      files: [../manifests/migrate.yaml]
      overlay:
        Job/migrate: {spec: {template: {spec: {containers: [{name: migrate, image: images.example/migrate:2}]}}}}
    expect:
      error: {class: immutable, fields: [.spec.template]}
