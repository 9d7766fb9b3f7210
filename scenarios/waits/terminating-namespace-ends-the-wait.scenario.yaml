version: 1
name: terminating-namespace-ends-the-wait
about: A namespace that is being deleted will never be active again.
level: optional
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - apply:
      objects: [{apiVersion: v1, kind: Namespace, metadata: {name: staging, finalizers: [backup.example/copy]}}]
  - edit: {delete: Namespace/staging}
  - wait: {objects: [Namespace/staging]}
    expect: {verdict: failed}
