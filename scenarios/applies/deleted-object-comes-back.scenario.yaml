version: 1
name: deleted-object-comes-back
about: An object that someone deleted is created again by the same manifest.
tags: [applies]
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {delete: ConfigMap/settings}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
