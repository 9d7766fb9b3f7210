version: 1
name: zero-replicas-are-ready
about: A Deployment of no pods has no counts in its status, and is done.
level: optional
tags: [rollouts]
incidents:
  - https://github.com/Shopify/krane/issues/42
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {replicas: 0}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
