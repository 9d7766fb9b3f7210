version: 1
name: vanished-object-is-created
about: When the object goes between the read and the write, the subject creates it afresh.
level: optional
tags: [faults]
strategies: [client-side, server-side, replace, reconcile]
needs: [retry]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - fault: {verb: write, object: ConfigMap/settings, before: [{delete: ConfigMap/settings}]}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      outcomes: {ConfigMap/settings: created}
