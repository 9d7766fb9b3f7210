version: 1
name: concurrent-create-is-updated
about: When someone else creates the object first, the subject updates it.
level: optional
tags: [faults]
strategies: [client-side, server-side, replace, reconcile]
needs: [retry, adopt]
steps:
  - fault:
      verb: write
      object: ConfigMap/settings
      before: [{create: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}}]
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: configured}
