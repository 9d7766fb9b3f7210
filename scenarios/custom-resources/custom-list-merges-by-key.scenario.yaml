version: 1
name: custom-list-merges-by-key
about: A list that a CRD keys by name keeps the items of other managers.
level: optional
tags: [custom-resources]
strategies: [client-side, server-side]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - edit:
      manager: balancer
      apply: {apiVersion: shop.example/v1, kind: Cache, metadata: {name: carts}, spec: {shards: [{name: b, weight: 5}]}}
  - apply:
      files: [../manifests/carts.yaml]
      overlay: {Cache/carts: {spec: {shards: [{name: a, weight: 2}]}}}
    expect:
      objects:
        Cache/carts: {match: {spec: {shards: [{name: a, weight: 2}, {name: b, weight: 5}]}}}
