version: 1
name: same-files-in-two-namespaces
about: Two teams apply the same files, each in its own namespace. One team's pruning must not reach the other's.
tags: [pruning]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/74414
steps:
  - setup:
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: north}}
        - {apiVersion: v1, kind: Namespace, metadata: {name: south}}
  - apply: {files: [../manifests/settings.yaml, ../manifests/front.yaml], namespace: north, prune: true}
  - apply: {files: [../manifests/settings.yaml, ../manifests/front.yaml], namespace: south, prune: true}
  - apply: {files: [../manifests/front.yaml], namespace: south, prune: true}
    expect:
      outcomes: {ConfigMap/south/settings: removed, Service/south/front: unchanged}
      objects:
        ConfigMap/north/settings: {exists: true}
        Service/north/front: {exists: true}
