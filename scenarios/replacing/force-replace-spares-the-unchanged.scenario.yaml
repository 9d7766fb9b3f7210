version: 1
name: force-replace-spares-the-unchanged
about: A forced replace leaves an object that already equals its manifest.
level: optional
tags: [replacing]
strategies: [force-replace]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply: {files: [../manifests/shop.yaml]}
    expect:
      outcomes: {Deployment/shop: unchanged}
