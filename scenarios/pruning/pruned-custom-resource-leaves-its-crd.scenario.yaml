version: 1
name: pruned-custom-resource-leaves-its-crd
about: Pruning the last custom resource of a set leaves its CRD, and with it everyone else's.
tags: [pruning]
strategies: [server-side]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/caches.yaml, ../manifests/carts.yaml]}
  - edit: {create: {apiVersion: shop.example/v1, kind: Cache, metadata: {name: theirs}}}
  - apply: {files: [../manifests/caches.yaml], prune: true}
    expect:
      outcomes: {Cache/carts: removed, CustomResourceDefinition/caches.shop.example: unchanged}
      objects: {Cache/theirs: {exists: true}}
