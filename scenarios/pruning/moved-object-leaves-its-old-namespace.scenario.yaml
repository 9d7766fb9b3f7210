version: 1
name: moved-object-leaves-its-old-namespace
about: An object that moves to another namespace is pruned from the first.
level: optional
tags: [pruning]
strategies: [client-side, server-side]
needs: [prune-across-namespaces]
steps:
  - edit: {create: {apiVersion: v1, kind: Namespace, metadata: {name: staging}}}
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml]
      prune: true
      overlay: {ConfigMap/settings: {metadata: {namespace: staging}}}
    expect:
      outcomes: {ConfigMap/settings: removed, ConfigMap/staging/settings: created}
