version: 1
name: definition-and-object-in-one-apply
about: A CRD is applied first, and its object once the server serves it.
level: optional
tags: [custom-resources]
incidents:
  - https://github.com/kubernetes/kubectl/issues/1179
strategies: [client-side, server-side]
needs: [custom-resources, ordering]
steps:
  - apply: {files: [../manifests/carts.yaml, ../manifests/caches.yaml]}
    expect:
      outcomes: {CustomResourceDefinition/caches.shop.example: created, Cache/carts: created}
      objects:
        Cache/carts: {match: {spec: {eviction: oldest}}}
