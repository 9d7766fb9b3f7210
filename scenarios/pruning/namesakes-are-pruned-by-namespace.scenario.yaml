version: 1
name: namesakes-are-pruned-by-namespace
about: Of objects with one name in several namespaces, pruning takes only those that left the set.
level: optional
tags: [pruning]
strategies: [server-side]
needs: [prune-across-namespaces]
steps:
  - apply: {files: [../manifests/namesakes.yaml]}
  - apply:
      files: [../manifests/namesakes.yaml]
      without: [ConfigMap/web, ConfigMap/shop-eu/web, ClusterRole/Web, Role/web]
      prune: true
    expect:
      outcomes:
        ConfigMap/web: removed
        ConfigMap/shop-eu/web: removed
        ClusterRole/Web: removed
        Role/web: removed
        ConfigMap/shop/web: unchanged
        ClusterRole/web: unchanged
