version: 1
name: same-kind-in-another-group
about: A custom kind named Deployment is not the built-in one of the same name.
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - apply:
      files: [../manifests/caches.yaml, ../manifests/shop.yaml]
      overlay:
        CustomResourceDefinition/caches.shop.example:
          metadata: {name: deployments.shop.example}
          spec: {names: {kind: Deployment, plural: deployments}}
  - apply:
      objects: [{apiVersion: shop.example/v1, kind: Deployment, metadata: {name: shop}}]
  - status:
      of: Deployment.shop.example/shop
      script:
        - {truth: progressing, observed: true, status: {conditions: [{type: Ready, status: "False", reason: Shipping}]}}
        - {after: 30s, truth: ready, observed: true, status: {conditions: [{type: Ready, status: "True", reason: Shipped}]}}
  - wait: {objects: [Deployment.shop.example/shop]}
    expect: {verdict: ready}
