version: 1
name: invalid-create-is-refused
about: A manifest that the server refuses is an error, and stores nothing.
tags: [applies]
strategies: [client-side, server-side, replace, force-replace, reconcile]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: -1}}}
    expect:
      outcomes: {Deployment/shop: failed}
      error: {class: invalid, fields: [.spec.replicas]}
      objects:
        Deployment/shop: {exists: false}
