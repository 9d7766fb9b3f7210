version: 1
name: server-error-is-no-success
about: A write that the server keeps failing is reported as failed.
tags: [faults]
strategies: [client-side, server-side, replace, force-replace, reconcile]
steps:
  - fault: {verb: write, object: ConfigMap/settings, status: 500, times: 1000}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      error: {class: other}
      outcomes: {ConfigMap/settings: failed}
