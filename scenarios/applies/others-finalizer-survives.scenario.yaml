version: 1
name: others-finalizer-survives
about: A finalizer that a controller added stays through an apply.
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: backup, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {colour: red}}}
    expect:
      objects:
        ConfigMap/settings: {match: {metadata: {finalizers: [backup.example/copy]}}}
