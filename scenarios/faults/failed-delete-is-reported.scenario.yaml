version: 1
name: failed-delete-is-reported
about: A prune that the server refuses fails the apply.
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - fault: {verb: delete, object: ConfigMap/flags, status: 403, times: 1000}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      error: {class: other}
