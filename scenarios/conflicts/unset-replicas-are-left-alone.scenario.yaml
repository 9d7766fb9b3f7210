version: 1
name: unset-replicas-are-left-alone
about: A manifest without replicas leaves the autoscaler's count as it is.
tags: [conflicts]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: null}}}
  - edit: {object: Deployment/shop, manager: autoscaler, subresource: scale, patch: {spec: {replicas: 5}}}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: null, minReadySeconds: 3}}}
    expect:
      objects:
        Deployment/shop:
          match: {spec: {replicas: 5, minReadySeconds: 3}}
