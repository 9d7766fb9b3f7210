version: 1
name: dropped-service-account-is-removed
about: The server restores a dropped serviceAccountName from the deprecated serviceAccount field, unless that is removed too.
level: optional
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {template: {spec: {serviceAccountName: administrator}}}}}
  - apply: {files: [../manifests/shop.yaml]}
    expect:
      objects:
        Deployment/shop: {absent: [.spec.template.spec.serviceAccountName]}
