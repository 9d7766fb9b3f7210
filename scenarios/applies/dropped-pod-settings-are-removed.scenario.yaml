version: 1
name: dropped-pod-settings-are-removed
about: Node selectors, tolerations and host networking all go when the manifest drops them.
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec:
            template:
              spec:
                hostNetwork: true
                nodeSelector: {disk: fast, zone: north}
                tolerations: [{key: spot, operator: Exists}]
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {template: {spec: {nodeSelector: {disk: fast}}}}}}
    expect:
      objects:
        Deployment/shop:
          absent:
            - .spec.template.spec.hostNetwork
            - .spec.template.spec.nodeSelector.zone
            - .spec.template.spec.tolerations
