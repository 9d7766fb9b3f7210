version: 1
name: partial-failure-is-accounted-for
about: When the second of three objects fails, the first is stored and the third is known not to be.
level: optional
tags: [applies]
steps:
  - apply:
      files: [../manifests/settings.yaml, ../manifests/shop.yaml, ../manifests/flags.yaml]
      overlay: {Deployment/shop: {spec: {replicas: -1}}}
    expect:
      error: {class: invalid}
      outcomes: {ConfigMap/settings: created, Deployment/shop: failed, ConfigMap/flags: skipped}
