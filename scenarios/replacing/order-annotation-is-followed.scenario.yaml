version: 1
name: order-annotation-is-followed
about: An object with a lower order goes first, so it is stored even though the other fails.
level: optional
tags: [replacing]
strategies: [server-side]
needs: [annotations]
steps:
  - apply:
      files: [../manifests/shop.yaml, ../manifests/settings.yaml]
      overlay:
        Deployment/shop: {spec: {replicas: -1}}
        ConfigMap/settings: {metadata: {annotations: {pipecd.dev/order: "-1"}}}
    expect:
      error: {class: invalid}
      outcomes: {ConfigMap/settings: created}
