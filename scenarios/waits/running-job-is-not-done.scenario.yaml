version: 1
name: running-job-is-not-done
about: A Job is ready when it has completed, and not when it has started.
level: optional
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - pods: {of: Job/migrate, runFor: 40s}
  - apply: {files: [../manifests/migrate.yaml]}
  - wait: {objects: [Job/migrate]}
    expect: {verdict: ready}
