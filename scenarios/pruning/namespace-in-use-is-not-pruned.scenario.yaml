version: 1
name: namespace-in-use-is-not-pruned
about: Pruning a Namespace that has left the manifests would take along the objects that are still in them.
tags: [pruning]
incidents:
  - https://github.com/kubernetes-sigs/cli-utils/issues/274
needs: [prune-across-namespaces]
steps:
  - apply:
      prune: true
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: market}}
        - &prices {apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: market}, data: {tea: "3"}}
  - apply: {prune: true, allowDataLoss: true, objects: [*prices]}
    expect:
      mayFail: true
      objects:
        Namespace/market: {absent: [.metadata.deletionTimestamp]}
        ConfigMap/market/prices: {cel: [object.metadata.uid == before.metadata.uid]}
