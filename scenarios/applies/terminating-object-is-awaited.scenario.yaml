version: 1
name: terminating-object-is-awaited
about: An applier waits for a terminating object to be deleted, and then creates it.
level: optional
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/71260
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: backup, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: ConfigMap/settings}
  - edit: {object: ConfigMap/settings, manager: backup, after: 20s, patch: {metadata: {finalizers: null}}}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: recreated}
      objects:
        ConfigMap/settings: {cel: [object.metadata.uid != before.metadata.uid]}
