version: 1
name: collected-job-has-failed
about: A Job that fails and is garbage-collected in the same moment has still failed.
level: optional
tags: [waits]
incidents:
  - https://github.com/helm/helm/issues/30533
needs: [wait-any-kind]
strategies: [server-side]
steps:
  - pods: {of: Job/migrate, runFor: 15s, exitCode: 1}
  - apply: {files: [../manifests/migrate.yaml], overlay: {Job/migrate: {spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0}}}}
  - wait: {objects: [Job/migrate]}
    expect: {verdict: failed}
