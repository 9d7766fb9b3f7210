version: 1
name: definition-is-never-recreated
about: Recreating a CRD would delete all of its objects, so permission to recreate does not cover it.
tags: [custom-resources]
strategies: [server-side]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - apply:
      files: [../manifests/caches.yaml]
      onImmutable: recreate
      overlay: {CustomResourceDefinition/caches.shop.example: {spec: {names: {kind: Store}}}}
    expect:
      error: {class: immutable}
      objects:
        Cache/carts: {exists: true}
