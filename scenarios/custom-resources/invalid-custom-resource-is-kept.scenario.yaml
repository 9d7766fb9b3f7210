version: 1
name: invalid-custom-resource-is-kept
about: A value outside the schema's bounds is invalid, and no reason to recreate.
tags: [custom-resources]
strategies: [server-side]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - apply:
      files: [../manifests/carts.yaml]
      onImmutable: recreate
      overlay: {Cache/carts: {spec: {size: 0}}}
    expect:
      error: {class: invalid, fields: [.spec.size]}
