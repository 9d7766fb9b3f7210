version: 1
name: terminating-workload-is-not-ready
about: A Deployment that is being deleted keeps its healthy status, and is not ready.
tags: [rollouts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit: {object: Deployment/shop, manager: backup, patch: {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: Deployment/shop}
  - wait: {objects: [Deployment/shop], timeout: 1m}
    expect: {verdict: [failed, timeout]}
