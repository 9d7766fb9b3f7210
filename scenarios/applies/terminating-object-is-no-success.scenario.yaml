version: 1
name: terminating-object-is-no-success
about: An object that is being deleted will not stay, so applying it has not succeeded.
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/71260
strategies: [client-side, server-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: backup, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: ConfigMap/settings}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      error: {}
      outcomes: {ConfigMap/settings: failed}
