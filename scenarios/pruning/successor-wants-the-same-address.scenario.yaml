version: 1
name: successor-wants-the-same-address
about: A renamed Service cannot have its address until the old one is pruned. The old one must outlast that failure, and two applies then do it.
tags: [pruning]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/69879
steps:
  - apply:
      prune: true
      files: [../manifests/settings.yaml]
      objects: [{apiVersion: v1, kind: Service, metadata: {name: old-dns}, spec: &address {clusterIP: 10.0.0.10, ports: [{port: 53, protocol: UDP}]}}]
  - apply: &renamed
      prune: true
      files: [../manifests/settings.yaml]
      objects: [{apiVersion: v1, kind: Service, metadata: {name: new-dns}, spec: *address}]
    expect:
      error: {class: invalid}
      objects: {Service/old-dns: {exists: true}}
  - apply: {prune: true, files: [../manifests/settings.yaml]}
  - apply: *renamed
    expect:
      objects: {Service/new-dns: {match: {spec: {clusterIP: 10.0.0.10}}}}
