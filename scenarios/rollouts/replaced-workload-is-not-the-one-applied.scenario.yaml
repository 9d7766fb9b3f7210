version: 1
name: replaced-workload-is-not-the-one-applied
about: A healthy object that someone else made under the same name says nothing of the release.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, stuck: CrashLoopBackOff}
  - apply: {files: [../manifests/shop.yaml]}
  - edit: {delete: Deployment/shop}
  - pods: {of: Deployment/shop}
  - edit:
      create:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: shop}
        spec:
          selector: {matchLabels: {app: other}}
          template: {metadata: {labels: {app: other}}, spec: {containers: [{name: other, image: images.example/other:1}]}}
  - wait: {objects: [Deployment/shop], timeout: 1m}
    expect: {verdict: failed}
