version: 1
name: error-names-object-and-cause
about: An error says which object failed, and why.
level: optional
tags: [applies]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {minReadySeconds: -3}}}
    expect:
      error: {class: invalid}
      reason: spec.minReadySeconds
