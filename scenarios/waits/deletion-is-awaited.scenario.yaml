version: 1
name: deletion-is-awaited
about: A wait for deletion ends when the last finalizer does.
level: optional
tags: [waits]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: backup, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: ConfigMap/settings}
  - edit: {object: ConfigMap/settings, manager: backup, after: 30s, patch: {metadata: {finalizers: null}}}
  - wait: {objects: [ConfigMap/settings], deleted: true}
    expect: {verdict: ready}
