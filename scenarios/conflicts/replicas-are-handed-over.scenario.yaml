version: 1
name: replicas-are-handed-over
about: Replicas can leave the manifest without falling to one, once a second manager shares them.
tags: [conflicts]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/67135
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit:
      manager: handover
      apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 2}}
    expect:
      objects:
        Deployment/shop: {owners: {.spec.replicas: [handover, subject]}}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: null}}}
    expect:
      objects:
        Deployment/shop: {match: {spec: {replicas: 2}}}
