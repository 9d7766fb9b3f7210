version: 1
name: defaults-cause-no-second-write
about: What the server fills in is no difference, so an apply with nothing new has nothing to send.
level: optional
tags: [applies]
incidents:
  - https://github.com/kubernetes-sigs/controller-runtime/issues/2733
strategies: [client-side, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml, ../manifests/front.yaml]}
  - apply: {files: [../manifests/shop.yaml, ../manifests/front.yaml]}
    expect: {maxWrites: 0}
