version: 1
name: hand-edit-is-undone
about: An applier that does not track owners puts back a value that its manifest names.
tags: [applies]
strategies: [client-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: kubectl-edit, patch: {data: {colour: pink}}}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: configured}
