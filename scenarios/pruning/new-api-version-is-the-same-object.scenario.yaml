version: 1
name: new-api-version-is-the-same-object
about: An object that moves to another API version is not pruned as the old one.
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      objects:
        - apiVersion: autoscaling/v1
          kind: HorizontalPodAutoscaler
          metadata: {name: shop}
          spec: &scaling {maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}}
  - apply:
      prune: true
      objects: [{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: shop}, spec: *scaling}]
    expect:
      objects:
        HorizontalPodAutoscaler/shop: {cel: [object.metadata.uid == before.metadata.uid]}
