version: 1
name: collected-job-has-succeeded
about: A Job that completes and is garbage-collected in the same moment has still completed.
level: optional
tags: [waits]
incidents:
  - https://github.com/bitnami/charts/issues/29847
needs: [wait-any-kind]
strategies: [server-side]
steps:
  - pods: {of: Job/migrate, runFor: 15s}
  - apply: {files: [../manifests/migrate.yaml], overlay: {Job/migrate: {spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0}}}}
  - wait: {objects: [Job/migrate]}
    expect: {verdict: ready}
