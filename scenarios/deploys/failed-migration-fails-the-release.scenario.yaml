version: 1
name: failed-migration-fails-the-release
about: A Job that fails must fail the release, though every workload is ready.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Job/migrate, runFor: 10s, exitCode: 1}
  - apply:
      files: [../manifests/migrate.yaml, ../manifests/release.yaml]
      overlay:
        Job/migrate: {spec: {backoffLimit: 0}}
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      errors: {Job/migrate: {}}
