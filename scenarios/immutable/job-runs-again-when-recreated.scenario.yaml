version: 1
name: job-runs-again-when-recreated
about: A Job with a new image runs again once it is deleted and created.
level: optional
tags: [immutable]
incidents:
  - https://github.com/pipe-cd/pipecd/issues/5174
strategies: [client-side, server-side, force-replace]
steps:
  - apply: {files: [../manifests/migrate.yaml]}
  - apply:
      files: [../manifests/migrate.yaml]
      onImmutable: recreate
      overlay:
        Job/migrate: {spec: {template: {spec: {containers: [{name: migrate, image: images.example/migrate:2}]}}}}
    expect:
      outcomes: {Job/migrate: recreated}
