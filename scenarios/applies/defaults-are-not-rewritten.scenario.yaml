version: 1
name: defaults-are-not-rewritten
about: A manifest that leaves defaults to the server causes no write the second time.
level: optional
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: &all {files: [../manifests/shop.yaml, ../manifests/front.yaml]}
  - apply: *all
    expect:
      objects:
        Deployment/shop: {cel: [object.metadata.resourceVersion == before.metadata.resourceVersion]}
        Service/front: {cel: [object.metadata.resourceVersion == before.metadata.resourceVersion]}
