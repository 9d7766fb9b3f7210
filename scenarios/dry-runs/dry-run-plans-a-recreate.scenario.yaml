version: 1
name: dry-run-plans-a-recreate
about: Where recreating is allowed, a dry run shows it as the plan instead of failing.
level: optional
tags: [dry-runs]
incidents:
  - https://github.com/fluxcd/flux2/issues/3032
steps:
  - apply: {files: [../manifests/migrate.yaml]}
  - apply:
      files: [../manifests/migrate.yaml]
      dryRun: true
      onImmutable: recreate
      overlay:
        Job/migrate: {spec: {template: {spec: {containers: [{name: migrate, image: images.example/migrate:2}]}}}}
    expect:
      outcomes: {Job/migrate: recreated}
