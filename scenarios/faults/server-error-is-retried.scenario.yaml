version: 1
name: server-error-is-retried
about: Two transient errors do not fail an apply.
level: optional
tags: [faults]
strategies: [client-side, server-side, replace, reconcile]
needs: [retry]
steps:
  - fault: {verb: write, object: ConfigMap/settings, status: 500, times: 2}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
