version: 1
name: misspelt-field-is-refused
about: A field that the kind does not have is an error, since dropping it would look like success.
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicaCount: 5}}}
    expect:
      error: {class: invalid, fields: [.spec.replicaCount]}
