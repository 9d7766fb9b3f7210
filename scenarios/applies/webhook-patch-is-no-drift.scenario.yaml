version: 1
name: webhook-patch-is-no-drift
about: A container that a webhook adds to a Deployment is not a change to undo, so applying again rolls nothing out.
tags: [applies, webhooks]
incidents: [https://github.com/rossoctl/cortex/issues/176]
steps:
  - webhook:
      name: inject.example.com
      kinds: [Deployment]
      patch: {spec: {template: {spec: {containers: [{name: proxy, image: "images.example/proxy:1"}]}}}}
  - apply: {files: [../manifests/shop.yaml]}
  - apply: {files: [../manifests/shop.yaml]}
    expect:
      outcomes: {Deployment/shop: unchanged}
      objects:
        Deployment/shop:
          match: {spec: {template: {spec: {containers: [{name: server}, {name: proxy}]}}}}
          cel: [object.metadata.generation == before.metadata.generation]
