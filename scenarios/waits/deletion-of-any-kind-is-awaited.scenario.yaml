version: 1
name: deletion-of-any-kind-is-awaited
about: A wait for deletion covers workloads, claims, custom resources and what has no namespace.
tags: [waits]
strategies: [server-side]
needs: [custom-resources]
waive: {repeat-changes-nothing: the apply only provides what is waited for}
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply:
      files: [../manifests/shop.yaml, ../manifests/uploads.yaml, ../manifests/carts.yaml]
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: old}}
        - {apiVersion: v1, kind: Pod, metadata: {name: debug}, spec: {containers: [{name: shell, image: images.example/shell:1}]}}
  - edit: {object: Deployment/shop, patch: &held {metadata: {finalizers: [backup.example/copy]}}}
  - edit: {delete: Deployment/shop}
  - edit: {object: Deployment/shop, after: 11m, patch: &released {metadata: {finalizers: null}}}
  - wait: {objects: [Deployment/shop], deleted: true, timeout: 15m}
    expect: {verdict: ready}
  - edit: {object: Pod/debug, patch: *held}
  - edit: {delete: Pod/debug}
  - edit: {object: Pod/debug, after: 4m, patch: *released}
  - wait: {objects: [Pod/debug], deleted: true}
    expect: {verdict: ready}
  - edit: {object: PersistentVolumeClaim/uploads, patch: *held}
  - edit: {delete: PersistentVolumeClaim/uploads}
  - edit: {object: PersistentVolumeClaim/uploads, after: 4m, patch: *released}
  - wait: {objects: [PersistentVolumeClaim/uploads], deleted: true}
    expect: {verdict: ready}
  - edit: {object: Cache/carts, patch: *held}
  - edit: {delete: Cache/carts}
  - edit: {object: Cache/carts, after: 4m, patch: *released}
  - wait: {objects: [Cache/carts], deleted: true}
    expect: {verdict: ready}
  - edit: {object: Namespace/old, patch: *held}
  - edit: {delete: Namespace/old}
  - edit: {object: Namespace/old, after: 4m, patch: *released}
  - wait: {objects: [Namespace/old], deleted: true}
    expect: {verdict: ready}
