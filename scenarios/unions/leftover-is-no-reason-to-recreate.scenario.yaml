version: 1
name: leftover-is-no-reason-to-recreate
about: A defaulted block that is in the way is repaired, even where recreating is allowed.
level: optional
tags: [unions]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      onImmutable: recreate
      overlay: {Deployment/shop: {spec: {strategy: {type: Recreate}}}}
    expect:
      outcomes: {Deployment/shop: configured}
