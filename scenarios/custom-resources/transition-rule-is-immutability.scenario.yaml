version: 1
name: transition-rule-is-immutability
about: A rule that forbids a change makes the field immutable, whatever its message says.
tags: [custom-resources]
incidents:
  - https://github.com/gardener/etcd-druid/issues/1048
strategies: [client-side, server-side]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - apply:
      files: [../manifests/carts.yaml]
      overlay: {Cache/carts: {spec: {region: south}}}
    expect:
      error: {class: immutable, fields: [.spec.region]}
      objects:
        Cache/carts: {match: {spec: {region: north}}}
