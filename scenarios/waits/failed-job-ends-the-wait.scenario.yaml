version: 1
name: failed-job-ends-the-wait
about: A Job that has used up its retries fails the wait at once.
level: optional
tags: [waits]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/100248
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - pods: {of: Job/migrate, runFor: 5s, exitCode: 1}
  - apply: {files: [../manifests/migrate.yaml]}
  - wait: {objects: [Job/migrate], timeout: 30m}
    expect: {verdict: failed}
