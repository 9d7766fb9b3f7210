version: 1
name: service-becomes-headless
about: A Service cannot give up its address in place.
level: optional
tags: [immutable]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/66390
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - apply:
      files: [../manifests/front.yaml]
      overlay: &headless {Service/front: {spec: {clusterIP: None}}}
    expect:
      error: {class: immutable}
  - apply: {files: [../manifests/front.yaml], overlay: *headless, onImmutable: recreate}
    expect:
      outcomes: {Service/front: recreated}
