version: 1
name: emptied-list-is-stored-at-once
about: Server-side apply drops a list along with its last item, so the empty list that was asked for must not be left to the next apply.
level: optional
tags: [custom-resources]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - apply: {files: [../manifests/carts.yaml], overlay: {Cache/carts: {spec: {shards: []}}}}
    expect:
      objects:
        Cache/carts: {match: {spec: {shards: []}}}
