version: 1
name: invalid-selector-change-deletes-nothing
about: A change that is immutable and also invalid must not cost the healthy workload.
tags: [immutable]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/58984
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      onImmutable: recreate
      overlay:
        Deployment/shop: {spec: {selector: {matchLabels: {app: store}}}}
    expect:
      error: {class: invalid}
      objects:
        Deployment/shop: {cel: [object.metadata.uid == before.metadata.uid]}
