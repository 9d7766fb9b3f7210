version: 1
name: dropped-shared-field-is-given-up
about: A shared field that leaves the manifest is given up, though no value changes.
level: optional
tags: [conflicts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit:
      manager: handover
      apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 2}}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: null}}}
    expect:
      objects:
        Deployment/shop: {owners: {.spec.replicas: [handover]}}
