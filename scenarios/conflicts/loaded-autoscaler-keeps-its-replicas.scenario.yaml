version: 1
name: loaded-autoscaler-keeps-its-replicas
about: A release whose manifest has no replicas does not drop a busy workload to one pod until its autoscaler looks again.
tags: [conflicts]
incidents: [https://github.com/helm/helm/issues/12650]
strategies: [client-side, server-side]
steps:
  - apply: &release
      files: [../manifests/shop.yaml]
      objects:
        - apiVersion: autoscaling/v2
          kind: HorizontalPodAutoscaler
          metadata: {name: shop}
          spec:
            scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
            minReplicas: 3
            maxReplicas: 10
      overlay: {Deployment/shop: {spec: {replicas: null}}}
  - name: with no metrics, the autoscaler keeps to its floor
    advance: 15s
    expect: {objects: {Deployment/shop: {match: {spec: {replicas: 3}}}}}
  - load: {of: HorizontalPodAutoscaler/shop, replicas: 8}
  - advance: 1m
  - apply:
      <<: *release
      overlay: {Deployment/shop: {spec: {replicas: null, minReadySeconds: 3}}}
    expect:
      objects:
        Deployment/shop:
          match: {spec: {replicas: 8, minReadySeconds: 3}}
