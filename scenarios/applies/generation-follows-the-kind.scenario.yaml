version: 1
name: generation-follows-the-kind
about: A workload's generation moves with its spec, and a ConfigMap has none.
tags: [applies]
incidents:
  - https://github.com/kubernetes-sigs/controller-runtime/issues/1857
  - https://github.com/kubernetes-sigs/controller-runtime/issues/2019
steps:
  - apply: {files: [../manifests/shop.yaml, ../manifests/settings.yaml]}
    expect:
      objects:
        ConfigMap/settings:
          absent: [.metadata.generation]
          cel: [has(object.metadata.uid), has(object.metadata.creationTimestamp)]
  - apply:
      files: [../manifests/shop.yaml, ../manifests/settings.yaml]
      overlay: {Deployment/shop: {spec: {replicas: 4}}}
    expect:
      objects:
        Deployment/shop: {cel: [object.metadata.generation == before.metadata.generation + 1]}
